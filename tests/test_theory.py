"""Properties of the metrics, the kernels, the Gaussians and the KL loss."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn import metrics as reference
from torch.testing import assert_close

from gceals.theory import gaussians, kernels, kl_target, metrics, tsne

quick = settings(derandomize=True, deadline=None, max_examples=25)
labelings = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30).map(
    lambda pairs: np.array(pairs).T
)


@st.composite
def batches(draw):
    """Codes (2, n, m) and soft weights (2, n, K); n may be smaller than m."""
    n, m, k = draw(st.integers(1, 12)), draw(st.integers(1, 4)), draw(st.integers(1, 4))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    z = draw(st.sampled_from([1e-3, 1, 100])) * rng.normal(size=(2, n, m))
    return torch.tensor(z), torch.tensor(rng.dirichlet(np.ones(k), size=(2, n)))


def fitted(z, weights):
    sizes, means, covariances = gaussians.cluster_moments(z, weights)
    covariances = gaussians.regularise(covariances, sizes, ridge=1e-3, prior_rows=1)
    return sizes, means, covariances, gaussians.whitening_factors(covariances)


@quick
@given(labelings)
def test_metrics_agree_with_scikit_learn(pair):
    assert metrics.ari(*pair) == pytest.approx(reference.adjusted_rand_score(*pair))
    assert metrics.rand_index(*pair) == pytest.approx(reference.rand_score(*pair))
    for average in ("geometric", "arithmetic"):
        expected = reference.normalized_mutual_info_score(*pair, average_method=average)
        assert metrics.nmi(*pair, average) == pytest.approx(expected, abs=1e-9)


@quick
@given(labelings)
def test_matching_is_the_best_of_all_renamings(pair):
    truth, labels = pair
    best = max(np.mean(np.array(p)[labels] == truth) for p in itertools.permutations(range(4)))
    assert metrics.matched_accuracy(truth, labels) == pytest.approx(best)
    assert np.mean(metrics.match_clusters(truth, labels)[labels] == truth) == pytest.approx(best)


def test_pair_counts_do_not_overflow():
    truth = np.arange(400_000) % 2
    assert metrics.ari(truth, np.arange(400_000) < 200_000) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [([0, 1], [0], "one of each"), ([], [], "one of each"), (["a", None], [0, 1], "missing")],
)
def test_metrics_refuse_bad_labelings(truth, labels, message):
    with pytest.raises(ValueError, match=message):
        metrics.ari(truth, labels)


@quick
@given(batches())
def test_assignments_are_probabilities_and_batches_are_independent(batch):
    def answers(z, weights):
        sizes, means, _, factors = fitted(z, weights)
        return [
            kernels.log_student_t_assignments(z, means).exp(),
            kernels.log_gaussian_assignments(z, means).exp(),
            kernels.sharpen(weights),
            gaussians.log_soft_assignments(z, means, factors).exp(),
            gaussians.log_posterior(z, means, factors, sizes).exp(),
        ]

    z, weights = batch
    for together, alone in zip(answers(z, weights), answers(z[1], weights[1]), strict=True):
        assert_close(together.sum(dim=-1), torch.ones_like(z[..., 0]))
        assert_close(together[1], alone, atol=1e-6, rtol=1e-6)


@quick
@given(batches())
def test_log_joint_is_the_mixture_density(batch):
    z, weights = (part[0] for part in batch)
    sizes, means, covariances, factors = fitted(z, weights)
    joint = gaussians.log_joint(z, means, factors, sizes)
    for j, size in enumerate(sizes.numpy()):
        density = multivariate_normal(means[j].numpy(), covariances[j].numpy()).logpdf(z.numpy())
        np.testing.assert_allclose(joint[:, j], density + np.log(size / len(z)), atol=1e-5)


def test_a_row_of_weight_zero_does_not_count():
    q = torch.tensor([[0.9, 0.1], [0.4, 0.6], [0.0, 1.0]])
    assert_close(kernels.sharpen(q, torch.tensor([1.0, 1, 0]))[:2], kernels.sharpen(q[:2]))


def test_empty_clusters_stay_finite_and_singular_ones_are_named():
    z, weights = torch.tensor([[1.0, 0], [2, 0]]), torch.tensor([[1.0, 0], [1, 0]])
    sizes, means, _, factors = fitted(z, weights)
    assert gaussians.log_posterior(z, means, factors, sizes).isfinite().all()
    with pytest.raises(ValueError, match="ridge"):
        gaussians.whitening_factors(gaussians.cluster_moments(z, weights)[2])


@quick
@given(batches())
def test_kl_is_zero_only_at_the_target_and_its_gradient_is_q_minus_p(batch):
    p, logits = batch[1][0], batch[1][1].log().requires_grad_()
    loss = kl_target.kl_divergence(p, kernels.log_normalise(logits))
    assert (loss > 0).all() or p.shape[-1] == 1
    assert_close(kl_target.kl_divergence(p, p.log()), torch.zeros_like(loss))
    assert_close(torch.autograd.grad(loss.sum(), logits)[0], logits.softmax(dim=-1) - p)


@quick
@given(batches(), st.randoms(use_true_random=False))
def test_matching_undoes_any_renaming(batch, random):
    p = batch[1]
    k = p.shape[-1]
    q = torch.stack([run[:, random.sample(range(k), k)] for run in p])
    assert_close(kl_target.reorder_columns(q, kl_target.match_columns(p, q)), p)


@quick
@given(st.integers(2, 40), st.sampled_from([1e-6, 1, 1e6]), st.integers(0, 1000))
def test_pair_probabilities_are_one_distribution_at_any_scale(n, scale, seed):
    X = np.random.default_rng(seed).normal(size=(n, 3))
    P = tsne.pair_probabilities(X * scale, 5, n_neighbors=16)
    assert P.sum() == pytest.approx(1)
    assert (P == P.T).all() and not P.diagonal().any()
    np.testing.assert_allclose(P, tsne.pair_probabilities(X, 5, n_neighbors=16), atol=1e-6)


@pytest.mark.parametrize("n", [12, 90])
def test_a_map_keeps_separate_groups_apart(n):
    groups = np.arange(n) % 3
    z = tsne.tsne(20 * np.eye(5)[groups] + np.random.default_rng(0).normal(size=(n, 5)))
    distances, together = cdist(z, z), groups[:, None] == groups
    assert distances[together].max() < distances[~together].min()


@pytest.mark.parametrize("X", [np.zeros((5, 3)), np.eye(2), np.eye(3).repeat(100, axis=0)])
def test_a_map_of_copies_or_of_two_rows_is_finite(X):
    z = tsne.tsne(X, steps=60)
    assert z.shape == (len(X), 2) and np.isfinite(z).all()
