"""Every route to LPP's moments equals the dense matrix, for any kernel and codes of any rank."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from gceals.models.deep.cross_networks import locality_penalty
from gceals.theory.graphs import Kernel
from gceals.theory.lpp import fit_lpp, matrix_moments

quick = settings(derandomize=True, deadline=None, max_examples=25)


@st.composite
def tables(draw):
    """Rows with many zeros, and codes of full rank."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n, p, d = draw(st.integers(8, 30)), draw(st.integers(1, 6)), draw(st.integers(1, 4))
    return rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.6), rng.normal(size=(n, d))


def assert_same_moments(found, S, codes):
    for ours, dense in zip(found, matrix_moments(S, codes), strict=True):
        assert_allclose(ours, dense, atol=1e-9 * np.abs(S).sum())


@quick
@given(tables(), st.integers(1, 5), st.sampled_from([None, 0.3, 2]), st.sampled_from([0, 1, 2.5]))
def test_the_feature_map_and_blocks_equal_the_dense_kernel(table, degree, gamma, coef0):
    X, codes = table
    kernel = Kernel("polynomial", degree, gamma, coef0)
    S = polynomial_kernel(X, degree=degree, gamma=gamma, coef0=coef0)
    assert_same_moments(kernel.moments_by_map(X, codes), S, codes)
    assert_same_moments(kernel.moments_by_blocks(X, codes, size=7), S, codes)


@quick
@given(tables(), st.integers(1, 40))
def test_the_sparse_graph_equals_the_dense_one(table, n_neighbors):
    _, X = table  # no two rows tie
    kernel = Kernel("knn", n_neighbors=n_neighbors)
    assert_same_moments(kernel.moments(X, X), kernel.matrix(torch.tensor(X)).numpy(), X)


@quick
@given(tables(), st.booleans())
def test_only_the_span_of_the_codes_matters(table, centre):
    X, codes = table
    graph = partial(Kernel("rbf").moments, X)
    padded = np.c_[np.zeros(len(X)), 10 * codes, codes.sum(axis=1)]
    plain, deficient = (fit_lpp(c, graph, centre=centre) for c in (codes, padded))
    assert_allclose(deficient.eigenvalues, plain.eigenvalues, atol=1e-8)
    assert_allclose(np.abs(deficient.apply(padded)), np.abs(plain.apply(codes)), atol=1e-5)


@quick
@given(tables(), st.booleans())
def test_the_training_penalty_is_the_mean_eigenvalue(table, centre):
    X, codes = table
    S = rbf_kernel(X)
    lpp = fit_lpp(codes, partial(matrix_moments, S), centre=centre)
    penalty = locality_penalty(torch.tensor((codes @ lpp.vectors).T), torch.tensor(S), centre)
    assert penalty.item() == pytest.approx(lpp.eigenvalues.mean(), abs=1e-3)


def test_a_dead_unit_caps_the_width_with_a_warning():
    codes = np.random.default_rng(0).normal(size=(20, 4)) * [1, 1, 0, 1]
    with pytest.warns(UserWarning, match="rank 3"):
        lpp = fit_lpp(codes, partial(Kernel().moments, codes), n_components=4)
    assert lpp.apply(codes).shape == (20, 3) and np.isfinite(lpp.apply(codes)).all()


def test_constant_codes_are_refused():
    X = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(ValueError, match="same for every row"):
        fit_lpp(np.full((20, 3), 0.1), partial(Kernel().moments, X))


def test_a_long_table_takes_the_map_and_a_wide_one_takes_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    long, wide = rng.normal(size=(20_000, 4)), rng.normal(size=(100, 300))
    monkeypatch.setattr(Kernel, "moments_by_blocks", lambda *_: "blocks")
    assert Kernel().moments(wide, wide) == "blocks"
    tracemalloc.start()
    degrees, _ = Kernel().moments(long, long)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(long) ** 2 / 100
    assert_allclose(degrees[:3], polynomial_kernel(long[:3], long, degree=2).sum(axis=1))
