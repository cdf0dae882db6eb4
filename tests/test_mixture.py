"""Properties of the mixture, the neighbour graph and the judges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from gceals import MixedMixture
from gceals.data.encoding import TableEncoder
from gceals.models.mixture import candidates
from gceals.models.mixture.columns import Blocks, fit_layout
from gceals.models.mixture.em import EM, Components, expect, rows_to_lend
from gceals.models.mixture.search import neighbour_agreement

quick = settings(max_examples=20, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)


@quick
@given(generators, st.integers(1, 5), st.floats(0, 0.9))
def test_missing_cells_are_integrated_out(rng, p, share):
    root = rng.normal(size=(2, p, p))
    covariances, means = root @ root.mT + np.eye(p), rng.normal(size=(2, p))
    factors = np.linalg.inv(np.linalg.cholesky(covariances))
    model = Components(np.zeros(2), means, factors, np.zeros((2, 0)))
    x, missing = rng.normal(size=(8, p)), rng.random((8, p)) < share
    scores = expect(model, Blocks(x, missing, sparse.csr_array((8, 0)))).scores
    for (i, k), score in np.ndenumerate(scores):
        seen = ~missing[i]
        marginal = x[i, seen], means[k, seen], covariances[k][np.ix_(seen, seen)]
        expected = multivariate_normal.logpdf(*marginal) if seen.any() else 0
        assert score == pytest.approx(expected, abs=1e-8)


def test_em_recovers_a_correlation_that_imputation_hides():
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], size=2000)
    data = TableEncoder("standard").fit_encode(np.where(rng.random(x.shape) < 0.3, np.nan, x))

    run = EM(fit_layout(data), data).run(np.ones((2000, 1)), 50, 1e-6)
    precision = run.components.factors[0].T @ run.components.factors[0]
    correlation = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert np.corrcoef(data.numeric.T)[0, 1] < 0.7 and 0.82 < correlation < 0.92


@quick
@given(generators, st.integers(6, 40), st.integers(1, 4))
def test_em_gives_probabilities_on_awkward_columns(rng, n, k):
    table = pd.DataFrame(
        {
            "number": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "zeros": rng.exponential(size=n) * (rng.random(n) < 0.2),
            "rating": rng.integers(3, size=n),
            "level": rng.choice(["a", "b", None], n),
        }
    )
    data = TableEncoder().fit_encode(table)
    em = EM(fit_layout(data), data)
    run = em.run(np.eye(k)[rng.integers(k, size=n)])
    assert np.isfinite(run.trace).all() and np.allclose(run.r.sum(axis=1), 1)
    column = np.repeat(np.arange(len(em.sizes)), em.sizes)
    for frequencies in np.exp(run.components.log_levels):
        assert np.allclose(np.bincount(column, frequencies), 1)


@quick
@given(generators, st.sampled_from(["auto", "power", "standard", "minmax"]))
def test_straightened_columns_are_linear_in_the_raw_columns(rng, scaling):
    x = rng.lognormal(size=(50, 3)) * [1, -1, 100]
    encoder = TableEncoder(scaling)
    scaled = encoder.fit(x).scale_.apply(x)
    z = encoder.scale_.straighten(scaled)
    assert np.allclose(z * encoder.scale_.spread + encoder.scale_.centre, x, rtol=1e-4, atol=1e-4)


@quick
@given(generators, st.integers(2, 300))
def test_the_graph_is_symmetric_and_agreement_ignores_names(rng, n):
    graph = candidates.neighbour_graph([rng.normal(size=(n, 2)), rng.normal(size=(n, 3))])
    assert (graph != graph.T).nnz == 0 and not graph.diagonal().any()
    labels = rng.integers(3, size=n)
    agreement = neighbour_agreement(graph, labels)
    assert agreement <= 1 and agreement == pytest.approx(neighbour_agreement(graph, 2 - labels))


@pytest.mark.parametrize("trap", ["zeros", "two values", "three values", "category"])
def test_an_unrelated_discrete_column_does_not_capture_the_mixture(trap):
    rng = np.random.default_rng(1)
    group = rng.integers(2, size=500)
    table = pd.DataFrame(rng.normal(size=(500, 3)) + 3 * group[:, None], columns=list("abc"))
    table["trap"] = {
        "zeros": rng.lognormal(8, size=500) * (rng.random(500) < 0.1),
        "two values": rng.integers(2, size=500) * 1000.0,
        "three values": rng.integers(3, size=500),
        "category": rng.choice(["north", "south"], 500),
    }[trap]
    assert adjusted_rand_score(group, MixedMixture(2, random_state=0).fit_predict(table)) > 0.9


def test_the_quadratic_steps_see_a_bounded_sample(monkeypatch):
    class Reached(Exception):
        pass

    def stop(views):
        raise Reached(len(views[0]))

    monkeypatch.setattr(candidates, "neighbour_graph", stop)
    table = np.random.default_rng(0).normal(size=(20_000, 2))
    for n_clusters, rows in (3, 3000), ("auto", 1500):
        with pytest.raises(Reached, match=f"^{rows}$"):
            MixedMixture(n_clusters, max_samples=None).fit(table)


@quick
@given(generators, st.integers(5, 10), st.integers(2, 4))
def test_clusters_borrow_a_shape_only_where_they_share_one(rng, p, k):
    n = 200
    x = rng.normal(size=(k, n, p)) @ rng.normal(size=(p, p))
    mass, floor = np.full(k, float(n)), np.full(p, 1e-6)
    assert rows_to_lend(x.mT @ x, mass, floor).min() > n / 2
    x[0] *= 3
    assert rows_to_lend(x.mT @ x, mass, floor)[0] < n / 5
