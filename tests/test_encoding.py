"""Properties of the encoder on tables of any shape and mix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gceals.data.columns import MAX_COLUMNS
from gceals.data.encoding import TableEncoder
from gceals.data.scaling import SCALINGS, fit_scale, yeo_johnson

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::gceals.data.columns.ClusteringWarning"
)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)

NUMBERS = st.floats(-1e100, 1e100)
CELLS = {
    "float64": NUMBERS | st.just(np.nan),
    "Int64": st.integers(-(2**53), 2**53) | st.integers(0, 2) | st.none(),
    "boolean": st.booleans() | st.none(),
    "category": st.sampled_from(["red", "Red ", "blue", "(missing)", "(other)", "n/a", None]),
    "string": st.text(max_size=6) | st.sampled_from(["a", "b", "1", None]),
    "datetime64[us]": st.datetimes() | st.none(),
    "object": st.sampled_from([1, 2.5, "x", True, None, np.nan, pd.NA, b"y"]),
}


@st.composite
def tables(draw):
    """A table of random columns, beside one that is sure to be usable."""
    n_rows = draw(st.integers(2, 20))
    table = {"anchor": np.arange(n_rows) / 3}
    for j, dtype in enumerate(draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))):
        cells = draw(st.lists(CELLS[dtype], min_size=n_rows, max_size=n_rows))
        table[f"column {j}"] = pd.Series(cells, dtype=dtype)
    return pd.DataFrame(table)


@quick
@given(tables(), st.sampled_from(SCALINGS), st.booleans())
def test_any_table_becomes_finite_numbers_and_known_levels(table, scaling, infer_roles):
    encoder = TableEncoder(scaling, infer_roles=infer_roles)
    data = encoder.fit_encode(table)
    assert len(data) == len(table) and np.isfinite(data.numeric).all()
    assert ((data.codes >= 0) & (data.codes < np.array(data.n_levels))).all()
    np.testing.assert_array_equal(encoder.transform(table), data.dense(np.float64))
    names = encoder.get_feature_names_out()
    assert len(set(names)) == len(names) == data.dense(np.float64).shape[1]
    assert encoder.summary()["column"].tolist() == list(table)
    _, strange, findings = encoder.read(table)
    assert not strange.any() and not findings.unseen


@quick
@given(tables(), st.data())
def test_a_row_does_not_depend_on_its_company(table, data):
    encoder = TableEncoder().fit(table)
    rows = data.draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=3))
    part = table.iloc[rows, ::-1]
    np.testing.assert_allclose(encoder.transform(part), encoder.transform(table)[rows], atol=1e-12)


@quick
@given(tables())
def test_new_rows_keep_the_width_and_findings_add_up(table):
    encoder = TableEncoder().fit(table.head(max(2, len(table) // 2)))
    encoded = encoder.transform(table)
    assert encoded.shape == (len(table), len(encoder.get_feature_names_out()))
    assert np.isfinite(encoded).all() and len(encoder.typed(table)) == len(table)
    in_parts = encoder.check(table.head(1)) + encoder.check(table.iloc[1:])
    assert in_parts == encoder.check(table)


@quick
@given(arrays(float, st.integers(2, 30), elements=NUMBERS), st.sampled_from(SCALINGS))
def test_scaling_keeps_the_order(values, scaling):
    scaled = fit_scale([values], scaling).apply(np.sort(values)[:, None])[:, 0]
    assert np.isfinite(scaled).all() and (np.diff(scaled) >= 0).all()


@quick
@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.sampled_from([-1, 1]))
def test_units_do_not_matter(seed, factor, sign):
    column = np.random.default_rng(seed).lognormal(size=(40, 1))
    converted = TableEncoder().fit_transform(sign * factor * (column + 32))
    np.testing.assert_allclose(sign * converted, TableEncoder().fit_transform(column), atol=0.02)


@quick
@given(arrays(float, (5, 1), elements=st.floats(-50, 50)), st.floats(-8, 10))
def test_yeo_johnson_matches_scipy(z, power):
    from scipy.stats import yeojohnson

    ours = yeo_johnson(z, np.array([power]))[:, 0]
    np.testing.assert_allclose(ours, yeojohnson(z[:, 0], power), rtol=1e-6, atol=1e-9)


def test_masked_cells_are_missing():
    cells = np.ma.masked_equal([[1.5, 2], [-999, 3], [2.5, 7]], -999)
    assert TableEncoder().fit(cells).n_missing_ == {"x0": 1, "x1": 0}


@pytest.mark.parametrize(("thing", "remedy"), [("a.csv", "read_table"), ({"a": [1]}, "DataFrame")])
def test_what_is_not_yet_a_table_gets_a_remedy(thing, remedy):
    with pytest.raises(ValueError, match=f"through .*{remedy}"):
        TableEncoder().fit(thing)


def test_too_many_columns_are_refused_at_once():
    with pytest.raises(ValueError, match="transpose"):
        TableEncoder().fit(np.zeros((2, MAX_COLUMNS + 1)))
