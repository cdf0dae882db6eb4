"""Tables with no groups are told from tables with some, and the words never disagree."""

import numpy as np
import pandas as pd
import pytest
from estimators import brief, make, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_wine, make_circles, make_moons

import gceals
from gceals.analysis.stability import verdict_of
from gceals.data.encoding import Encoded, TableEncoder
from gceals.models.chance.modes import valleys
from gceals.models.chance.reference import reference
from gceals.models.chance.verdict import CLEAR, NO_STRUCTURE, UNJUDGED, WEAK, against_chance

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::gceals.data.columns.ClusteringWarning"
)
quick = settings(max_examples=40, deadline=None, derandomize=True)
TABLE, GROUPS = planted()
BENDS = {
    "gaussian": lambda z: z,
    "skewed": np.exp,
    "heavy tails": lambda z: z**3,
    "bounded": np.tanh,
    "counts": lambda z: np.floor(np.exp(z)),
    "ratings": lambda z: np.clip(np.round(z + 3), 1, 5),
    "extra zeros": lambda z: np.maximum(z, 0),
    "yes or no": lambda z: z > 0,
    "levels": lambda z: np.array(list("cadb"))[np.digitize(z, [-0.7, 0, 0.7])],
}


def judged(table, labels, **options):
    """Return the verdict on the given labels, or on k-means if `labels` is a count."""
    encoder = TableEncoder()
    data = encoder.fit_encode(pd.DataFrame(table))
    if isinstance(labels, int):
        labels = KMeans(labels, n_init=2, random_state=0).fit_predict(data.dense())
    return against_chance(data, labels, encoder.numeric_names_, **options)


def shuffle(table):
    rng = np.random.default_rng(0)
    return table.apply(lambda cells: cells.iloc[rng.permutation(len(cells))].array)


@pytest.mark.parametrize("bend", BENDS)
@pytest.mark.parametrize(("correlation", "k"), [(0, 4), (0.5, 2), (0.5, 5)])
def test_one_population_is_no_structure(bend, correlation, k):
    rng = np.random.default_rng(k)
    own, shared = rng.normal(size=(600, 8)), rng.normal(size=(600, 1))
    verdict = judged(BENDS[bend](np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared), k)
    assert verdict.clusters == (NO_STRUCTURE,) * k
    assert NO_STRUCTURE in verdict.warning and not verdict.columns


@pytest.mark.parametrize(("load", "k"), [(load_wine, 3), (load_breast_cancer, 2)])
def test_a_real_table_has_structure_and_its_shuffle_has_none(load, k):
    table = load(as_frame=True).data
    assert judged(table, k).warning is None
    assert judged(shuffle(table), k).table == NO_STRUCTURE


@pytest.mark.parametrize("shape", [make_moons, make_circles])
def test_curved_groups_are_clear(shape):
    sizes = {"factor": 0.4} if shape is make_circles else {}
    points, labels = shape(600, noise=0.05, random_state=1, **sizes)
    assert judged(points, labels).clusters == (CLEAR, CLEAR)


def test_one_column_with_modes_is_structure_and_is_named():
    rng = np.random.default_rng(1)
    side = rng.integers(2, size=400)
    table = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    table["dose"] = 7 * side + rng.normal(size=400)
    followed = judged(table, side)
    assert followed.clusters == (CLEAR, CLEAR) and followed.columns == ("dose",)
    assert "'dose'" in str(followed)
    missed = judged(table, (table["a"] > 0).to_numpy(int))
    assert missed.table == NO_STRUCTURE and "'dose'" in missed.warning


def test_slices_of_a_true_group_are_weak_and_give_no_warning():
    noise = np.random.default_rng(2).normal(size=len(GROUPS))
    verdict = judged(TABLE, np.where((GROUPS == 0) & (noise > 0), 3, GROUPS))
    assert verdict.clusters == (WEAK, CLEAR, CLEAR, WEAK) and verdict.warning is None


@pytest.mark.parametrize("direction", [[1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5]])
def test_a_rare_group_in_a_long_table_is_clear_and_a_tail_is_not(direction):
    x = np.random.default_rng(3).normal(size=(60_000, 4))
    tail = (x @ direction > 3).astype(int)
    assert judged(x, tail).table == NO_STRUCTURE
    rare = (np.arange(len(x)) < 60).astype(int)
    assert judged(x + 12 * np.outer(rare, direction), rare).clusters == (CLEAR, CLEAR)


def test_columns_of_weight_zero_draw_no_border():
    rng = np.random.default_rng(4)
    side = rng.integers(2, size=500)
    x = rng.normal(size=(500, 12)) + np.outer(side, [2] * 8 + [0] * 4)
    assert judged(x, side).table == CLEAR
    assert judged(x, side, column_weights=np.repeat([0, 1], [8, 4])).table == NO_STRUCTURE


def test_the_order_of_the_columns_does_not_matter():
    first, second = judged(TABLE, GROUPS), judged(TABLE.iloc[:, ::-1], GROUPS)
    assert first == judged(TABLE, GROUPS) and first.clusters == second.clusters
    np.testing.assert_allclose(first.chance, second.chance, atol=1e-6)


def test_a_far_origin_and_constant_columns_change_nothing():
    numeric = np.hstack([TABLE.iloc[:, :4], np.full((150, 50), 0.1)]) + 1e7
    data = Encoded(numeric, np.isnan(numeric), np.empty((150, 0), np.int32), ())
    verdict = against_chance(data, GROUPS, list(map(str, range(54))))
    assert min(verdict.separation) > 0.5


def test_too_few_rows_cannot_be_judged():
    assert judged(TABLE, np.zeros(len(TABLE), int)).clusters == (UNJUDGED,)
    assert judged(TABLE, np.r_[3, GROUPS[1:]]).clusters == (CLEAR, CLEAR, CLEAR, UNJUDGED)
    short = judged(np.random.default_rng(5).normal(size=(20, 3)), np.arange(20) % 2)
    assert short.table == UNJUDGED and short.warning is None
    side = np.arange(32) % 2
    assert judged(np.random.default_rng(5).normal(12 * side), side).warning is None


@st.composite
def encoded_tables(draw):
    """Small tables with ties, constant and empty columns, unseen levels and rows of weight 0."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p = draw(st.integers(2, 80)), draw(st.integers(0, 3))
    n_levels = tuple(draw(st.lists(st.integers(1, 50), min_size=int(p == 0), max_size=3)))
    missing = rng.random((n, p)) < rng.choice([0, 0.3, 1], p)
    numeric = np.round(rng.normal(size=(n, p)) * rng.choice([0, 1, 1e5], p)) * ~missing
    codes = rng.integers(-1, n_levels, (n, len(n_levels))).astype(np.int32)
    weights = rng.integers(3, size=n).astype(float) if draw(st.booleans()) else None
    return Encoded(numeric, missing, codes, n_levels, weights)


@quick
@given(encoded_tables())
def test_a_reference_keeps_every_column_and_its_gaps(data):
    made = reference(data, np.random.default_rng(0))
    assert (np.sort(made.numeric, axis=0) == np.sort(data.numeric, axis=0)).all()
    assert (np.sort(made.codes, axis=0) == np.sort(data.codes, axis=0)).all()
    assert (made.missing == data.missing).all()


@quick
@given(encoded_tables(), st.integers(1, 6))
def test_random_labels_on_any_table_are_no_structure(data, k):
    labels = np.random.default_rng(k).integers(k, size=len(data))
    verdict = against_chance(data, labels, list("abc"), n_clusters=k)
    assert len(verdict.clusters) == k and set(verdict.clusters) <= {NO_STRUCTURE, UNJUDGED}
    assert all(value is None or -1 <= value <= 1 for value in verdict.separation)


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.01, 0.25, 1]), st.floats(0, 0.8))
def test_rounding_and_a_heap_of_zeros_make_no_modes(seed, step, zeros):
    rng = np.random.default_rng(seed)
    values = np.round(rng.gamma(8, size=2000) / step) * step * (rng.random(2000) >= zeros)
    assert len(valleys(values, values.min(), values.max())) == 0


# Stability


@pytest.mark.parametrize("name", ["MixedMixture", "WKM"])
def test_a_shuffled_table_is_not_called_stable(name):
    table = shuffle(TABLE.assign(**{f"x{j}": np.arange(150.0) ** (j + 1) / 7 for j in range(4)}))
    model = brief(name, 3).fit(table)
    result = gceals.stability(model, table, 2)
    assert set(result["structure"]) == {NO_STRUCTURE} == {result.attrs["verdict"].table}
    assert set(result["verdict"]) <= {NO_STRUCTURE, "unstable"}
    assert result.attrs["verdict"] == verdict_of(model, table)


def test_a_cut_that_always_comes_back_does_so_by_chance_too():
    line = pd.DataFrame({"x": np.random.default_rng(0).random(300)})
    result = gceals.stability(brief("WKM", 2).fit(line), line, 2)
    assert (result[["agreement", "chance_agreement"]] > 0.85).all(axis=None)
    assert set(result["verdict"]) == {NO_STRUCTURE}


def test_refits_follow_roles_codes_and_weights():
    table = TABLE.assign(
        grade=np.array(["low", "medium", "high"])[GROUPS],
        churned=GROUPS == 0,
        weight=1.0 + np.arange(150) % 3,
    )
    roles = {"churned": "profile", "gr*": "ordinal"}
    model = make("MixedMixture", 3, roles=roles, missing_values={"churned": [9]})
    result = gceals.stability(model.fit(table, sample_weight="weight"), table, 1)
    assert set(result["verdict"]) == {"stable"} and set(result["structure"]) == {CLEAR}


def test_the_verdict_names_the_column_in_use_and_not_its_copy():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=600)
    metres = rng.normal(8 * side)
    data = TableEncoder("standard").fit_encode(np.c_[3.28 * metres, metres])
    assert against_chance(data, side, ["feet", "metres"], np.array([0, 1])).columns == ("metres",)


@quick
@given(st.integers(0, 10**6), st.integers(2, 3), st.integers(3, 5))
def test_a_few_categories_that_follow_groups_get_no_warning(seed, k, width):
    rng, groups = np.random.default_rng(seed), np.arange(600) % k
    codes = np.where(rng.random((width, 600)) < 0.97, groups, rng.integers(k, size=(width, 600)))
    assert judged(np.array(list("abc"))[codes.T], k).warning is None


@pytest.mark.parametrize("bend", ["yes or no", "levels"])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.8])
def test_a_few_correlated_categories_are_no_heaps(bend, correlation):
    rng = np.random.default_rng(0)
    own, shared = rng.normal(size=(600, 4)), rng.normal(size=(600, 1))
    table = BENDS[bend](np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared)
    assert judged(table, 2).table == NO_STRUCTURE


def test_the_levels_of_one_category_are_no_heaps():
    codes = np.random.default_rng(0).integers(3, size=(600, 4))
    assert judged(np.array(list("abc"))[codes], codes[:, 0]).table == NO_STRUCTURE
