"""A range of counts, a least share, and weights for columns and rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.pipeline import make_pipeline

import gceals
from gceals import GCEALS, MixedMixture
from gceals.experiments.benchmarks import planted

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
both = pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])


@both
def test_the_range_and_the_floor_hold_and_are_saved(estimator, tmp_path):
    X, _ = planted.unequal(0, sizes=(360, 30, 10))
    model = estimator((3, 4), min_share=0.1, column_weights={"x1": 2}, random_state=0).fit(X)
    assert 3 <= model.n_clusters_ <= 4 and np.bincount(model.labels_).min() >= 40
    assert set(model.k_evidence_) >= {"n_clusters", "sizes", "score", "stability", "split"}
    gceals.save(model, tmp_path / "m.gceals")
    loaded = gceals.load(tmp_path / "m.gceals")
    assert loaded.get_params() == model.get_params()
    assert (model.predict(X) == model.labels_).all() and (loaded.predict(X) == model.labels_).all()


@both
def test_a_cluster_just_under_the_floor_is_kept_and_padded(estimator):
    X, y = planted.unequal(0, sizes=(255, 200, 45))
    labels = estimator(3, min_share=0.1, random_state=0).fit(X).labels_
    assert (labels[y == 2] == 2).all() and 50 <= (labels == 2).sum() <= 55


@both
@pytest.mark.parametrize("levels", [False, True])
def test_a_weight_picks_either_of_two_groupings(estimator, levels):
    rng = np.random.default_rng(0)
    groupings = {name: rng.integers(2, size=400) for name in "ab"}
    X = pd.DataFrame(
        {
            f"{name}{j}": 4 * y + rng.normal(size=400)
            for name, y in groupings.items()
            for j in range(3)
        }
    )
    if levels:
        X[["b0", "b1", "b2"]] = np.where(X[["b0", "b1", "b2"]] > 1.5, "high", "low")
    for name, y in groupings.items():
        model = estimator(2, column_weights={f"{name}*": 3}, random_state=0).fit(X)
        assert ari(y, model.labels_) > 0.9


def test_a_weight_overrules_the_screens_and_zero_leaves_a_column_out():
    X, _ = planted.irrelevant_binary(0)
    assert MixedMixture(2, random_state=0).fit(X).column_use_.loc["flag", "weight"] == 0
    model = MixedMixture(2, column_weights={"flag": 5}, random_state=0).fit(X)
    assert ari(X["flag"], model.labels_) == 1
    without = MixedMixture(3, random_state=0).fit(X.drop(columns="x0"))
    model = MixedMixture(3, column_weights={"x0": 0}, random_state=0).fit(X)
    assert (model.labels_ == without.labels_).all()


@both
def test_rows_of_negligible_weight_win_no_cluster(estimator):
    X, y = planted.blobs(0, n=600, k=3)
    X.loc[y == 2] *= 4
    weights = np.where(y == 2, 1e-4, 1)
    labels = estimator(2, random_state=0).fit(X, sample_weight=weights).labels_
    assert ari(y[y < 2], labels[y < 2]) > 0.95


@both
def test_whole_weights_act_as_repeated_rows(estimator):
    """With a mean weight of 1 the repeated table is as long, so the priors count the same."""
    rng = np.random.default_rng(0)
    side = np.repeat([0, 1], [240, 160])
    X = pd.DataFrame(rng.normal(2 * side[:, None], size=(400, 3))).add_prefix("x")
    weights = np.r_[np.resize([0, 2, 2], 240), np.resize([0, 1], 160)]

    repeated = estimator(2, random_state=0).fit(X.loc[X.index.repeat(weights)])
    weighted = estimator(2, random_state=0).fit(X, sample_weight=weights)
    plain = estimator(2, random_state=0).fit(X)
    scaled = [model.encoder_.encode(X).numeric for model in (weighted, repeated)]
    np.testing.assert_allclose(*scaled, atol=1e-4)
    off = [abs(m.predict_proba(X) - repeated.predict_proba(X)).mean() for m in (weighted, plain)]
    assert off[0] < 0.01 and off[0] < off[1] / 2  # EM stops near the top, from different starts


def test_the_floor_is_a_share_of_the_weight():
    X, y = planted.blobs(0, n=600, k=3)
    weights = np.where(y == 2, 0.2, 1)
    labels = MixedMixture(3, min_share=0.12, random_state=0).fit(X, sample_weight=weights).labels_
    assert np.bincount(labels, weights).min() >= 0.12 * weights.sum()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (GCEALS(6, min_share=0.2), "6 clusters cannot each hold.*Lower min_share"),
        (GCEALS(min_share=5), "such as 0.05"),
        (GCEALS((6, 4)), "does not fall"),
        (GCEALS(column_weights={"x0": -1}), "cannot be negative"),
        (GCEALS(column_weights={"y0": 2}), "nearest is 'x0'"),
        (GCEALS(column_weights={"*": 0}), "every column"),
        (GCEALS(column_weights={"x0": 2}, ignore="x0"), "takes no part"),
        (GCEALS(gaps="fill"), "gaps must be one of"),
        (gceals.WKM((2, 4)), "cannot choose.*GCEALS"),
    ],
)
def test_an_impossible_request_names_its_cause(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(planted.blobs(n=60)[0])


def test_a_mistyped_pattern_names_a_column_that_starts_like_it():
    X = planted.blobs(n=60)[0].rename(columns={"x0": "Teenhome", "x1": "MntMeatProducts"})
    with pytest.raises(ValueError, match="nearest is 'MntMeatProducts'"):
        GCEALS(column_weights={"Mtn*": 3}).fit(X)


def test_steering_composes_with_scikit_learn():
    X, _ = planted.blobs(n=120)
    pipeline = clone(make_pipeline(MixedMixture((2, 4), column_weights={"x*": 2}, random_state=0)))
    pipeline.set_params(mixedmixture__min_share=0.4).fit(
        X, mixedmixture__sample_weight=np.ones(120)
    )
    assert np.bincount(pipeline.predict(X)).min() >= 48


@both
def test_weights_that_are_all_light_act_as_ratios(estimator):
    X, y = planted.blobs(0, n=150, k=3)
    model = estimator(3, column_weights={"*": 0.02}, random_state=0).fit(X)
    assert ari(y, model.labels_) > 0.9


def test_weight_on_one_row_is_fitted_or_refused_in_words():
    X, first = planted.blobs(0, n=60)[0], np.eye(60)[0]
    assert MixedMixture(1).fit(X, sample_weight=first + 1e-12).n_clusters_ == 1
    with pytest.raises(ValueError, match="Only 1 of the rows have a weight"):
        MixedMixture(1).fit(X, sample_weight=first)


def test_a_target_that_cannot_weigh_rows_says_so():
    X, y = planted.blobs(0, n=60)
    model = GCEALS(2, target="kmeans", max_epochs=1, random_state=0).fit(X, sample_weight=y + 1)
    assert any("counts every row the same" in warning for warning in model.warnings_)
