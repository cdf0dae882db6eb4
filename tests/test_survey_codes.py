"""A survey's whole family of codes is read as empty, and true values that look like it stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

from gceals import MixedMixture
from gceals.data.encoding import TableEncoder
from gceals.data.wild import find_codes, outcome_codes

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=15, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)
N = 600
NEGATIVE = [
    [-8],
    [-9, -8],
    [-9, -8, -7],
    [-9, -8, -1],
    [-3, -2, -1],
    [-99, -98, -97],
    [-99, -88, -77],
    [-99, -88, -77, -66],
    list(range(-9, 0)),
]
POSITIVE = [[66, 77, 88, 99], [96, 97, 98, 99], list(range(91, 100)), list(range(994, 1000))]
ANSWERS = {
    "ratings": lambda rng: rng.integers(1, 6, N),
    "ages": lambda rng: rng.integers(18, 90, N),
    "incomes": lambda rng: rng.lognormal(10, 0.6, N).round(-2) * (rng.random(N) < 0.9),
    "shares": lambda rng: rng.random(N).round(2),
}
TRUE_VALUES = {
    "bipolar": lambda rng, n: rng.normal(rng.uniform(0, 2), 1.2, n).round().clip(-3, 3),
    "no middle": lambda rng, n: rng.choice([-2, -1, 1, 2, 3], n, p=[0.05, 0.1, 0.2, 0.35, 0.3]),
    "odd steps": lambda rng, n: rng.choice([-3, -1, 1, 3], n, p=[0.1, 0.1, 0.4, 0.4]),
    "temperatures": lambda rng, n: rng.normal(rng.uniform(0, 15), 5, n).round(),
    "cold rooms": lambda rng, n: rng.normal(np.where(np.arange(n) % 3, 20, -4), 1).round(),
    "balances": lambda rng, n: rng.normal(300, 200, n).round(),
    "goal differences": lambda rng, n: rng.poisson(3, n) - rng.poisson(1, n),
    "days late": lambda rng, n: rng.geometric(0.15, n) - 4,
    "weeks late, in days": lambda rng, n: 7 * (rng.geometric(0.15, n) - 2),
    "percentages": lambda rng, n: (100 - rng.exponential(4, n)).round(),
    "two kinds of percentage": lambda rng, n: np.r_[rng.integers(0, 30, n), np.arange(n) % 6 + 94],
    "prices": lambda rng, n: rng.choice([15, 25, 30, 66, 95, 99], n),
    "changes of price": lambda rng, n: rng.choice([-8, -5, 0, 5, 10], n),
}


def with_codes(rng, values, codes, share=0.1):
    return np.where(rng.random(values.shape) < share, rng.choice(codes, values.shape), values * 1.0)


def codes_in(column, codes):
    return np.intersect1d(column, codes).tolist()


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("codes", NEGATIVE, ids=str)
@quick
@given(rng=generators)
def test_negative_codes_are_found(rng, codes, kind):
    column = with_codes(rng, ANSWERS[kind](rng), codes, 0.12)
    assert find_codes([column]) == [codes_in(column, codes)]


@pytest.mark.parametrize("codes", POSITIVE, ids=str)
@quick
@given(rng=generators, top=st.integers(1, 10))
def test_any_number_of_codes_is_found(rng, top, codes):
    column = with_codes(rng, rng.integers(0, top + 1, N), codes)
    assert find_codes([column]) == [codes_in(column, codes)]


@pytest.mark.parametrize("kind", TRUE_VALUES)
@quick
@given(rng=generators, n_rows=st.sampled_from([60, 200, 2000]))
def test_true_values_stay(rng, n_rows, kind):
    assert find_codes([TRUE_VALUES[kind](rng, n_rows).astype(float)]) == [[]]


@pytest.mark.parametrize("steps", [range(-3, 4), range(-1, 2), [-2, -1, 1, 2]], ids=str)
def test_a_bipolar_scale_loses_only_its_codes(steps):
    rng = np.random.default_rng(0)
    assert find_codes([with_codes(rng, rng.choice(steps, N), [-9, -8])]) == [[-9, -8]]


def test_minus_one_goes_with_its_family_below_a_scale_from_zero():
    rng = np.random.default_rng(0)
    column = with_codes(rng, rng.integers(0, 11, N), [-9, -8, -1])
    assert find_codes([column]) == [[-9, -8, -1]]
    assert outcome_codes(column, set()) == ([-9, -8, -1], [])


def test_a_family_is_lent_whole_and_not_to_signed_columns():
    rng = np.random.default_rng(0)
    ratings = with_codes(rng, rng.integers(1, 6, N), [-3, -2, -1, 96, 97, 98, 99], 0.2)
    hours = with_codes(rng, rng.integers(0, 61, N), [96, 97, 98, 99])
    seldom_coded = np.r_[rng.integers(1, 6, N), -2.0]
    signed = [TRUE_VALUES[kind](rng, N) * 1.0 for kind in ("bipolar", "no middle", "days late")]
    found = find_codes([ratings, hours, seldom_coded, *signed, np.arange(18.0, 100)])
    assert found == [[-3, -2, -1, 96, 97, 98, 99], [96, 97, 98, 99], [-2], [], [], [], []]


@pytest.mark.parametrize("codes", NEGATIVE + POSITIVE, ids=str)
def test_a_coded_survey_is_read_as_one_with_gaps(codes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(with_codes(rng, rng.integers(1, 6, (N, 4)), codes)).add_prefix("q")
    encoder = TableEncoder("auto").fit(table)
    assert encoder.typed(table).isna().equals(table.isin(codes))
    assert all("missing-value code" in warning for warning in encoder.warnings_)


@pytest.mark.parametrize("codes", [[-9, -8, -7], [66, 77, 88, 99]], ids=str)
def test_the_codes_make_no_cluster(codes):
    rng, groups = np.random.default_rng(0), np.arange(N) % 3
    means = np.array([[4.5, 1.5, 3], [1.5, 3, 4.5], [3, 4.5, 1.5]]).repeat(2, axis=1)
    answers = rng.normal(means[groups], 0.6).round().clip(1, 5)
    table = pd.DataFrame(with_codes(rng, answers, codes)).add_prefix("q")
    assert ari(groups, MixedMixture(3, random_state=0).fit(table).labels_) > 0.95


@pytest.mark.parametrize(
    "values",
    [
        [*range(1, 11), *range(90, 100)],
        [-8, -7, -6, -5, 0, 1, 2, 3, 8, 9],
        [-2, -1, *range(1, 9)],
        [-3, -1, 0, 2, 3, 5],
    ],
)
def test_a_flat_run_that_fills_much_of_a_column_is_kept(values):
    assert find_codes([np.repeat(values, 40).astype(float)]) == [[]]


def test_a_lent_code_is_found_beyond_a_true_value_that_is_a_code_elsewhere():
    answers = np.repeat([1.0, 2, 3, 4, 5, 77, 99], [72] * 5 + [20] * 2)
    ages = np.r_[np.resize(np.arange(18.0, 78), 380), [99] * 20]
    assert find_codes([answers, ages]) == [[77, 99], [99]]
