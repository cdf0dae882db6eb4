"""Each shortcut of the paper's sweep computes what the plain route does."""

import platform
import shutil

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine, make_blobs
from sklearn.preprocessing import scale
from torch.testing import assert_close

from gceals.baselines.dec import SelfTraining
from gceals.baselines.dkm import SoftKMeans, annealing
from gceals.experiments.papers import gceals_paper, native
from gceals.experiments.papers.compiled import compiled
from gceals.experiments.papers.fresh import fresh_labels
from gceals.experiments.papers.protocols import Folds, TrainingRows
from gceals.models.deep.literal import paper_target
from gceals.models.deep.networks import ConvAutoencoder, DenseAutoencoder, Rows
from gceals.models.deep.objective import GaussianEmbedding
from gceals.models.deep.trainer import Objective, Phase, train
from gceals.theory.metrics import ari

X = scale(load_wine().data)
PARTS, GAMMAS = [slice(None), slice(20, 151)], [0.1, 1.0]
ROWS = Rows.stack([X[part] for part in PARTS], [np.ones(178), 1.0 + np.arange(131) % 3])
P = [paper_target(X, "kmeans", 3)[part] for part in PARTS]
LINEAR = DenseAutoencoder(13, 5)
LOSSES = {
    "autoencoder": Objective,
    "gmm": lambda: GaussianEmbedding(3, P, GAMMAS),
    "kmeans": lambda: GaussianEmbedding(3, P, GAMMAS, "kmeans"),
    "student": lambda: GaussianEmbedding(3, P, GAMMAS, kernel="student"),
    "euclidean, sharpened": lambda: GaussianEmbedding(3, None, GAMMAS, kernel="dec"),
    "dec": lambda: SelfTraining(3, n_init=1),
    "idec": lambda: SelfTraining(3, GAMMAS, n_init=1),
}
DEEPER = [DenseAutoencoder(13, 5, (32, 16)), *(ConvAutoencoder(13, 5, c) for c in [(4,), (4, 8)])]
CASES = [(name, LINEAR) for name in LOSSES] + [("gmm", net) for net in DEEPER]


def two_gradients(objective, network):
    """Differentiate twice, so that the second gradient depends on the clusterer's step."""
    weights = network.initial_weights(np.random.default_rng(0), (2, 2))
    state = {name: torch.from_numpy(value) for name, value in weights.items()}
    objective.start(state, ROWS, network.encode_all(state, ROWS.table), seed=0)
    names = [name for name in state if name.startswith(objective.trained)]
    for name in names:
        state[name].requires_grad_()
    objective.differentiate(network, state, ROWS, 0, names)
    terms, gradients = objective.differentiate(network, state, ROWS, 1, names)
    return terms["loss"], torch.cat([gradient.flatten(2) for gradient in gradients], 2)


def check_compiled_gradient(loss, network):
    plain, other = LOSSES[loss](), LOSSES[loss]()
    fast = compiled(other, network, ROWS)
    assert fast is not other
    (value, gradient), (expected, slope) = (two_gradients(o, network) for o in (fast, plain))
    assert_close(value, expected, rtol=1e-3, atol=1e-5)
    assert ((gradient - slope).norm(dim=2) < 3e-3 * slope.norm(dim=2)).all()


@pytest.mark.parametrize(("loss", "network"), CASES)
def test_the_compiled_gradient_is_autograds(loss, network):
    if native.library(5) is None:
        pytest.skip("no C++ compiler")
    check_compiled_gradient(loss, network)


@pytest.fixture
def fresh_build():
    """Compile anew with the test's own CXX, and hide that build from other tests."""
    native.library.cache_clear()
    yield
    native.library.cache_clear()


def test_narrow_registers_get_narrow_vectors_and_the_same_gradient(fresh_build, monkeypatch):
    if platform.machine() != "x86_64" or shutil.which("g++") is None:
        pytest.skip("needs g++ on x86")
    monkeypatch.setenv("CXX", "g++ -mno-avx")
    assert native.library(5).lanes() == 4
    for loss, network in CASES:
        check_compiled_gradient(loss, network)


def test_without_a_compiler_the_sweep_stays_on_torch(fresh_build, monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    objective = LOSSES["gmm"]()
    with pytest.warns(UserWarning, match="runs on torch"):
        assert compiled(objective, DenseAutoencoder(13, 7), ROWS) is objective


def test_a_loss_that_the_compiled_code_lacks_stays_on_torch():
    objective = GaussianEmbedding(3, P, clusterer="target", kernel="posterior")
    assert compiled(objective, LINEAR, ROWS) is objective


@pytest.mark.parametrize("clusterer", ["gmm", "kmeans"])
def test_fresh_fits_find_blobs_and_ignore_padding(clusterer):
    points, groups = make_blobs(200, 5, centers=4, cluster_std=0.3, random_state=0)
    rows = Rows.stack([points + 100, points[:120] + 100])  # the padding, at 0, is far from all
    labels = fresh_labels(rows.X, rows.weight, clusterer, 4, seed=0).numpy()
    assert ari(groups, labels[0, 0]) == ari(groups[:120], labels[1, 0, :120]) == 1


def test_the_labels_choose_on_fresh_fits_at_the_thinned_epochs():
    folds = Folds.split(*load_wine(return_X_y=True), n_folds=2, seed=0)
    sweep = gceals_paper.Sweep((1.0,), 1.0, 30, 0.01, 5, latent_dim=5, choose_every=10)
    rows = TrainingRows.of(folds)
    monitor = sweep.chooser(rows, "kmeans", seed=0)
    fit = sweep.train(rows, Objective(), monitor, seed=0)  # it has no clusters of its own
    assert len(monitor.accuracies) == 3 and monitor.best.min() > 0.7
    assert fit.kept["epoch"].tolist() == (10 + 10 * np.argmax(monitor.accuracies, 0)).tolist()


def test_a_grid_of_epochs_that_misses_the_checks_is_refused():
    with pytest.raises(ValueError, match="choose_every"):
        gceals_paper.Sweep((1.0,), 1.0, 100, 0.01, 20, latent_dim=5, choose_every=50)


def test_merging_a_batchs_copies_leaves_dkms_loss_alone():
    rows = Rows.stack([X[np.arange(120) % 9], X[np.arange(100) % 30]])
    weights = LINEAR.initial_weights(np.random.default_rng(0))
    merged, plain = (
        train(LINEAR, weights, rows, [Phase(kind(3, 1.0, annealing(40)), 5)], batch_size=50)
        for kind in (gceals_paper._MergedBatches, SoftKMeans)
    )
    assert_close(merged.terms[0]["loss"], plain.terms[0]["loss"])
