"""The batched trainer: runs are independent, equal the literal loop, and stay on their device."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gceals import DEC, DKM, IDEC, AutoencoderClustering, JournalGCEALS
from gceals.baselines.dec import SelfTraining
from gceals.baselines.dkm import SoftKMeans, annealing
from gceals.models.deep.discriminant import head_start
from gceals.models.deep.latent import fit_gaussians, squared_distances
from gceals.models.deep.literal import linear_autoencoder, literal_loss, paper_target
from gceals.models.deep.networks import ConvAutoencoder, DenseAutoencoder, Rows
from gceals.models.deep.objective import GaussianEmbedding
from gceals.models.deep.trainer import Objective, Phase, _Adam, _Loop, train
from gceals.theory import gaussians

X = scale(load_wine().data).astype(np.float32)
P = paper_target(X, "kmeans", 3)
LINEAR = DenseAutoencoder(13, 3)
NETWORKS = [LINEAR, DenseAutoencoder(13, 3, (8, 6)), ConvAutoencoder(13, 3, (4, 8, 16))]

# Each makes an objective from the targets and the values of gamma.
OBJECTIVES = {
    "autoencoder": lambda p, gamma: Objective(),
    "gmm": lambda p, gamma: GaussianEmbedding(3, p, gamma),
    "kmeans": lambda p, gamma: GaussianEmbedding(3, p, gamma, "kmeans"),
    "target": lambda p, gamma: GaussianEmbedding(
        3, p, gamma, "target", "posterior", through_moments=True, shrinkage=0.3
    ),
    "sharpened": lambda p, gamma: GaussianEmbedding(3, None, gamma, kernel="student"),
    "dec": lambda p, gamma: SelfTraining(3, n_init=1),
    "idec": lambda p, gamma: SelfTraining(3, gamma, n_init=1),
    "dkm": lambda p, gamma: SoftKMeans(3, gamma, annealing(40)),
}
each_objective = pytest.mark.parametrize("make", OBJECTIVES.values(), ids=OBJECTIVES)


def weights_of(network, seed=0):
    return network.initial_weights(np.random.default_rng(seed))


def run(objective, rows, network=LINEAR, epochs=8, **options):
    phase = Phase(objective, epochs, learning_rate=1e-3, check_every=4)
    return train(network, weights_of(network), rows, [phase], **options)


def started(objective, rows, network=LINEAR):
    state = {k: torch.tensor(w[None, None]) for k, w in weights_of(network).items()}
    objective.start(state, rows, network.encode_all(state, rows.table), seed=0)
    return {name: value.clone().requires_grad_() for name, value in state.items()}


def assert_same_run(fit, table, index, alone):
    for name, value in alone.last.items():
        assert_close(fit.last[name][table, index], value[0, 0], rtol=1e-2, atol=1e-3, msg=name)
    assert np.allclose(fit.history(table, index), alone.history(), rtol=1e-3, atol=1e-4)


@each_objective
def test_each_run_of_a_batch_equals_that_run_alone(make):
    parts, gammas = [slice(None), slice(30, 150)], [0.1, 1.0]
    rows = Rows.stack([X[part] for part in parts])
    fit = run(make([P[part] for part in parts], gammas), rows, n_runs=2)
    for table, index in np.ndindex(2, 2):
        part = parts[table]
        alone = run(make([P[part]], gammas[index]), Rows.stack([X[part]]))
        assert_same_run(fit, table, index, alone)


@pytest.mark.parametrize("batch_size", [None, 64])
@pytest.mark.parametrize("network", NETWORKS, ids=["linear", "deep", "convolutional"])
def test_runs_are_independent_in_every_network_and_on_minibatches(network, batch_size):
    make, options = OBJECTIVES["target"], {"network": network, "batch_size": batch_size}
    fit = run(make([P], [0.0, 1.0]), Rows.stack([X]), epochs=2, n_runs=2, **options)
    alone = run(make([P], 1.0), Rows.stack([X]), epochs=2, **options)
    assert np.allclose(fit.history(0, 1), alone.history(), rtol=1e-3)
    assert not np.allclose(fit.history(0, 0), alone.history(), rtol=1e-3)


@pytest.mark.parametrize("batch_size", [None, 1, 40])
def test_rows_of_weight_zero_do_not_count(batch_size):
    counts = np.arange(100) % 3 + 1.0
    padded = Rows.stack([X], [np.r_[counts, np.zeros(78)]])
    fits = [
        run(Objective(), rows, epochs=2, batch_size=batch_size)
        for rows in (padded, Rows.stack([X[:100]], [counts]))
    ]
    assert_close(fits[0].kept, fits[1].kept, atol=1e-5, rtol=1e-3)


def test_a_head_start_from_weighted_rows_equals_that_from_their_copies():
    counts, network = np.arange(len(X)) % 4, DenseAutoencoder(13, 2, (8,), 0.1)
    weighted = head_start(network, X, P * counts[:, None], np.random.default_rng(0))
    copies = (np.repeat(values, counts, axis=0) for values in (X, P))
    repeated = head_start(network, *copies, np.random.default_rng(0))
    name = "encoder.0.weight"
    np.testing.assert_allclose(abs(weighted[name]), abs(repeated[name]), atol=0.03)


def test_a_weighted_row_equals_its_copies():
    counts, make = np.arange(len(X)) % 3 + 1, OBJECTIVES["target"]
    copies = run(make([P.repeat(counts, 0)], 1.0), Rows.stack([X.repeat(counts, 0)]))
    assert_same_run(run(make([P], 1.0), Rows.stack([X], [counts])), 0, 0, copies)


@pytest.mark.parametrize("clusterer", ["gmm", "kmeans"])
def test_loss_and_gradient_equal_the_literal_loops(clusterer):
    rows, objective = Rows.stack([X]), GaussianEmbedding(3, [P], 0.7, clusterer)
    state = started(objective, rows)
    membership = objective.membership[0, 0].T.clone()
    ours = objective.terms(LINEAR, state, rows, 0)["loss"].sum()
    model = linear_autoencoder(weights_of(LINEAR))
    theirs = literal_loss(model, torch.tensor(X), torch.tensor(P).float(), 0.7, membership)
    assert_close(ours, theirs, rtol=1e-3, atol=0)
    ours.backward(), theirs.backward()
    for name, parameter in zip(weights_of(LINEAR), model.parameters(), strict=True):
        error = (state[name].grad.view_as(parameter) - parameter.grad).norm()
        assert error < 2e-3 * parameter.grad.norm(), name


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4), st.sampled_from([1e-3, 1, 1e3]))
def test_batched_gaussians_equal_the_theorys_at_any_scale(seed, width, n_clusters, unit):
    rng = np.random.default_rng(seed)
    codes = unit * (rng.normal(size=(40, width)) + 5)
    shares = torch.tensor(rng.dirichlet(np.ones(n_clusters), size=40))
    rows = Rows.stack([codes])
    clusters = fit_gaussians(rows.X, shares.T.float()[None, None], rows.weight, ridge=0)
    _, means, covariances = gaussians.cluster_moments(torch.tensor(codes), shares)
    factors = gaussians.whitening_factors(covariances)
    expected = gaussians.squared_mahalanobis(torch.tensor(codes), means, factors)
    assert_close(
        squared_distances(clusters, rows.X)[0, 0].T, expected.float(), rtol=1e-2, atol=1e-3
    )


@pytest.mark.parametrize("sizes", [(178, 0, 0), (176, 1, 1)])
def test_empty_and_single_row_clusters_give_finite_distances(sizes):
    rows, membership = (
        Rows.stack([X[:, :4]]),
        torch.eye(3).repeat_interleave(torch.tensor(sizes), 1),
    )
    clusters = fit_gaussians(rows.X, membership[None, None], rows.weight)
    assert squared_distances(clusters, rows.X).isfinite().all()


@pytest.mark.parametrize(
    ("name", "term", "moves"),
    [
        *[(name, "kl", {"encoder"}) for name in ("gmm", "kmeans", "target", "sharpened")],
        *[(name, "reconstruction", {"encoder", "decoder"}) for name in ("gmm", "idec", "dkm")],
        ("autoencoder", "loss", {"encoder", "decoder"}),
        ("dec", "loss", {"encoder", "centres"}),
        ("idec", "kl", {"encoder", "centres"}),
        ("dkm", "kmeans", {"encoder", "centres"}),
    ],
)
def test_each_term_moves_the_weights_that_it_should(name, term, moves):
    rows, objective = Rows.stack([X]), OBJECTIVES[name]([P], 1.0)
    state = started(objective, rows)
    objective.terms(LINEAR, state, rows, 0)[term].sum().backward()
    moved = [key for key, w in state.items() if w.grad is not None and w.grad.abs().max() > 1e-5]
    assert {key.partition(".")[0] for key in moved} == moves
    assert all(key.startswith(objective.trained) for key in moved)


@pytest.mark.parametrize("name", ["gmm", "kmeans", "target", "idec", "dkm"])
def test_gamma_zero_is_a_plain_autoencoder_and_any_other_is_not(name):
    rows = Rows.stack([X])
    plain = run(Objective(), rows).run().encode(X)
    fit = run(OBJECTIVES[name]([P], [0.0, 10.0]), rows, n_runs=2)
    assert np.allclose(fit.run(run=0).encode(X), plain, atol=1e-4)
    assert not np.allclose(fit.run(run=1).encode(X), plain, atol=1e-2)


def test_dec_leaves_the_decoder_alone():
    fit = run(SelfTraining(3, n_init=1), Rows.stack([X]))
    for name, start in weights_of(LINEAR).items():
        assert np.array_equal(fit.last[name][0, 0].detach(), start) == name.startswith("decoder")


@pytest.mark.parametrize("batch_size", [None, 64])
@each_objective
def test_no_tensor_is_made_on_the_default_device(make, batch_size):
    """With `meta` as the default, a tensor made without a device has no values to compute with."""
    rows = Rows.stack([X])
    expected = run(make([P], 1.0), rows, epochs=2, batch_size=batch_size)
    with torch.device("meta"):
        fit = run(make([P], 1.0), Rows.stack([X]), epochs=2, batch_size=batch_size)
    assert_close(fit.last, expected.last)


class Watch(TorchDispatchMode):
    """Counts the operations that would make a processor and a GPU wait for each other."""

    waits = ("_local_scalar_dense", "nonzero", "_linalg_check_errors", "lift_fresh", "equal")

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.counts[op.overloadpacket.__name__] += 1
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize("batch_size", [None, 64])
@each_objective
def test_waiting_does_not_grow_with_the_epochs_between_checks(make, batch_size):
    waits = []
    for epochs in 1, 4:
        with Watch() as watch:
            run(make([P], 1.0), Rows.stack([X]), epochs=epochs, batch_size=batch_size)
        waits.append([watch.counts[name] for name in Watch.waits])
    assert waits[0] == waits[1] and sum(waits[0]) > 0


class NoValues(TorchDispatchMode):
    """Refuses to hand out values, as a stand-in for a device whose memory is elsewhere."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves([args, kwargs]) if isinstance(leaf, torch.Tensor)]
        assert all(tensor.is_meta or tensor.dim() == 0 for tensor in tensors), op
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize("n_batches", [0, 2])
@each_objective
def test_an_epoch_runs_on_a_device_whose_values_cannot_be_read(make, n_batches, monkeypatch):
    objective = make([P], 1.0)
    state = {k: v.detach().to("meta") for k, v in started(objective, Rows.stack([X])).items()}
    for name, value in vars(objective).items():
        if isinstance(value, torch.Tensor):
            setattr(objective, name, value.to("meta"))
    monkeypatch.setattr("gceals.models.deep.trainer._Adam.step", lambda *args, **kwargs: None)
    rows, optimiser = Rows.stack([X], device="meta"), _Adam(state, Phase(objective, 1))
    batches = [torch.arange(89, device="meta")] * n_batches
    with NoValues():
        terms = _Loop(LINEAR, state, rows, objective, optimiser).epoch(0, batches)
    assert terms["loss"].is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@each_objective
def test_cuda_agrees_with_the_cpu(make):
    cpu, cuda = (run(make([P], 1.0), Rows.stack([X], device=name)) for name in ("cpu", "cuda"))
    assert np.allclose(cuda.history(), cpu.history(), rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize("estimator", [AutoencoderClustering, DEC, IDEC, DKM, JournalGCEALS])
@pytest.mark.parametrize(
    "setting",
    [
        {"max_epochs": 0},
        {"learning_rate": -1},
        {"latent_dim": 1.5},
        {"hidden_layer_sizes": 64},
        {"batch_size": 0},
        {"tol": float("nan")},
        {"device": "abacus"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(estimator, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        estimator(3, **setting).fit(X)


def test_a_diverging_fit_names_the_remedy():
    with pytest.raises(ValueError, match="Lower the learning rate"):
        IDEC(3, pretrain_learning_rate=1e30, random_state=0).fit(X)


def test_annealed_dkm_runs_every_stage_without_pretraining():
    model = DKM(3, pretrain_epochs=0, max_epochs=80, learning_rate=0.01, random_state=0).fit(X)
    assert model.n_iter_ == 80 and model.history_["kmeans"].notna().all()


@pytest.mark.parametrize("kind", [DenseAutoencoder, ConvAutoencoder])
@pytest.mark.parametrize("slope", [-2.0, -0.5, 0.0, 0.1, 1.0, 2.5])
def test_a_network_of_any_slope_predicts_the_codes_that_it_trained(kind, slope):
    network, rows = kind(13, 3, (4, 6), negative_slope=slope), Rows.stack([X])
    state = run(Objective(), rows, network).last
    arrays = {name: value[0, 0].detach().numpy() for name, value in state.items()}
    trained = network.encode_all(state, rows.table)[0, 0].T
    np.testing.assert_allclose(network.codes(arrays, X), trained, atol=1e-5)
