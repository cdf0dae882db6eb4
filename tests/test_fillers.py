"""Gaps that another tool has filled do not become the clusters, and honest cells stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals import MixedMixture
from gceals.cli import main
from gceals.data.derived import Inputs, source_of
from gceals.data.encoding import TableEncoder
from gceals.data.fillers import StandIns, find_filler, find_minus_ones, find_zeros
from gceals.data.wild import find_codes
from gceals.experiments.benchmarks import planted

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=40, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)
N = 400
MEASURED = {
    "heights": lambda rng: rng.normal(170, 10, N).round(1),
    "ages": lambda rng: rng.integers(18, 90, N).astype(float),
    "incomes": lambda rng: rng.lognormal(10, 1, N).round(2),
}
PILED = {
    "counts": lambda rng: rng.poisson(8, N),
    "rating": lambda rng: rng.choice(5, N, p=[0.05, 0.1, 0.7, 0.1, 0.05]),
    "half stars": lambda rng: rng.choice([1, 2, 2.5, 3, 4], N),
    "changes": lambda rng: np.where(rng.random(N) < 0.3, 0, rng.normal(size=N)),
    "ratios": lambda rng: np.where(rng.random(N) < 0.3, 1, rng.normal(1, 0.1, N)),
    "capped": lambda rng: rng.normal(50, 20, N).clip(30, 70),
    "spending": lambda rng: np.where(rng.random(N) < 0.05, 0, rng.lognormal(4, 1, N)),
    "hours": lambda rng: np.r_[
        rng.integers(20, 61, N // 2), np.repeat([30, 40, 50], [35, 150, 35])
    ],
    "floors": lambda rng: rng.integers(-1, 15, N),
}


@quick
@given(generators, st.sampled_from([*MEASURED, *PILED]))
def test_an_honest_column_has_no_filler(rng, kind):
    column = (MEASURED | PILED)[kind](rng).astype(float)
    assert find_filler(column) is None
    assert find_zeros([column]) == find_minus_ones([column]) == StandIns({}, {})
    assert find_codes([column]) == [[]]


LEVELS = [[0, 0.25, 0.5], [0.1, 0.15, 0.2], [10, 14.99, 20], [0, 9.99, 20], [1, 1.5, 1.6, 2]]


@pytest.mark.parametrize("levels", [*LEVELS, [9.99, 19.99, 20, 29.99], [-1, 0, 0.5, 1, 1.5]])
def test_the_levels_of_a_design_or_a_tariff_are_left_alone(levels):
    assert not TableEncoder("auto").fit(pd.DataFrame({"x": np.repeat(levels, 30)})).warnings_


@quick
@given(
    generators,
    st.sampled_from(list(MEASURED)),
    st.sampled_from([np.mean, np.median]),
    st.integers(50, 320),
)
def test_a_filler_is_found_even_after_rows_were_dropped(rng, kind, centre, n_filled):
    column = MEASURED[kind](rng)
    column[:n_filled] = filler = centre(column[n_filled:]).round(2)
    assert find_filler(column[rng.random(N) < 0.9]) == filler


def test_a_mean_among_ratings_is_found():
    answers = np.random.default_rng(0).integers(1, 6, N).astype(float)
    assert find_filler(np.r_[answers, [answers.mean()] * 5]) == answers.mean()


def test_a_few_means_among_rounded_values_are_found():
    heights = MEASURED["heights"](np.random.default_rng(0))
    assert find_filler(np.r_[heights, [heights.mean()] * 3]) == heights.mean()


AMBIGUOUS = {
    "a list price": (49.99, 120, np.linspace(40, 60, 280).round(2)),
    "a slider's default": (50, 60, np.tile(np.arange(101), 3)),
    "a free plan": (0, 20, np.linspace(80, 120, 380).round(2)),
    "never called": (-1, 280, np.arange(1, 121) * 3),
}


@pytest.mark.parametrize("kind", AMBIGUOUS)
def test_cells_that_may_be_real_stay_and_are_named(kind):
    value, count, others = AMBIGUOUS[kind]
    table = pd.DataFrame({"unit price": np.r_[others, [value] * count]})
    encoder = TableEncoder("auto").fit(table)
    (warning,) = encoder.warnings_
    assert f"{{'unit price': [{value}]}} (--missing 'unit price={value}')" in warning
    assert encoder.typed(table).notna().all().all()


def measurements():
    X, y = planted.blobs(7, n=400)
    return X + 40, y


@pytest.mark.parametrize("centre", ["mean", "median"])
def test_a_filled_block_gives_the_clusters_of_its_gaps(centre, tmp_path):
    X, y = measurements()
    gappy = X.copy()
    gappy.iloc[np.random.default_rng(0).random(len(X)) < 0.3, :2] = np.nan
    filled = gappy.fillna(gappy.agg(centre))
    model = MixedMixture(3, random_state=0).fit(filled)
    (warning,) = model.warnings_
    assert "mean or median" in warning and all(repr(name) in warning for name in X.columns[:2])
    assert ari(model.labels_, MixedMixture(3, random_state=0).fit_predict(gappy)) > 0.98
    assert ari(y, model.labels_) > 0.85

    gceals.save(model, tmp_path / "model.gceals")
    assert (gceals.load(tmp_path / "model.gceals").predict(filled) == model.labels_).all()
    overruled = MixedMixture(3, missing_values=[], random_state=0).fit(filled)
    assert not overruled.encoder_.typed(filled).isna().any().any()


SPELLINGS = {
    "float32": lambda column: column.astype("float32"),
    "text": lambda column: column.map("{:.2f}".format),
    "decimal comma": lambda column: column.map("{:.2f}".format).str.replace(".", ","),
    "money": lambda column: column.map("${:,.2f}".format),
    "percent": lambda column: column.map("{:.2f}%".format),
    "unit": lambda column: column.map("{:.2f} kg".format),
    "scale": lambda column: column.map("${:.2f}k".format),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("stand_in", [70.24, 0, -999])
def test_the_cells_that_a_warning_names_are_emptied_however_spelled(spelling, stand_in):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(70, 5, (N, 2)).round(1)).add_prefix("x")
    numbers.iloc[:36, 0] = numbers.iloc[36:72, 1] = stand_in
    table = numbers.apply(SPELLINGS[spelling])
    encoder = TableEncoder("auto").fit(table)
    assert any("36 cells" in warning for warning in encoder.warnings_)
    assert encoder.typed(table).isna().equals(numbers == stand_in)


@pytest.mark.parametrize("code", [0, -1])
def test_a_scattered_small_code_acts_as_an_empty_cell(code):
    X, y = measurements()
    coded = X.mask(np.random.default_rng(0).random(X.shape) < 0.03, code)
    model = MixedMixture(3, random_state=0).fit(coded)
    assert model.encoder_.typed(coded).isna().equals(coded == code)
    assert f"has {code} in" in model.warnings_[0] and ari(y, model.labels_) > 0.9


@pytest.mark.parametrize(("n_rows", "n_columns"), [(120, 1), (15, 2)])
def test_zeros_that_may_be_a_group_stay_and_are_named(n_rows, n_columns):
    X, _ = measurements()
    X.iloc[:n_rows, :n_columns] = 0
    encoder = TableEncoder("auto").fit(X)
    (warning,) = encoder.warnings_
    assert "used as they are" in warning and not encoder.typed(X).isna().any().any()
    for answer in [], [0]:
        assert not TableEncoder("auto", missing_values=answer).fit(X).warnings_


def test_a_short_code_is_lent_only_where_it_is_cut_off():
    rng = np.random.default_rng(0)
    columns = [rng.integers(1, 6, N), rng.normal(5000, 500, N), rng.integers(18, 99, N)]
    assert find_codes([np.r_[column, 99.0, 99, 99] for column in columns]) == [[99], [99], []]
    premium = np.r_[rng.integers(10, 61, N), [99.0] * 80]
    assert find_codes([np.r_[columns[0], 99.0, 99, 99], premium]) == [[99], []]


@pytest.mark.parametrize("codes", [[-999], [-999, -998]])
def test_a_column_with_one_value_beside_its_codes_is_constant(codes):
    X, _ = measurements()
    X["version"] = 9.0
    X.iloc[:10] = np.tile(np.resize(codes, (10, 1)), X.shape[1])
    model = MixedMixture(3, random_state=0).fit(X)
    assert model.encoder_.columns_[-1].role == "constant"
    assert (model.predict(X.drop(columns="version")) == model.labels_).all()


def test_a_fit_like_an_old_one_finds_its_own_codes_and_can_be_overruled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _ = measurements()
    X.loc[:79, "x0"], X.loc[::20, "x1"] = X.loc[80:, "x0"].mean(), -999
    X.to_csv("t.csv", index=False)
    command = "cluster t.csv -o out.csv --save"
    assert main(f"{command} old.gceals --method mixedmixture -k 3".split()) == 0
    for flag, n_empty in {"": [80, 20], "--missing x0=none": [0, 20]}.items():
        assert main(f"{command} new.gceals --like old.gceals {flag}".split()) == 0
        new, table = gceals.load("new.gceals"), gceals.read_table("t.csv")
        assert new.encoder_.typed(table).isna().sum().tolist()[:2] == n_empty
        assert (pd.read_csv("out.csv")["cluster"] == new.labels_).all()
        assert any("-999" in warning for warning in new.warnings_)


@pytest.mark.parametrize(
    ("code", "combine"), [(-999, np.add), (9999, np.add), (-999, np.divide), (999, np.subtract)]
)
def test_cells_computed_from_a_code_are_empty_too(code, combine):
    X, y = planted.blobs(0)
    X += 20
    coded = np.random.default_rng(0).random(len(X)) < 0.12
    X.loc[coded, "x0"] = code
    X["derived"] = combine(X["x0"], X["x1"])
    model = MixedMixture(3, random_state=0).fit(X)
    assert any(f"'derived' has {coded.sum()} far cells" in w for w in model.warnings_)
    assert (model.encoder_.typed(X)["derived"].isna() == coded).all()
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("named", [None, [-999], {"calls": [-999]}])
@pytest.mark.parametrize("dtype", [float, str])
def test_a_total_is_mended_though_a_term_is_zero_or_the_code_was_named(named, dtype):
    rng = np.random.default_rng(0)
    coded = rng.random(900) < 0.12
    calls, mails = np.where(coded, -999, rng.poisson(20, 900)), rng.integers(30, size=900)
    X = pd.DataFrame({"calls": calls, "mails": mails, "total": calls + mails}).astype(dtype)
    encoder = TableEncoder("auto", missing_values=named).fit(X)
    assert (encoder.typed(X)["total"].isna() == coded).all()
    assert any("computed from 'calls'" in warning for warning in encoder.warnings_)


@pytest.mark.parametrize(
    ("code", "factor"), [(999, 20), (999, 7), (-999, 20), (-999, -0.2), (-999, -7)]
)
def test_a_true_group_with_a_code_keeps_its_other_cells(code, factor):
    rng = np.random.default_rng(0)
    firm = rng.random(600) < 0.15
    spend = rng.lognormal(5, 0.4, 600) * np.where(firm, factor, 1)
    X = pd.DataFrame({"age": np.where(firm, code, rng.integers(18, 80, 600)), "spend": spend})
    typed = TableEncoder("auto").fit(X).typed(X)
    assert (typed["age"].isna() == firm).all() and typed["spend"].notna().all()


@quick
@given(generators, st.integers(0, 3))
def test_a_weighted_sum_is_traced_to_its_coded_term(rng, source):
    numbers = rng.normal(30, 3, (N, 4))
    numbers[:25, source] = -999
    inputs = Inputs(numbers, numbers == -999, np.arange(N) >= 25)
    total = numbers @ (rng.uniform(0.5, 2, 4) * rng.choice([-1, 1], 4))
    assert source_of(total, inputs) == source
    assert source_of(np.r_[total[:25], rng.permutation(total[25:])], inputs) is None
