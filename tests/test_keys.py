"""In a joined table, the columns that a key fixes count as facts, unless they are noise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import gceals
from gceals import GCEALS, MixedMixture
from gceals.experiments.benchmarks import planted
from gceals.models.screens.dependence import Family, find_noise
from gceals.models.screens.keys import find_overlaps

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
FACTS = ["area", "staff", "rent", "format"]


def sales(key, n_shops=60):
    """Sales joined to their shops, and each shop's kind. `key` is a name, a number or absent."""
    rng = np.random.default_rng(0)
    kind = np.arange(n_shops) % 3
    shops = pd.DataFrame(
        {
            "area": rng.normal(200 + 150 * kind, 15).round(1),
            "staff": rng.normal(30 + 24 * (kind == 1), 3).round(),
            "rent": rng.normal(90 - 30 * (kind == 0), 4).round(),
            "format": np.where(rng.random(n_shops) < 0.1 + 0.4 * kind, "mall", "street"),
        }
    )
    if key == "name":
        shops["shop"] = [f"shop {i}" for i in rng.permutation(n_shops)]
    if key == "number":
        shops["shop"] = rng.permutation(n_shops)
    rows = rng.integers(n_shops, size=20 * n_shops)
    X = shops.iloc[rows].reset_index(drop=True)
    return X.assign(total=rng.lognormal(size=len(X))), kind[rows]


def fit(X, **settings):
    return MixedMixture(3, random_state=0, **settings).fit(X)


@pytest.mark.parametrize("key", ["name", "number", None])
@pytest.mark.parametrize("n_shops", [45, 150])
def test_the_groups_of_a_joined_table_are_found(key, n_shops):
    X, y = sales(key, n_shops)
    model = fit(X)
    assert ari(y, model.labels_) > 0.95
    assert (model.column_use_["weight"][FACTS] == 1).all()


def test_a_named_key_gives_way_and_a_saved_model_says_so(tmp_path):
    X, _ = sales("name")
    gceals.save(GCEALS(3, verbose=False, random_state=0).fit(X), tmp_path / "model.gceals")
    model = gceals.load(tmp_path / "model.gceals")
    assert model.column_use_["weight"]["shop"] == 0
    assert model.column_use_["note"]["shop"].startswith("stands for 'area'")
    assert any("'shop' comes with its own 'area'" in note for note in model.notes_)
    assert (model.predict(X.assign(shop="a new shop")) == model.predict(X)).all()


def test_a_weighted_key_stays():
    X, _ = sales("name")
    assert fit(X, column_weights={"shop": 1}).column_use_["weight"]["shop"] == 1


def test_a_price_is_no_copy_of_its_product():
    X, _ = sales("name")
    weights = fit(X[["shop", "rent", "total"]]).column_use_["weight"]
    assert weights["rent"] == 1 and weights["shop"] == 0


def test_a_lone_category_is_no_copy_of_a_number_that_happens_to_tell_the_shops_apart():
    X, _ = sales(None)
    assert fit(X[["area", "format", "total"]]).column_use_["note"]["format"] == ""


def test_a_numbered_key_that_stays_beside_its_facts_is_pointed_out():
    X, y = sales("number")
    X["shop"] += 20 * y  # numbered in blocks, so it passes the screen for noise
    X["shop"] = X["shop"] * 1000 + X.groupby("area").ngroup()
    assert any(
        "If 'shop' is only an identifier" in note for note in fit(X.drop(columns="area")).notes_
    )


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("n_shops", [24, 80])
def test_a_join_that_has_nothing_to_do_with_the_groups_is_left_out(named, n_shops):
    X, y = planted.blobs(7, gap=5)
    rng = np.random.default_rng(0)
    shop = rng.integers(n_shops, size=len(X))
    joined = X.assign(
        shop=[f"shop {i}" for i in shop] if named else shop,
        region=rng.choice(list("nesw"), n_shops)[shop],
        size=rng.normal(size=n_shops)[shop],
    )
    model = fit(joined)
    assert (model.column_use_["weight"][["shop", "region", "size"]] == 0).all()
    assert ari(y, model.labels_) > 0.9


quick = settings(max_examples=30, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)


@quick
@given(generators, st.integers(6, 25))
def test_a_chain_of_categories_is_one_fact(rng, n_counties):
    branch = rng.integers(4 * n_counties, size=1500)
    cells = np.c_[branch, branch // 2, branch // 4, branch // 12].astype(float)
    found = find_overlaps(cells, 0, np.zeros(4, bool))
    assert found.copies == {1: 0, 2: 0, 3: 0} and not found.keys


@quick
@given(generators, st.integers(30, 90))
def test_a_band_stays_a_copy_of_its_number_among_the_facts_of_a_key(rng, n_keys):
    age, height = rng.normal(size=(2, n_keys))
    keyed = np.c_[height, age, np.arange(n_keys), age > 0][rng.integers(n_keys, size=1500)]
    found = find_overlaps(np.c_[rng.normal(size=1500), keyed], 3, np.zeros(5, bool))
    assert found.keys == {1: [2]} and found.copies == {3: 1, 4: 2}


def test_the_screen_for_noise_keeps_its_level_among_the_columns_of_a_key():
    kept, unaware = [], []
    for rng in map(np.random.default_rng, range(40)):
        key = rng.choice(50, 1000, p=rng.dirichlet(np.full(50, 2)))
        cells = rng.normal(size=(50, 4))[key]
        kept.append(~find_noise(cells, 4, [Family(np.arange(4), key.astype(float))]))
        unaware.append(~find_noise(cells, 4))
    assert np.mean(kept) < 0.1 and np.mean(unaware) > 0.9


def test_two_counts_that_are_mostly_zero_together_are_no_join():
    rng = np.random.default_rng(0)
    first = np.where(rng.random(2000) < 0.9, 0, rng.integers(1, 40, 2000))
    cells = np.c_[first, np.r_[0, rng.integers(1, 20, 39)][first]].astype(float)
    found = find_overlaps(cells, 2, np.zeros(2, bool))
    assert found.copies == {1: 0} and not found.keys


def test_a_flag_for_the_zeros_of_a_number_stays_its_copy():
    rng = np.random.default_rng(0)
    length = np.where(rng.random(1000) < 0.4, 0, rng.integers(1, 30, 1000))
    is_coil = (length == 0) ^ (np.arange(1000) % 250 == 249)  # with a few slips
    found = find_overlaps(np.c_[length, is_coil].astype(float), 1, np.zeros(2, bool))
    assert found.copies == {1: 0} and not found.keys
