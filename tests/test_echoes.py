"""One fact that echoes in dummies or in follow-up questions counts once."""

import numpy as np
import pandas as pd
import pytest
from databases import Database
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals.models.screens.echoes import dummy_weight, find_dummies, shared_levels

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
N = 900
GROUP = np.arange(N) % 3


def fit(table, **settings):
    return gceals.MixedMixture(random_state=0, **settings).fit(table)


def customers(seed):
    rng = np.random.default_rng(seed)
    means = np.array([[0, 0, 4, 0], [4, 3, 0, 0], [7, 0, 2, 4]])
    table = pd.DataFrame(rng.normal(means[GROUP]), columns=["age", "pay", "visits", "years"])
    for name in "channel", "plan":
        level = np.where(rng.random(N) < 0.4, GROUP, rng.integers(3, size=N))
        table[name] = np.array(["first", "second", "third"])[level]
    return table


def with_extras(table):
    rng = np.random.default_rng(0)
    has_none = rng.random(N) < 0.3 + 0.15 * GROUP
    answers = np.where(has_none, "No internet", rng.choice(["Yes", "No"], (5, N)))
    return table.assign(**{f"extra {j}": own for j, own in enumerate(answers)})


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_dummies_give_the_clusters_of_their_categories(seed, drop_first):
    model = fit(pd.get_dummies(customers(seed), drop_first=drop_first))
    assert ari(GROUP, model.labels_) > 0.95
    assert sum("never say yes together" in note for note in model.notes_) == 2
    assert "dummies" in model.column_use_.loc["plan_third", "note"]


def test_a_weight_overrules_the_screen_for_dummies():
    model = fit(pd.get_dummies(customers(0)), n_clusters=3, column_weights={"plan_*": 1})
    weights = model.column_use_["weight"]
    assert (weights.filter(like="plan_") == 1).all() and (weights.filter(like="channel") < 1).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(3, 8), st.integers(3, 8))
def test_two_categories_come_back_from_their_dummies(seed, n_first, n_second):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(n_first, size=2000), rng.integers(n_second, size=2000)
    flags = np.c_[np.eye(n_first, dtype=bool)[first], np.eye(n_second, dtype=bool)[second]]
    found = sorted(map(sorted, find_dummies(flags, list(map(str, range(flags.shape[1]))))))
    assert found == [list(range(n_first)), list(range(n_first, n_first + n_second))]
    each = sum(entropy([share, 1 - share]) for share in flags[:, :n_first].mean(axis=0))
    assert dummy_weight(flags[:, :n_first]) * each == pytest.approx(entropy(np.bincount(first)))


def test_two_flags_that_merely_exclude_each_other_are_no_dummies():
    flags = np.c_[GROUP == 0, GROUP == 1]
    assert find_dummies(flags, ["democrat", "voted for"]) == []
    assert find_dummies(flags, ["plan_plus", "plan_top"]) == [[0, 1]]


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_follow_up_questions_split_no_group(n_clusters):
    table = with_extras(customers(0))
    model = fit(table, n_clusters=n_clusters)
    assert ari(GROUP, model.labels_) > 0.95
    assert any("have 'No internet' in the same rows" in note for note in model.notes_)
    assert np.array_equal(fit(table.iloc[:, ::-1], n_clusters=n_clusters).labels_, model.labels_)


def test_a_shared_level_is_still_described():
    table = customers(0)
    for j in range(3):
        answers = np.where(np.arange(N) // 3 % (j + 2) == 0, "Yes", "No")
        table[f"extra {j}"] = np.where(GROUP == 0, "No internet", answers)
    model = fit(table, n_clusters=3)
    assert ari(GROUP, model.labels_) > 0.95
    assert "Empty cells" not in str(gceals.describe(model, table))


def test_a_saved_network_and_its_query_follow_the_echoes(tmp_path):
    table = with_extras(pd.get_dummies(customers(0), dtype=int))
    model = gceals.GCEALS(3, verbose=False, random_state=0).fit(table)
    model, database = gceals.load(gceals.save(model, tmp_path / "m.gceals")), Database("sqlite")
    database.load(table)
    labels = database.read(gceals.to_sql(model, "rows", "sqlite"))["cluster"]
    assert np.array_equal(labels, model.labels_) and ari(GROUP, labels) > 0.95


def test_the_weights_that_a_caution_advises_cure_shared_zeros():
    rng, table = np.random.default_rng(0), customers(0)
    amounts = rng.lognormal(size=(N, 3)) * (rng.random(N) < 0.2 + 0.1 * GROUP)[:, None]
    table = table.join(pd.DataFrame(amounts).add_prefix("returns "))
    assert any("give each the weight 0.33" in note for note in fit(table).notes_)
    assert ari(GROUP, fit(table, column_weights={"returns*": 0.33}).labels_) > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_students_are_a_group_and_no_echo(seed):
    rng, table = np.random.default_rng(seed), customers(seed)
    for name, word in {"job": "student", "home": "hall", "income": "grant"}.items():
        table[name] = np.where(GROUP == 0, word, rng.choice([f"{name} a", f"{name} b"], N))
    assert not any("in the same rows" in note for note in fit(table, n_clusters=3).notes_)


def test_columns_that_agree_in_all_their_levels_are_no_follow_ups():
    rng = np.random.default_rng(0)
    said = np.where(rng.random((3, N)) < 0.035, rng.integers(3, size=(3, N)), GROUP)
    assert shared_levels(dict(enumerate(said)), {j: list("abc") for j in range(3)}) == []


@pytest.mark.parametrize("seed", range(3))
def test_the_parent_question_carries_the_shared_level(seed):
    table = with_extras(customers(seed))
    kinds = np.random.default_rng(seed).choice(["DSL", "Fibre"], N)
    model = fit(table.assign(internet=np.where(table["extra 0"] == "No internet", "No", kinds)))
    assert any("counts once, in 'internet'" in note for note in model.notes_)
