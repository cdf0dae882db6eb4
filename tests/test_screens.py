"""Properties of the screens for cells and columns, and of the lifts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gceals.data.wild import find_codes, find_fences
from gceals.models.mixture.floors import find_lifts
from gceals.models.screens.copies import find_copies
from gceals.models.screens.dependence import contrasts, find_noise

quick = settings(max_examples=30, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)
kinds = st.sampled_from(["normal", "lognormal", "counts", "rating", "zeros"])


def honest(rng, kind, n=300):
    return {
        "normal": rng.normal(50, 5, n).round(1),
        "lognormal": rng.lognormal(size=n),
        "counts": rng.poisson(2, n),
        "rating": rng.integers(1, 6, n),
        "zeros": np.where(rng.random(n) < 0.7, 0, rng.normal(80, 3, n)),
    }[kind].astype(float)


@quick
@given(generators, kinds)
def test_honest_columns_keep_every_cell(rng, kind):
    columns = [honest(rng, kind)]
    assert find_codes(columns) == [[]] and find_fences(columns) == [None]


@quick
@given(generators, kinds, st.sampled_from([-999, 9999, 123456]), st.integers(3, 150))
def test_a_code_is_found_however_common(rng, kind, code, count):
    column = honest(rng, kind)
    column[:count] = code
    assert find_codes([column]) == [[code]]


@quick
@given(generators, kinds, st.floats(1e-3, 1e3), st.booleans())
def test_fences_hold_exactly_the_slips_in_any_unit(rng, kind, unit, negative):
    column = honest(rng, kind)
    column[:2] = np.array([1000, 1700]) * column.max() * (-1 if negative else 1)
    (fences,) = find_fences([unit * column])
    assert np.flatnonzero(fences.outside(unit * column)).tolist() == [0, 1]


@quick
@given(generators, st.sampled_from([np.exp, np.negative, np.round, lambda x: np.sign(x - 1)]))
def test_a_function_of_a_column_is_a_copy_and_a_correlate_is_not(rng, function):
    x = rng.normal(0, 3, 300)
    cells = np.c_[x, function(x), x + rng.normal(0, 0.5, 300)]
    assert find_copies(cells, 3, np.zeros(3, bool)) == {1: 0}
    assert find_copies(cells, 3, np.ones(3, bool)) == {}


@quick
@given(generators, kinds, st.booleans())
def test_contrasts_are_centred_and_orthonormal(rng, kind, is_number):
    column = np.where(rng.random(300) < 0.2, np.nan, honest(rng, kind))
    found = contrasts(column, is_number)
    assert np.allclose(found.T @ found, np.eye(found.shape[1]), atol=1e-4)
    assert np.allclose(found.sum(axis=0), 0, atol=1e-3) and not found[np.isnan(column)].any()


@quick
@given(generators, st.integers(2, 6), st.floats(0, 0.9))
def test_lifts_reach_the_floor_and_leave_the_largest_alone(rng, k, tightness):
    scores, weights = rng.normal(size=(200, k)) + rng.normal(0, 3, k), rng.uniform(0.5, 2, 200)
    lifts = find_lifts(scores, weights, tightness / k)
    sizes = np.bincount((scores + lifts).argmax(axis=1), weights, k)
    assert sizes.min() >= max(tightness / k * weights.sum() - 1e-6, 0.5) and lifts.min() == 0


@pytest.mark.parametrize("n_alike", [2, 10, 40])
def test_little_noise_passes_however_alike_the_real_columns_are(n_alike):
    kept = []
    for rng in map(np.random.default_rng, range(20)):
        real = rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=(300, n_alike))
        noise = find_noise(np.hstack([real, rng.normal(size=(300, 40))]), n_alike + 40)
        assert not noise[:n_alike].any()
        kept.append(~noise[n_alike:])
    assert np.mean(kept) < 0.05


@pytest.mark.parametrize("shape", [(80, 1000), (100, 250)])
def test_many_weak_columns_vouch_for_each_other_in_a_wide_table(shape):
    cells, n_real = np.random.default_rng(0).normal(size=shape), shape[1] * 3 // 10
    cells[::2, :n_real] += 0.7
    noise = find_noise(cells, shape[1])
    assert noise[:n_real].mean() < 0.6 and noise[n_real:].mean() > 0.93
