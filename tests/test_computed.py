"""A column that is worked out from others does not cut the clusters along its inputs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals.data.scaling import fit_scale
from gceals.models.screens.formulas import on_lines

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
N = 900
GROUP = np.arange(N) % 3


def fit(table, **settings):
    return gceals.MixedMixture(random_state=0, **settings).fit(table)


def invoices(seed=0):
    rng = np.random.default_rng(seed)
    means = np.array([[4, 10, 50, 70], [6, 30, 60, 45], [8, 55, 45, 50]])
    cells = rng.normal(means[GROUP], [0.4, 5, 6, 6])
    table = pd.DataFrame(cells.round(1), columns=["amount", "days", "first", "second"])
    return table.assign(amount=np.exp(cells[:, 0]).round(2)), rng


def with_tax(table, rng):
    rate = rng.choice([0, 5, 20], N)
    tax = (table["amount"] * rate / 100).round(2)
    return table.assign(rate=rate, tax=tax, gross=table["amount"] + tax)


def with_plan(table, rng):
    plan = rng.integers(3, size=N)
    fee = np.array([10, 25, 60])[plan]
    return table.assign(plan=np.array(["basic", "plus", "top"])[plan], total=fee * table["days"])


def with_a_rate_that_shows_in_the_tax(table, rng):
    rate = rng.choice([0.01, 0.05, 0.2], N)
    return table.assign(rate=rate, tax=table["first"] * rate)


def with_a_part(table, rng):
    part = (table["amount"] * rng.uniform(0.2, 0.4, N) * (rng.random(N) < 0.4)).round(2)
    return table.assign(part=part, rest=table["amount"] - part)


def with_a_rule(table, rng):
    return table.assign(at_risk=np.where((table["first"] < 48) | (table["second"] < 46), "Y", "N"))


def with_the_largest(table, rng):
    return table.assign(best=table[["days", "first", "second"]].idxmax(axis=1))


KINDS = {
    with_tax: 2,
    with_plan: 1,
    with_a_rate_that_shows_in_the_tax: 1,
    with_a_part: 1,
    with_a_rule: 1,
    with_the_largest: 1,
}


def worked_out(model):
    notes = model.column_use_["note"]
    return list(notes.index[notes.str.startswith("worked out from")])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("add", KINDS)
def test_a_computed_column_is_left_out_and_named(add, seed):
    model = fit(add(*invoices(seed)))
    assert model.n_clusters_ == 3 and ari(GROUP, model.labels_) > 0.97
    assert len(worked_out(model)) == KINDS[add]
    for name in worked_out(model):
        assert model.column_use_["weight"][name] == 0
        assert any(repr(name) in note and "worked out" in note for note in model.notes_)


@pytest.mark.parametrize(("add", "name"), [(with_tax, "gross"), (with_a_rule, "at_risk")])
def test_a_weight_keeps_a_computed_column(add, name):
    model = fit(add(*invoices()), n_clusters=3, column_weights={name: 1})
    assert model.column_use_["weight"][name] == 1


def test_the_order_of_the_columns_does_not_choose_which_goes():
    table = with_a_rule(with_tax(*invoices()), None)
    first, second = fit(table, n_clusters=3), fit(table[table.columns[::-1]], n_clusters=3)
    assert set(worked_out(first)) == set(worked_out(second))
    assert (first.labels_ == second.labels_).all()


def test_a_product_of_measurements_and_a_true_label_stay():
    table, _ = invoices()
    table = table.assign(area=table["first"] * table["second"], kind=np.array([*"abc"])[GROUP])
    assert worked_out(fit(table, n_clusters=3)) == []


def fleet(rng):
    """Odometers rise with the weeks in each vehicle, and are measurements all the same."""
    vehicle, week = np.divmod(np.arange(480), 40)
    driven = rng.normal(200 + 300 * (vehicle % 3), 40).reshape(12, 40).cumsum(axis=1)
    return pd.DataFrame(
        {"vehicle": vehicle.astype(str), "week": week, "km": driven.ravel().round()}
    )


def debts(rng):
    """Those who are not late pay what they were billed, and the others what they like."""
    billed = rng.lognormal(5, 0.5, N).round(2)
    share = np.where(GROUP == 0, 1, rng.normal(1 - 0.4 * GROUP, 0.05))
    late = GROUP * rng.normal(30, 8, N).round()
    return pd.DataFrame({"billed": billed, "paid": (billed * share).round(2), "late": late})


def shells(rng):
    """One species is a little longer than wide at every size, and the other wider than long."""
    size, species = rng.normal(50, 10, N), GROUP % 2
    sides = rng.normal(size[:, None] + np.array([[1, -1], [-1, 1]])[species], 0.2)
    return pd.DataFrame(sides, columns=["length", "width"]).assign(species=species.astype(bool))


def quotes(rng):
    """A formula holds only in the few rows that have a discount."""
    quote, discount = rng.lognormal(5, 0.3, N).round(2), rng.choice([0.1, 0.2], N)
    discount[rng.random(N) > 0.15] = np.nan
    paid = np.where(np.isnan(discount), rng.normal(100 * GROUP + 100, 9), quote * (1 - discount))
    return pd.DataFrame({"quote": quote, "discount": discount, "paid": paid.round(2)})


def plans(rng):
    """A plan causes the zeros in the service that it lacks."""
    usage = rng.lognormal(1, 0.8, (N, 2)).round(1) * (GROUP[:, None] != [0, 1])
    return pd.DataFrame(usage, columns=["data", "calls"]).assign(plan=np.array([*"abc"])[GROUP])


def wear(rng):
    """Three curves in tiny units."""
    age = rng.uniform(1, 100, N).round(1)
    worn = np.array([1, 2, 3])[GROUP] * np.sqrt(age) * 1e-4
    return pd.DataFrame({"age": age, "wear": worn.round(7), "steel": np.array([*"abc"])[GROUP]})


@pytest.mark.parametrize("make", [fleet, debts, shells, quotes, plans, wear])
def test_what_only_looks_like_a_formula_stays(make):
    assert worked_out(fit(make(np.random.default_rng(0)), n_clusters=3)) == []


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(0, 3))
def test_any_line_in_each_level_is_found_and_noise_is_not(seed, n_levels, decimals):
    rng = np.random.default_rng(seed)
    x, level = rng.lognormal(5, 1, 400).round(2), rng.integers(n_levels, size=400)
    slopes = rng.choice([-1, 1], n_levels) * rng.uniform(0.5, 5, n_levels)
    y = (x * slopes[level] + rng.normal(0, 50, n_levels)[level]).round(decimals)
    levels = [level == k for k in range(n_levels)]
    assert on_lines(levels, x, y)
    assert not on_lines(levels, x, (y + rng.normal(0, 3, 400)).round(decimals))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.1, 1.5), st.sampled_from(["power", "minmax", "none"]))
def test_a_scale_can_be_undone(seed, skew, scaling):
    x = np.random.default_rng(seed).lognormal(0, skew, (200, 2)) * [1, -100]
    scale = fit_scale(list(x.T), scaling)
    np.testing.assert_allclose(scale.undo(scale.apply(x)), x, rtol=1e-4, atol=1e-9)


def test_an_hour_that_wraps_gets_a_warning_whose_advice_works():
    table, rng = invoices()
    table["hour"] = rng.normal(np.array([9, 14, 24])[GROUP], 1.5).round() % 24
    assert any("at the two ends of 'hour'" in warning for warning in fit(table).warnings_)
    model = fit(table, categorical="hour")
    assert ari(GROUP, model.labels_) > 0.97 and not model.warnings_


def test_signs_that_mean_nothing_get_a_warning_and_signs_that_follow_the_groups_do_not():
    table, rng = invoices()
    lost = table.assign(first=table["first"] * np.where(rng.random(N) < 0.2, -1, 1))
    assert any("'first' is negative in" in warning for warning in fit(lost, n_clusters=3).warnings_)
    vouched = fit(lost, n_clusters=3, missing_values={"first": []})
    assert not any("is negative" in warning for warning in vouched.warnings_)
    real = table.assign(first=table["first"] * np.where(GROUP == 0, -1, 1))
    assert not fit(real, n_clusters=3).warnings_
    labelled = lost.assign(kind=np.where(lost["first"] < 0, "refund", "sale"))
    assert not any("is negative" in warning for warning in fit(labelled, n_clusters=3).warnings_)


def test_the_young_and_the_old_are_not_one_group_that_wraps():
    means = np.array([[22, 20, 10, 0], [45, 60, 40, 9], [70, 20, 10, 0]])
    assert not fit(np.random.default_rng(0).normal(means[GROUP], 3), n_clusters=3).warnings_


def with_a_funnel(table, rng):
    stage = np.where(rng.random(N) < 0.25, GROUP, rng.integers(4, size=N))
    return table.assign(opened=stage > 0, clicked=stage > 1, bought=stage > 2)


def test_columns_that_barely_lean_towards_the_groups_are_named_and_the_advice_works():
    table = with_a_funnel(*invoices())
    (warning,) = fit(table).warnings_
    assert "cross two sets" in warning and "('opened', 'clicked', 'bought')" in warning
    model = fit(table, ignore=["opened", "bought"])
    assert ari(GROUP, model.labels_) > 0.97 and not model.warnings_
    assert not fit(table, column_weights={"clicked": 2}).warnings_


def test_a_list_of_prices_holds_no_codes():
    table, rng = invoices()
    model = fit(table.assign(fee=rng.choice([19, 49, 190, 199, 490, 1990], N)), n_clusters=3)
    assert not any("missing-value code" in warning for warning in model.warnings_)
