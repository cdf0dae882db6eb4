"""What a fit emptied or left out stays out of drift, novelty, refits and descriptions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals.data.columns import ClusteringWarning
from gceals.data.derived import added_code
from gceals.models.screens.cautions import is_about_islands

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
N = 900
GROUP = np.arange(N) % 3
SOME = np.arange(N) < N // 5


def customers(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.normal(30 + 14 * GROUP, 4),
            "visits": rng.normal(20 + 6 * GROUP, 2).round(),
            "tenure": rng.normal(np.array([50, 45, 80])[GROUP], 6),
            "spend": rng.lognormal(np.array([4, 4.3, 3.7])[GROUP], 0.15),
        }
    )


def with_noise(table, seed):
    rng = np.random.default_rng(seed + 100)
    noise = pd.DataFrame(rng.normal(50, 5, (N, 4))).add_prefix("noise")
    return table.join(noise).assign(shop=rng.choice(["A", "B", "C"], N))


def in_cents(table, rows=SOME):
    return table.assign(spend=table["spend"] * np.where(rows, 100, 1))


def fit(table, **settings):
    return gceals.MixedMixture(3, random_state=0, **settings).fit(table)


def alarms(model, table):
    found = gceals.drift(model, table)
    return found.loc[found["alarm"], "change"].to_dict()


@pytest.mark.parametrize("slip", [4111111111, 50_000])
def test_a_slip_in_the_fit_hides_no_later_ones(slip):
    table = customers(0)
    table.loc[5, "spend"] = slip
    model = fit(table)
    assert gceals.drift(model, table).loc["spend", "mean_fit"] == pytest.approx(
        table["spend"].drop(5).mean()
    )
    assert not alarms(model, customers(1))
    assert alarms(model, in_cents(customers(1), np.arange(N) < 60)) == {"spend": "range"}


def test_fenced_cells_may_stay_go_or_be_blanked_but_not_spread(tmp_path):
    model = gceals.load(gceals.save(fit(in_cents(customers(0))), tmp_path / "model"))
    new = customers(1)
    for table in in_cents(new), new, new.assign(spend=new["spend"].mask(SOME)):
        assert not alarms(model, table)
    assert gceals.drift(model, new).loc["spend", "gaps_fit"] == SOME.mean()
    assert alarms(model, in_cents(new, np.arange(N) < 0.4 * N)) == {"spend": "range"}
    assert alarms(model, in_cents(new, True)) == {"spend": "scale"}
    assert alarms(model, new.assign(spend=np.nan)) == {"spend": "gaps"}


@pytest.fixture(scope="module")
def screened():
    model = fit(with_noise(customers(0), 0))
    assert list(model.column_use_.query("weight > 0").index) == list(customers(0))
    return model


def test_a_row_without_the_columns_in_use_is_novel(screened):
    new = with_noise(customers(1), 1)
    new.loc[:29, list(customers(1))] = np.nan
    assert (screened.novel(new) == (new.index < 30)).all()


def test_a_change_in_columns_that_were_left_out_casts_no_doubt_on_the_labels(screened, tmp_path):
    model, new = gceals.load(gceals.save(screened, tmp_path / "m")), with_noise(customers(1), 1)
    changed = new.assign(noise0=new["noise0"] * 100, shop=new["shop"] + "1")
    with pytest.warns(ClusteringWarning, match="table, in columns that the fit left out"):
        assert model.assign(changed).equals(model.assign(new))
    assert set(alarms(model, changed)) == {"noise0", "shop"}
    assert not gceals.refit(model, changed).warnings_
    with pytest.warns(ClusteringWarning, match="may be wrong. In 'tenure'"):
        model.assign(changed.assign(tenure=new["tenure"] * 12))


def test_a_refit_sees_no_move_in_the_cells_that_it_empties():
    model, new = fit(customers(0)), customers(1)
    for dirty in in_cents(new), new.assign(visits=new["visits"].mask(SOME, -999)):
        (warning,) = gceals.refit(model, dirty).warnings_
        assert "read as empty" in warning


def test_a_refit_names_a_column_that_went_blank():
    model, blanked = fit(customers(0)), customers(1).assign(tenure=np.nan)
    (warning,) = gceals.refit(model, blanked).warnings_
    assert "The old model read 'tenure' (no values)" in warning
    assert not gceals.refit(model, blanked, ignore="tenure").warnings_


def with_total(code):
    table = customers(0)
    table["visits"] = table["visits"].mask(SOME, code)
    return table.assign(total=table[["age", "visits", "tenure"]].sum(axis=1))


@pytest.mark.parametrize("role", ["ignore", "profile"])
def test_a_total_is_mended_without_its_coded_term(role):
    table = with_total(-999)
    model = fit(table, roles={"visits": role})
    assert (model.encoder_.typed(table)["total"].isna() == SOME).all()
    assert ari(GROUP, model.labels_) > 0.9


def test_a_total_with_a_positive_code_gets_a_question():
    table = with_total(9999).drop(columns="visits")
    model = fit(table)
    assert any("code 9999 added in. They are used" in warning for warning in model.warnings_)
    assert model.encoder_.typed(table)["total"].notna().all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([-999, -9999, 999, 99999]))
def test_a_total_gives_away_the_code_of_any_of_its_terms(seed, code):
    rng = np.random.default_rng(seed)
    terms, is_code = rng.integers(30, size=(300, 4)), rng.random((300, 4)) < 0.05
    assert added_code(terms.sum(axis=1) * 1.0) is None
    found, cells = added_code(np.where(is_code, code, terms).sum(axis=1) * 1.0)
    assert found == code and (cells == is_code.any(axis=1)).all()


def test_a_code_does_not_spoil_the_averages_of_a_profile_column():
    table = with_total(-999).drop(columns="total")
    model = fit(table, roles={"visits": "profile"})
    means = table["visits"].mask(SOME).groupby(model.labels_).mean()
    np.testing.assert_allclose(gceals.describe(model, table).profile["value"], means)
    assert any("'visits' has -999" in warning for warning in model.warnings_)
    assert not fit(table, roles={"visits": "profile"}, missing_values=[]).warnings_


def test_a_word_that_was_taken_for_a_gap_is_described_as_one():
    rng = np.random.default_rng(0)
    skipped = rng.random(N) < np.where(GROUP == 0, 0.8, 0.2)
    colours = np.where(rng.random((N, 3)) < 0.7, GROUP[:, None], rng.integers(3, size=(N, 3)))
    answers = pd.DataFrame(np.array(["red", "green", "blue"])[colours]).add_prefix("q")
    described = []
    for gap in "Unknown", None:
        table = customers(0).join(answers.mask(np.tile(skipped[:, None], 3), gap))
        described.append(gceals.describe(fit(table), table).traits)
    pd.testing.assert_frame_equal(*described)


def test_an_alternative_does_not_pass_its_own_weights_for_the_users():
    rng = np.random.default_rng(0)
    other_subject = pd.DataFrame(rng.normal(3 * rng.integers(3, size=(N, 1)), 1, (N, 3)))
    table = customers(0).join(other_subject.add_prefix("b")).assign(extra=np.arange(N) % 7)
    other, *_ = gceals.alternatives(fit(table, column_weights={"extra": 0}), table)
    notes = other.column_use_["note"]
    assert list(notes.index[notes == "weighted as asked"]) == ["extra"]
    assert (notes == "left out of this grouping").any()
    assert not any(map(is_about_islands, other.notes_))


@pytest.mark.parametrize(("outcome", "is_asked_about"), [(5000, False), (365, False), (999, True)])
def test_a_fixed_outcome_stays_in_a_profile_column(outcome, is_asked_about):
    table = customers(0)
    table["payout"] = table["visits"].mask(GROUP == 0, outcome)
    model = fit(table, roles={"payout": "profile"})
    assert gceals.describe(model, table).profile["value"].max() > 0.9 * outcome
    assert any("count in its averages" in w for w in model.warnings_) == is_asked_about


def test_a_profile_column_loses_the_code_of_a_used_one():
    table = with_total(9999).drop(columns="total").assign(outcome=customers(1)["age"])
    table.loc[[300, 400], "outcome"] = 9999
    typed = fit(table, roles={"outcome": "profile"}).encoder_.typed(table)
    assert typed["outcome"].isna().sum() == 2


@pytest.mark.parametrize("debt", [7500, 9300])
def test_a_true_group_of_debtors_is_no_total(debt):
    rng = np.random.default_rng(0)
    balance = np.where(GROUP == 2, rng.normal(-debt, 200, N), rng.gamma(4, 300, N))
    table = customers(0).assign(balance=balance)
    assert fit(table).encoder_.typed(table)["balance"].notna().all()


def test_a_near_code_in_another_column_does_not_spare_a_derived_one():
    table = with_total(-999).drop(columns="total")
    table["net"] = table["visits"] - table["age"]
    table["days"] = np.where(np.arange(N) % 30, -1, np.arange(N) % 293)
    model = fit(table, missing_values={"days": [-1]})
    assert (model.encoder_.typed(table)["net"].isna() == SOME).all()


def test_new_blanks_beside_the_fenced_cells_raise_an_alarm():
    model, new = fit(in_cents(customers(0))), in_cents(customers(1))
    assert alarms(model, new.assign(spend=new["spend"].mask(SOME[::-1]))) == {"spend": "gaps"}


def test_a_refit_sees_a_move_beyond_the_old_fences():
    table = customers(0)
    table.loc[5, "spend"] = 50_000
    moved = in_cents(customers(1), True).assign(spend=lambda new: 100 * new["spend"])
    assert "most of its cells in 'spend'" in gceals.refit(fit(table), moved).warnings_[0]


def test_a_refit_sees_noise_that_has_come_to_matter(screened):
    new = with_noise(customers(1), 1)
    new["noise0"] += 100 * (GROUP == 1)
    (warning,) = gceals.refit(screened, new).warnings_
    assert "'noise0' has risen" in warning


def test_a_refit_sees_no_move_in_a_column_that_was_always_mostly_empty():
    table = customers(0)
    table["age"] = table["age"].mask(np.random.default_rng(1).random(N) < 0.8)
    assert not gceals.refit(fit(table), table).warnings_


def test_a_common_price_is_no_code_though_another_column_has_it_as_one():
    table = with_total(999).drop(columns="total")
    table["paid"] = np.array([199, 999, 999, 1499])[np.arange(N) % 4]
    model = fit(table, roles={"paid": "profile"})
    assert model.encoder_.typed(table)["paid"].notna().all()
    assert any("'paid' has 999" in w and "count in its averages" in w for w in model.warnings_)
