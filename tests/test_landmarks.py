"""The network labels a row with gaps about as the mixture would."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

from gceals import GCEALS
from gceals.models.deep.landmarks import Landmarks, fit_landmarks, with_label_first

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")


def fit(X, n_clusters=2, **settings):
    return GCEALS(n_clusters, verbose=False, random_state=0, **settings).fit(X)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(1e-3, 10), st.floats(0, 1))
def test_a_filling_is_the_posterior_mean_of_the_landmarks(seed, variance, share):
    rng = np.random.default_rng(seed)
    points, x = rng.normal(size=(5, 4)), rng.normal(size=(20, 4))
    gaps, priors = rng.random(x.shape) < share, rng.dirichlet(np.ones(5))
    squares = (np.square(x[:, None] - points) * ~gaps[:, None]).sum(axis=2)
    weights = priors * np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * variance))
    expected = np.where(gaps, weights @ points / weights.sum(axis=1, keepdims=True), x)
    filled = Landmarks(points, np.log(priors), variance).fill(np.where(gaps, 77, x), gaps)
    np.testing.assert_allclose(filled, expected, atol=1e-9)


@pytest.mark.parametrize("n_repeats", [1, 8])
def test_no_landmark_is_a_lone_row(n_repeats):
    x = np.random.default_rng(0).normal(size=(300, 3))
    x[:n_repeats] = 50
    landmarks = fit_landmarks([(x, np.full(300, 1 / 300))])
    assert np.abs(landmarks.points[:, None] - x).sum(axis=2).min() > 1e-3
    np.testing.assert_allclose(np.exp(landmarks.log_shares) @ landmarks.points, x.mean(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_cluster_keeps_its_rows_with_gaps(seed):
    rng, group = np.random.default_rng(seed), np.repeat([0, 1, 2], [150, 150, 4])
    X = rng.normal(4 * np.array([[0] * 8, [1] * 8, [1, -1] * 4])[group])
    model, rare = fit(X, 3), np.tile(X[group == 2], (50, 1))
    labels = model.predict(np.where(rng.random(rare.shape) < 0.25, np.nan, rare))
    assert np.mean(labels == 2) > 0.9


def test_most_new_rows_keep_their_labels_without_a_third_of_their_numbers():
    X = load_breast_cancer(as_frame=True).data
    model, new = fit(X[::2]), X[1::2]
    gappy = new.mask(np.random.default_rng(0).random(new.shape) < 1 / 3)
    changed = np.mean(model.predict(gappy) != model.predict(new))
    model.landmarks_ = None
    assert changed < 0.08 and changed < np.mean(model.predict(gappy) != model.predict(new))


@pytest.mark.parametrize("gap", [None, "never seen"])
def test_a_few_categories_speak_for_the_rest(gap):
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [700, 150, 50])
    said = np.where(rng.random((900, 8)) < 0.85, group[:, None], rng.integers(3, size=(900, 8)))
    X = pd.DataFrame(np.array(["red", "green", "blue"])[said]).add_prefix("q")
    model = fit(X, 3)
    labels = model.predict(X.assign(**dict.fromkeys(X.columns[3:], gap)))
    assert np.mean((labels == model.labels_)[group > 0]) > 0.85


@pytest.mark.parametrize("setting", [{"gaps": "use"}, {"scaling": "standard"}])
def test_cells_that_are_taken_as_they_are_are_not_filled(setting):
    assert fit(load_breast_cancer().data[:100], **setting).landmarks_ is None


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0.05, 5))
def test_moved_probabilities_add_up_and_rank_the_label_first(seed, n_clusters, spread):
    averaged, own = np.random.default_rng(seed).dirichlet([spread] * n_clusters, (2, 30))
    moved = with_label_first(averaged, own)
    np.testing.assert_allclose(moved.sum(axis=1), 1)
    assert moved.min() >= 0 and np.array_equal(moved.argmax(axis=1), own.argmax(axis=1))
    agreed = averaged.argmax(axis=1) == own.argmax(axis=1)
    np.testing.assert_allclose(moved[agreed], averaged[agreed], atol=0.0101)


def two_questions(seed):
    """Spending parts one group from two others, and only the visits part those."""
    rng, group = np.random.default_rng(seed), np.arange(900) % 3
    centres = 6 * np.array([[0, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]])
    return pd.DataFrame(rng.normal(centres[group]), columns=["food", "wine", "web", "shop"]), group


@pytest.mark.parametrize("setting", [{}, {"min_share": 0.33}, {"column_weights": {"web": 2}}])
@pytest.mark.parametrize("seed", range(2))
def test_a_gap_costs_confidence_only_where_the_cell_mattered(seed, setting):
    X, group = two_questions(seed)
    model, gappy = fit(X, 3, **setting), X.assign(web=np.nan, shop=np.nan)
    result, p = model.assign(gappy, check_drift=False), model.predict_proba(gappy)
    assert result["confidence"][group == 0].mean() > 0.9
    assert result["confidence"][group > 0].mean() == pytest.approx(0.5, abs=0.12)
    np.testing.assert_allclose(result["confidence"], p.max(axis=1))
    assert np.array_equal(p.argmax(axis=1), model.predict(gappy))


def test_an_empty_row_has_about_the_shares_of_the_clusters():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], [450, 150])
    model = fit(rng.normal(5 * group[:, None], size=(600, 4)))
    p = model.predict_proba(np.full((1, 4), np.nan))
    np.testing.assert_allclose(p, [[0.75, 0.25]], atol=0.03)
