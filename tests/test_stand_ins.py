"""Codes that lie near the true values, and dirt that comes by the batch."""

import numpy as np
import pandas as pd
import pytest
from databases import Database
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals.data.conventional import find_off_scale, find_skips
from gceals.data.encoding import TableEncoder
from gceals.data.fillers import StandIns
from gceals.models.screens.cautions import is_about_dirt
from gceals.models.screens.seams import level_parts

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=40, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)
N = 600
GROUP = np.arange(N) % 3
BATCH = np.arange(N) < N // 4


def fit(table, n_clusters="auto", **settings):
    return gceals.MixedMixture(n_clusters, random_state=0, **settings).fit(table)


def patients(seed=0):
    rng = np.random.default_rng(seed)
    means = np.array(
        [[40, 68, 118, 90, 175, 170], [62, 78, 152, 100, 240, 168], [55, 102, 135, 150, 210, 172]]
    )
    numbers = rng.normal(means[GROUP], [6, 6, 7, 9, 16, 8]).round(1)
    return pd.DataFrame(numbers, columns=["age", "weight", "pressure", "glucose", "fat", "height"])


def survey(seed=0):
    rng = np.random.default_rng(seed)
    answers = rng.choice([1.8, 3, 4.2], (3, 12))[GROUP] + rng.normal(0, 0.8, (N, 12))
    return pd.DataFrame(answers.round().clip(1, 5).astype(int)).add_prefix("q")


@pytest.mark.parametrize("code", [0, 6, 8, -1])
def test_a_skipped_page_makes_no_cluster(code):
    table, page = survey(), ["q8", "q9", "q10", "q11"]
    table.loc[BATCH, page] = code
    model = fit(table)
    assert ari(GROUP, model.labels_) > 0.9
    assert model.encoder_.typed(table).isna().sum()[page].tolist() == [BATCH.sum()] * 4
    assert not fit(table, 3, missing_values=[]).encoder_.typed(table).isna().any(axis=None)


def test_a_page_that_is_the_whole_battery_gets_a_question():
    table = survey().mask(np.tile(BATCH[:, None], 12), 0)
    encoder = TableEncoder("auto").fit(table)
    assert "If they stand for empty cells" in encoder.warnings_[0]
    assert not encoder.typed(table).isna().any(axis=None)


def test_scattered_codes_of_one_digit_are_empty():
    rng, table = np.random.default_rng(0), survey()
    unsure = rng.random(table.shape) < 0.06
    table = table.mask(unsure, rng.choice([7, 8], table.shape))
    assert np.array_equal(TableEncoder("auto").fit(table).typed(table).isna(), unsure)


@quick
@given(generators, st.integers(4, 11), st.floats(0.3, 2), st.integers(60, 600))
def test_honest_answers_hold_no_code(rng, n_steps, spread, n_rows):
    trait = rng.normal(n_steps / 2, n_steps / 4, n_rows)
    answers = list(rng.normal(trait, spread + 0.3, (10, n_rows)).round().clip(0, n_steps - 1))
    assert not any(find_off_scale(answers)) and not find_skips(answers).sure


@quick
@given(generators, st.floats(0.5, 4))
def test_the_zeros_of_people_who_bought_nothing_stay(rng, rate):
    counts = list((1.0 + rng.poisson(rate, (4, N))) * ~BATCH)
    assert not any(find_off_scale(counts)) and not find_skips(counts).sure
    assert find_skips(list(rng.poisson(rate, (4, N)).astype(float))) == StandIns({}, {})


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y", "%Y-%m-%d %H:%M:%S"])
@pytest.mark.parametrize("day", ["1970-01-01", "1900-01-01"])
def test_the_first_day_of_a_clock_is_no_birthday(day, form, tmp_path):
    table = patients()
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta((365 * table.pop("age")).round(), "D")
    born = born.mask(BATCH, pd.Timestamp(day))
    table["born"] = born if form is None else born.dt.strftime(form)
    model = gceals.load(gceals.save(fit(table), tmp_path / "model.gceals"))
    assert np.array_equal(model.encoder_.typed(table)["born"].isna(), BATCH)
    assert ari(GROUP, model.predict(table)) > 0.9 and day in model.warnings_[0]
    database = Database("sqlite")
    database.load(table)
    labels = database.read(gceals.to_sql(model, "rows", "sqlite"))["cluster"]
    assert np.array_equal(labels, model.predict(table))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d"])
def test_a_stand_in_date_is_empty_in_a_spelling_that_the_fit_did_not_see(form):
    days = pd.to_timedelta(np.random.default_rng(0).integers(300, size=N) + 200 * GROUP, "D")
    seen = pd.Series(pd.Timestamp("2022-01-01") + days).mask(BATCH, pd.Timestamp("1970-01-01"))
    model, later = fit(patients().assign(seen=seen)), patients().assign(seen=seen.dt.strftime(form))
    assert np.array_equal(model.encoder_.typed(later)["seen"].isna(), BATCH)
    assert not model.encoder_.check(later).messages()
    assert not gceals.drift(model, later)["alarm"].any()


@pytest.mark.parametrize("usual, others", [(7, range(6)), (7, range(1, 6)), (8, range(2, 7))])
def test_a_true_group_past_the_scale_stays(usual, others):
    answers = np.random.default_rng(0).choice(others, (N, 4))
    answers[BATCH] = usual
    table = pd.DataFrame(answers).add_prefix("days")
    assert not TableEncoder("auto").fit(table).typed(table).isna().any(axis=None)


@pytest.mark.parametrize("are_seen", [False, True])
def test_the_zeros_of_healthy_people_stay(are_seen):
    rng, table = np.random.default_rng(0), survey()[["q0", "q1", "q2"]]
    if are_seen:
        table = survey().iloc[:, :8].assign(fever=rng.normal(38 - BATCH, 0.5))
    symptoms = survey().iloc[:, 8:].to_numpy() if are_seen else rng.integers(1, 6, (N, 4))
    table = table.join(pd.DataFrame(symptoms * ~BATCH[:, None]).add_prefix("symptom"))
    assert not TableEncoder("auto").fit(table).typed(table).isna().any(axis=None)


@pytest.mark.parametrize("level", ["Not given", "Not selected", "Select"])
def test_a_true_level_is_no_placeholder(level):
    levels = np.array([level, "oral", "injected"])[GROUP]
    model = fit(patients().assign(first=levels, second=np.roll(levels, 3)), 3)
    assert not any("taken for being empty" in note for note in model.notes_)


def test_years_that_are_written_as_dates_keep_1970():
    years = pd.to_datetime(np.random.default_rng(0).integers(1950, 2000, N).astype(str))
    assert not TableEncoder("auto").fit(patients().assign(founded=years)).warnings_


@pytest.mark.parametrize("word", ["(not set)", "Please select", "TBD", "Keine Angabe"])
def test_a_placeholder_in_several_categories_makes_no_cluster(word):
    rng, table = np.random.default_rng(0), patients()
    for name in "channel", "plan", "region":
        table[name] = np.where(BATCH, word, rng.choice(["a", "b", "c"], N))
    assert ari(GROUP, fit(table).labels_) > 0.95


def with_two_sources(table):
    picks = np.random.default_rng(0).integers(2, size=(3, N)) + 2 * BATCH
    levels = {
        "sex": ["Female", "Male", "F", "M"],
        "country": ["France", "Spain", "FR", "ES"],
        "ward": ["North", "South", "N", "S"],
    }
    return table.assign(
        **{name: np.array(levels[name])[pick] for name, pick in zip(levels, picks, strict=True)}
    )


def with_birth_years(table):
    return table.assign(age=table["age"].mask(BATCH, 2024 - table["age"]))


def with_two_laboratories(table):
    table.loc[BATCH, ["glucose", "fat"]] /= [18, 38.7]
    return table


@pytest.mark.parametrize(
    "spoil, name",
    [(with_two_sources, "sex"), (with_birth_years, "age"), (with_two_laboratories, "glucose")],
)
def test_a_batch_that_takes_clusters_is_named(spoil, name):
    cautions = list(filter(is_about_dirt, fit(spoil(patients()), 6).notes_))
    assert len(cautions) == 1 and repr(name) in cautions[0]


@pytest.mark.parametrize("seed", range(3))
def test_true_groups_that_lie_apart_get_no_caution(seed):
    table = patients(seed)
    table["glucose"] += 200 * (GROUP == 2)
    assert not any(map(is_about_dirt, fit(table).notes_))


@quick
@given(generators, st.integers(2, 5), st.integers(2, 5))
def test_the_pieces_of_two_categories_are_their_sources(rng, n_sources, n_levels):
    source = rng.integers(n_sources, size=N)
    first, second = rng.integers(n_levels, size=(2, N)) + 10.0 * source
    pieces = np.argmax(level_parts(first, second), axis=0)
    assert ari(source, pieces) == 1 and level_parts(first % 10, second % 10) == []


def test_heights_in_inches_are_named_though_pounds_vouch_for_them():
    table = patients()
    table.loc[BATCH, ["height", "weight"]] /= [2.54, 0.4536]
    (warning,) = TableEncoder("auto").fit(table).warnings_
    assert "Column 'height' may mix two units" in warning


def test_children_are_no_second_unit():
    table = patients()
    table.loc[BATCH, ["age", "weight"]] = np.random.default_rng(0).normal([8, 28], 2, (N // 4, 2))
    table.loc[~BATCH, "weight"] = np.random.default_rng(1).normal(71, 5, N - N // 4)
    assert not TableEncoder("auto").fit(table).warnings_


@pytest.mark.parametrize("fees", [(19, 49, 199), (9.99, 19.99, 99.99), (9, 29, 99)])
def test_the_fee_of_a_plan_changes_nothing(fees):
    plan = np.where(np.random.default_rng(0).random(N) < 0.5, GROUP, np.arange(N) // 3 % 3)
    table = patients().assign(plan=np.array(["basic", "plus", "top"])[plan])
    model = fit(table.assign(fee=np.array(fees)[plan]))
    assert np.array_equal(model.labels_, fit(table).labels_) and not model.warnings_


@pytest.mark.parametrize("value, n_cells", [(-1, 60), (9999999, 2)])
def test_what_spoils_the_average_of_an_outcome_gets_a_warning(value, n_cells):
    outcome = np.random.default_rng(0).integers(2 if value < 0 else 500, size=N)
    table, roles = patients().assign(outcome=outcome), {"outcome": "profile"}
    assert not TableEncoder("auto", roles=roles).fit(table).warnings_
    table.loc[: n_cells - 1, "outcome"] = value
    (warning,) = TableEncoder("auto", roles=roles).fit(table).warnings_
    assert str(value) in warning and "They count in its averages" in warning


def test_each_battery_loses_its_codes_though_one_has_a_zero():
    rng = np.random.default_rng(0)
    table = survey().join(survey(1).clip(1, 3).add_prefix("short "))
    table.loc[0, "q0"] = 0
    unsure = rng.random(table.shape) < 0.04
    table = table.mask(unsure, 8)
    assert np.array_equal(TableEncoder("auto").fit(table).typed(table).isna(), unsure)


@pytest.mark.parametrize("n_rows", [60, 120])
def test_a_seven_stays_where_other_questions_run_up_to_it(n_rows):
    chances = [0.2, 0.25, 0.2, 0.18, 0.1, 0.02, 0.05]
    table = pd.DataFrame(1 + np.random.default_rng(0).choice(7, (n_rows, 30), p=chances))
    assert not TableEncoder("auto").fit(table).warnings_


def test_the_hours_of_a_night_are_no_second_unit():
    hours = np.random.default_rng(0).choice([*range(4), *range(14, 24)], N)
    assert not TableEncoder("auto").fit(patients().assign(hour=hours)).warnings_


def test_several_rows_that_repeat_are_counted_together():
    table = pd.concat([patients(), *[patients()[:8]] * 15])
    assert any(note.startswith("18% of the rows are copies of 8") for note in fit(table).notes_)
