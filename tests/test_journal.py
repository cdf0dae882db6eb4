"""The journal G-CEALS: its batches, its gradients, its stopping rule and its labels."""

import numpy as np
import pytest
import torch
from estimators import planted

from gceals import JournalGCEALS
from gceals.baselines.journal import JournalLoss
from gceals.models.deep.networks import DenseAutoencoder, Rows

NETWORK = DenseAutoencoder(2, 4)


def started(sizes, **settings):
    """Start the loss on far-apart groups of identical rows, so that each code is on a centre."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    rows = Rows.stack([np.c_[groups, groups % 2] * 3.0])
    weights = NETWORK.initial_weights(np.random.default_rng(0), (1, 1))
    state = {name: torch.from_numpy(value) for name, value in weights.items()}
    loss = JournalLoss(len(sizes), **settings)
    loss.start(state, rows, NETWORK.encode_all(state, rows.table), seed=0)
    return loss, state, rows, groups


@pytest.mark.parametrize(
    ("sizes", "batch_size", "each"),
    [((300, 200, 100), 256, 85), ((300, 7), 256, 7), ((300, 200), None, 200), ((5, 5, 5), 2, 1)],
)
def test_a_batch_has_equally_many_rows_of_each_first_cluster(sizes, batch_size, each):
    loss, _, _, groups = started(sizes, batch_size=batch_size)
    batch = loss.draw_batch(np.random.default_rng(0))
    assert len(set(batch)) == len(batch)
    assert np.bincount(groups[batch]).tolist() == [each] * len(sizes)


def test_the_clustering_term_moves_all_but_the_decoder_even_on_a_centre():
    loss, state, rows, _ = started((6, 5, 4))
    for value in state.values():
        value.requires_grad_()
    loss.terms(NETWORK, state, rows, 0)["cross_entropy"].sum().backward()
    gradients = {name: value.grad for name, value in state.items() if value.grad is not None}
    assert all(gradient.isfinite().all() for gradient in gradients.values())
    moved = {name.split(".")[0] for name, gradient in gradients.items() if gradient.any()}
    assert moved == {"encoder", "centres", "spreads", "head"}


@pytest.mark.parametrize(("stop_share", "steps"), [(0.5, 1), (0.0, 15)])
def test_training_stops_when_a_cluster_is_too_small(stop_share, steps):
    table, _ = planted(sizes=(140, 10), gap=12)
    model = JournalGCEALS(2, stop_share=stop_share, max_epochs=15, random_state=0).fit(table)
    assert (model.history_["phase"] == 1).sum() == steps


def test_the_probabilities_fall_with_the_distance_and_not_its_square():
    table, _ = planted()
    model = JournalGCEALS(3, pretrain_epochs=20, max_epochs=20, random_state=0).fit(table)
    arrays = model.trained_.arrays
    offsets = model.transform(table)[:, None] - arrays["centres"]
    odds = np.exp(-np.linalg.norm(offsets * arrays["whitening"].diagonal(0, 1, 2), axis=2))
    expected = (odds / odds.sum(axis=1, keepdims=True))[:, model.order_]
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-5)


@pytest.mark.parametrize("share", [-0.1, 1, "half", np.nan])
def test_a_bad_share_is_named(share):
    with pytest.raises(ValueError, match="stop_share"):
        JournalGCEALS(2, stop_share=share).fit(planted()[0])
