"""What is particular to GCEALS: its targets, its choice of K and its embedding."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from gceals import GCEALS, MixedMixture
from gceals.data.columns import ClusteringWarning

X, GROUP = make_blobs(150, 4, centers=3, random_state=2)


def encoder_weights(model):
    return model.trained_.arrays["encoder.0.weight"]


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "gmm"},
        {"target": "kmeans"},
        {"target": GaussianMixture()},
        {"target": AgglomerativeClustering()},
        {"architecture": "conv"},
        {"hidden_layer_sizes": (), "init": "random", "latent_dim": 5},
        {"hidden_layer_sizes": (16, 8), "batch_size": 64},
    ],
    ids=str,
)
def test_every_form_recovers_planted_groups(settings):
    model = GCEALS(3, random_state=0, **settings).fit(X)
    assert adjusted_rand_score(GROUP, model.labels_) > 0.9


@pytest.mark.parametrize("target", ["auto", "gmm", "kmeans"])
def test_the_kl_term_reaches_the_encoder(target):
    noise = np.random.default_rng(0).normal(size=(100, 4))
    common = {"target": target, "max_epochs": 5, "random_state": 0}
    off, again, on = (GCEALS(3, gamma=gamma, **common).fit(noise) for gamma in (0, 0, 10))
    assert np.array_equal(encoder_weights(off), encoder_weights(again))
    assert np.abs(encoder_weights(on) - encoder_weights(off)).max() > 1e-3


def test_labels_come_from_the_codes_and_not_from_the_target():
    class Alternating:
        def fit_predict(self, X):
            return np.arange(len(X)) % 2

    twice = np.repeat(X, 2, axis=0)
    twice[-1] += 1
    labels = GCEALS(2, target=Alternating(), max_epochs=5, random_state=0).fit_predict(twice)
    assert np.array_equal(labels[:-2:2], labels[1:-2:2])


def test_a_density_target_gives_its_own_count_and_learns_to_predict():
    moons, side = make_moons(400, noise=0.05, random_state=0)
    target = DBSCAN(0.3)
    model = GCEALS(target=target, random_state=0).fit(moons[:300])
    assert model.n_clusters_ == 2 and not hasattr(target, "labels_")
    assert adjusted_rand_score(side[300:], model.predict(moons[300:])) > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "ward"}, "target must be"),
        ({"target": KMeans}, "target must be"),
        ({"target": DBSCAN(1e-6)}, "found 0 cluster"),
        ({"target": DBSCAN(0.8), "n_clusters": 2}, "found 3 cluster"),
        ({"architecture": "lstm"}, "architecture must be"),
        ({"max_clusters": 1}, "max_clusters must be"),
        ({"max_samples": 0.5}, "max_samples must be"),
        ({"gamma": -1}, "gamma must be"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GCEALS(**settings).fit(X)


@pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])
def test_the_evidence_for_k_is_kept_and_its_limit_is_reported(estimator):
    many = make_blobs(200, 6, centers=6, random_state=0)[0]
    with pytest.warns(ClusteringWarning, match="no more were tried"):
        model = estimator(max_clusters=4, random_state=0).fit(many)
    evidence = model.k_evidence_.set_index("n_clusters")["score"]
    assert evidence.index.tolist() == [2, 3, 4] and evidence.idxmax() == model.n_clusters_ == 4


def test_a_mostly_zero_column_still_gives_every_cluster_asked_for():
    spend = np.r_[np.zeros(120), np.repeat([10, 20, 30, 40, 50], 12) + np.tile([0, 0.1], 30)]
    assert GCEALS(6, random_state=0).fit(spend[:, None]).n_clusters_ == 6


def test_kmeans_on_the_embedding_finds_the_same_clusters():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=400)
    along, across = rng.normal(size=400), 0.12 * rng.normal(size=400) + 0.9 * side
    cigars = np.c_[along + across, along - across]
    model = GCEALS(2, random_state=0).fit(cigars)
    found = KMeans(2, n_init=3, random_state=0).fit_predict(model.transform(cigars))
    assert adjusted_rand_score(side, model.labels_) > 0.95
    assert adjusted_rand_score(model.labels_, found) > 0.95
