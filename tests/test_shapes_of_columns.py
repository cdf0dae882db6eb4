"""The shape of one column, be it a few far-apart values or a very long tail, makes no clusters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from gceals import GCEALS, MixedMixture
from gceals.data.encoding import TableEncoder
from gceals.data.scaling import fit_scale
from gceals.models.mixture.steps import with_closed_steps

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=30, deadline=None, derandomize=True)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def one_of(*values):
    return lambda u: np.array(values)[(u * len(values)).astype(int)]


SHAPES = {
    "fee": one_of(19, 49, 199),
    "term": one_of(12, 24),
    "year": one_of(2012, 2013, 2022, 2023),
    "storage": one_of(16, 32, 64, 128, 512),
    "launch": lambda u: pd.to_datetime(one_of("2021-01-01", "2021-03-01", "2024-06-01")(u)),
    "revenue": stats.lognorm(2.5).ppf,
    "debit": lambda u: -stats.lognorm(2.5).ppf(u),
    "followers": stats.pareto(0.8).ppf,
    "with zeros": lambda u: stats.lognorm(2.5).ppf(np.maximum(u - 0.15, 0) / 0.85),
}


def with_side_columns(shape, n=700, seed=5):
    """Three groups in four numbers, and two columns of one shape that lean a little with them."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=n)
    table = pd.DataFrame(rng.normal(4 * np.eye(3, 4)[group])).add_prefix("x")
    for name in "ab":
        table[name] = SHAPES[shape](stats.norm.cdf(rng.normal((group - 1) / 2)))
    return table, group


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_the_groups_are_found_beside_a_column_of_any_shape(shape, n_clusters):
    table, group = with_side_columns(shape)
    labels = MixedMixture(n_clusters, random_state=0).fit_predict(table)
    assert adjusted_rand_score(group, labels) > 0.93


@pytest.mark.parametrize("shape", ["fee", "revenue"])
def test_the_network_carries_them_to_new_rows(shape):
    (table, _), (new, group) = with_side_columns(shape), with_side_columns(shape, seed=6)
    assert adjusted_rand_score(group, GCEALS(3, random_state=0).fit(table).predict(new)) > 0.93


def test_a_few_values_that_are_the_groups_are_still_followed():
    rng = np.random.default_rng(0)
    plan = rng.integers(3, size=600)
    table = pd.DataFrame(rng.normal(1.5 * np.eye(3)[plan])).assign(
        fee=np.array([19, 49, 199])[plan]
    )
    assert adjusted_rand_score(plan, MixedMixture(3, random_state=0).fit_predict(table)) > 0.9


@pytest.mark.parametrize("runs", [(range(5), range(20, 26)), (range(18, 22), range(40, 60))])
def test_two_runs_of_values_are_groups(runs):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=200)
    table = pd.DataFrame(rng.normal(group[:, None] / 2, size=(200, 2)))
    table["count"] = np.choose(group, [rng.choice(run, 200) for run in runs])
    assert adjusted_rand_score(group, MixedMixture(2, random_state=0).fit_predict(table)) == 1


def test_a_note_names_a_price_list_and_its_advice_works():
    table, _ = with_side_columns("fee")
    table = table.drop(columns="b")
    note = MixedMixture(3, random_state=0).fit(table).notes_[-1]
    assert note.startswith("In 'a', a few values lie far apart")
    weighted = MixedMixture(3, categorical="a", column_weights={"a": 3}, random_state=0).fit(table)
    assert adjusted_rand_score(table["a"], weighted.labels_) > 0.9
    assert note not in weighted.notes_


def test_a_first_refund_does_not_decide_a_rows_cluster():
    table, _ = with_side_columns("revenue")
    model = MixedMixture(3, random_state=0).fit(table)
    assert (model.predict(table.assign(a=-table["a"].median())) == model.labels_).mean() > 0.95
    assert model.novel(table.assign(a=-10 * table["a"].median())).all()


@quick
@given(generators, st.floats(1e-3, 1e3), st.floats(-100, 100), st.sampled_from([1, -1]))
def test_a_long_tail_is_scaled_alike_in_any_unit_origin_and_direction(rng, unit, origin, sign):
    x = rng.lognormal(0, 3, (300, 1))
    other = sign * unit * (x + origin)
    scale, other_scale = fit_scale([x[:, 0]], "auto"), fit_scale([other[:, 0]], "auto")
    assert scale.power == scale.left_power == 0
    assert np.allclose(scale.apply(x), sign * other_scale.apply(other), atol=1e-4)
    assert np.allclose(scale.undo(scale.apply(x)), x)


@quick
@given(generators, st.integers(2, 60), st.integers(2, 30))
def test_closing_steps_only_lowers_weights_and_never_to_zero(rng, n_rows, n_values):
    x = rng.lognormal(size=n_values)[rng.integers(n_values, size=(n_rows, 3))]
    x[:2] = [[0], [1]]
    data = TableEncoder("auto", infer_roles=False).fit_encode(x)
    weights = rng.choice([0.5, 1, 3], 3)
    closed = with_closed_steps(data, weights)
    assert ((closed > 0) & (closed <= weights)).all()
    assert np.array_equal(closed[weights > 1], weights[weights > 1])


@pytest.mark.parametrize(
    "column", [one_of(1, 2, 2, 2, 2, 3), one_of(12, 24), stats.poisson(0.4).ppf]
)
def test_ratings_terms_and_counts_are_no_price_lists(column, monkeypatch):
    monkeypatch.setitem(SHAPES, "other", column)
    model = MixedMixture(3, random_state=0).fit(with_side_columns("other")[0])
    assert model.column_use_.loc["a", "weight"] == 1
    assert not any("price list" in note for note in model.notes_)


def test_lowering_the_other_weights_favours_a_price_list_too():
    table, _ = with_side_columns("fee")
    model = MixedMixture(3, column_weights={"x*": 1 / 3}, random_state=0).fit(table)
    assert not model.layout_.steps
    assert not any("price list" in note for note in model.notes_)


def test_floating_point_dust_around_zero_is_no_heap():
    rng = np.random.default_rng(0)
    exact = np.where(rng.random(500) < 0.7, 0, rng.normal(50, 20, 500))
    dusty = exact + rng.normal(0, 1e-15, 500)
    scaled = [fit_scale([x], "auto").apply(x[:, None]) for x in (exact, dusty)]
    assert np.allclose(*scaled, atol=1e-3)


@pytest.mark.parametrize("share", [0.6, 0.8, 0.9])
@pytest.mark.parametrize("little", [0, 5, 80])
def test_active_groups_are_told_apart_beside_a_dormant_majority(share, little):
    rng = np.random.default_rng(3)
    group = rng.choice(3, 1000, p=[share, (1 - share) / 2, (1 - share) / 2])
    usual = np.array([[little, little], [900, 400], [400, 900]])[group]
    table = (usual * rng.lognormal(0, np.where(group == 0, 0.3, 0.15)[:, None], (1000, 2))).round(2)
    labels = MixedMixture(3, random_state=0).fit_predict(table)
    assert adjusted_rand_score(group[group > 0], labels[group > 0]) > 0.9


@quick
@given(generators, st.floats(0.55, 0.9), st.floats(1e-3, 1))
def test_the_noise_of_a_dormant_majority_does_not_squeeze_the_rest(rng, share, noise):
    n_dormant = int(500 * share)
    x = np.r_[rng.normal(5, noise, n_dormant), np.resize([400, 900], 500 - n_dormant)]
    x[n_dormant:] *= rng.lognormal(0, 0.1, 500 - n_dormant)
    low, high = fit_scale([x], "auto").apply(np.array([[400.0], [900.0]]))
    assert high - low > 1


@pytest.mark.parametrize("n_strays", [3, 25])
def test_a_few_discounts_leave_a_price_list_a_price_list(n_strays):
    table, group = with_side_columns("fee")
    table = table.drop(columns="b").astype(float)
    table.loc[: n_strays - 1, "a"] *= np.linspace(0.5, 0.95, n_strays)
    model = MixedMixture(3, random_state=0).fit(table)
    assert adjusted_rand_score(group, model.labels_) > 0.93
    assert any("price list" in note for note in model.notes_)


def test_lowering_unrelated_columns_does_not_favour_a_price_list():
    table, group = with_side_columns("fee")
    weak = np.random.default_rng(0).normal(0.4 * group[:, None], 1, (len(group), 7))
    table = table.join(pd.DataFrame(weak).add_prefix("q"))
    model = MixedMixture(3, column_weights={"q*": 0.1}, random_state=0).fit(table)
    assert adjusted_rand_score(group, model.labels_) > 0.93


@pytest.mark.parametrize("share", [0.02, 0.06, 0.1])
def test_a_few_big_accounts_do_not_erase_the_groups_of_the_others(share):
    rng = np.random.default_rng(3)
    group = rng.choice(3, 1000, p=[(1 - share) / 2, (1 - share) / 2, share])
    revenue = np.array([100, 500, 100_000])[group] * rng.lognormal(0, 0.2, 1000)
    low, high = fit_scale([revenue], "auto").apply(np.array([[100.0], [500.0]]))
    assert high - low > 0.4


def test_lowering_the_one_measurement_among_ratings_does_not_favour_a_price_list():
    table, group = with_side_columns("fee")
    table = table.drop(columns=["b", "x3"]).apply(
        lambda cells: cells if cells.name == "a" else (cells / 1.5 + 2).round().clip(1, 5)
    )
    table["age"] = np.random.default_rng(0).normal(40 + 2 * group, 10)
    model = MixedMixture(3, column_weights={"age": 0.5}, random_state=0).fit(table)
    assert any("price list" in note for note in model.notes_)
