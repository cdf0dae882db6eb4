"""Groups are found beside a big difference: a common size, a wide gap or a shared attitude."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score

import gceals
from gceals import GCEALS, MixedMixture
from gceals.data.scaling import fit_scale
from gceals.experiments.benchmarks.planted import blobs, common_size, nested
from gceals.experiments.benchmarks.robustness import DIRT
from gceals.models.mixture.batteries import total_correlation
from gceals.models.mixture.spreads import left_by_gaps, left_by_size

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)


def with_a_few_gaps(seed):
    table, group = common_size(seed)
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.005), group


def among_others(seed):
    (table, group), rng = common_size(seed), np.random.default_rng(seed + 1)
    age = rng.normal(45 + 3 * group, 12).round()
    return table.assign(age=age, region=rng.choice(list("NSEW"), len(group))), group


def visits(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=1000)
    taste = np.where(np.arange(6) % 3 == group[:, None], 4, 1)
    return pd.DataFrame(rng.poisson(rng.lognormal(2.5, 1, (1000, 1)) * taste)), group


def bodies(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=900)
    build = 5 * np.eye(3, 6)[group] + rng.normal(100, 10, (900, 1))
    return pd.DataFrame(rng.normal(build)), group


def machines(seed):
    rng = np.random.default_rng(seed)
    state = rng.choice(4, 800, p=[0.4, 0.3, 0.15, 0.15])
    centres = np.array([[300, 25, 0.5], [1500, 80, 5], [1500, 92, 5], [1500, 80, 6.2]])
    return pd.DataFrame(rng.normal(centres[state], [20, 1.5, 0.15]).round(2)), state


def generous_raters(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=600)
    likes = np.array([[7, 3, 5], [3, 5, 7], [5, 7, 3]]).repeat(4, axis=1)
    answers = rng.normal(likes[group] + rng.normal(0, 1.5, (600, 1)), 0.8)
    return pd.DataFrame(answers.round().clip(0, 10)), group


TABLES = [
    common_size,
    with_a_few_gaps,
    among_others,
    visits,
    bodies,
    nested,
    machines,
    generous_raters,
]


@pytest.mark.parametrize("make", TABLES)
@pytest.mark.parametrize("is_told", [True, False])
def test_the_groups_are_found(make, is_told):
    table, group = make(11)
    model = MixedMixture(len(set(group)) if is_told else "auto", random_state=0)
    assert adjusted_rand_score(group, model.fit_predict(table)) > 0.9


@pytest.mark.parametrize("make", [common_size, nested])
def test_a_saved_network_carries_them_to_new_rows(make, tmp_path):
    (table, _), (new, group) = make(11), make(12)
    gceals.save(GCEALS(len(set(group)), random_state=0).fit(table), tmp_path / "model.gceals")
    assert adjusted_rand_score(group, gceals.load(tmp_path / "model.gceals").predict(new)) > 0.9


def test_amounts_out_of_proportion_are_named_and_take_no_cluster():
    table, group = common_size(11)
    typical = table["spend2"].between(*table["spend2"].quantile([0.2, 0.5]))
    table.loc[table.index[typical][:4], "spend2"] *= 40
    model = MixedMixture(random_state=0).fit(table)
    assert model.n_clusters_ == 3 and adjusted_rand_score(group, model.labels_) > 0.95
    assert any("4 outlying cells of 'spend2'" in note for note in model.notes_)


def test_groups_that_differ_only_in_size_are_still_found():
    rng = np.random.default_rng(11)
    group = rng.integers(3, size=600)
    table = rng.lognormal(2 * group[:, None], 0.3) * rng.lognormal(3, 0.25, (600, 6))
    assert adjusted_rand_score(group, MixedMixture(random_state=0).fit_predict(table)) > 0.95


def test_a_common_size_alone_is_no_structure():
    rng = np.random.default_rng(11)
    table = rng.lognormal(4, 1.5, (800, 1)) * rng.lognormal(0, 0.25, (800, 6))
    assert MixedMixture(random_state=0).fit(table).verdict_.warning


def test_one_attitude_in_many_ratings_does_not_outbid_the_groups():
    (table, group), rng = blobs(11), np.random.default_rng(12)
    attitude = rng.normal(3, 0.9, (len(group), 1))
    ratings = pd.DataFrame(rng.normal(attitude, 0.6, (len(group), 12)).round().clip(1, 5))
    labels = MixedMixture(3, random_state=0).fit_predict(table.join(ratings.add_prefix("q")))
    assert adjusted_rand_score(group, labels) > 0.9


def test_a_grid_of_groups_is_found_beside_two_related_columns():
    rng = np.random.default_rng(11)
    group, age = rng.integers(6, size=900), rng.integers(18, 70, 900)
    income, score = rng.normal(30 * (group % 3), 4), rng.normal(50 * (group // 3), 6)
    table = np.c_[income, score, age, (age - 18) * rng.random(900)]
    assert adjusted_rand_score(group, MixedMixture(6, random_state=0).fit_predict(table)) > 0.95


@pytest.mark.parametrize("seed", [1, 2])
def test_two_small_far_groups_are_not_bent_together(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=2000)
    table = rng.normal(np.array([[35, 100, 20], [55, 160, 35]])[group], [5, 15, 4])
    table[:45, 1] = np.r_[np.linspace(470, 530, 25), np.linspace(970, 1030, 20)]
    group[:25], group[25:45] = 2, 3
    assert adjusted_rand_score(group, MixedMixture(4, random_state=0).fit_predict(table)) > 0.98


def is_logged(scale):
    return (scale.power == 0) & (scale.left_power < 0)


def test_only_the_default_scaling_takes_logarithms():
    columns = list(common_size(11)[0].to_numpy().T)
    assert is_logged(fit_scale(columns, "auto")).all()
    assert not is_logged(fit_scale(columns, "power")).any()


def test_amounts_with_scattered_zeros_keep_their_powers():
    x = common_size(11)[0].to_numpy()
    x = np.where(np.random.default_rng(0).random(x.shape) < 0.01, 0, x)
    assert not is_logged(fit_scale(list(x.T), "auto")).any()


def test_a_new_zero_or_refund_lies_just_below_the_fitted_amounts():
    x = common_size(11, sigma=1)[0].to_numpy()
    scale = fit_scale(list(x.T), "auto")
    assert is_logged(scale).all()
    assert (scale.apply(np.outer([0, -500], np.ones(6))) > scale.apply(x).min(axis=0) - 0.3).all()


def test_a_zero_among_amounts_that_had_none_is_novel():
    model, new = MixedMixture(3, random_state=0).fit(common_size(11)[0]), common_size(12)[0]
    assert model.novel(new).mean() < 0.02 and model.novel(new.assign(spend0=0)).all()


def test_rows_without_weight_do_not_hide_a_common_size():
    x = common_size(11)[0].to_numpy()
    junk = np.random.default_rng(0).uniform(0, 500, x.shape)
    weights = np.repeat([2.0, 0], len(x))
    assert is_logged(fit_scale(list(np.vstack([x, junk]).T), "auto", weights)).all()


@pytest.mark.parametrize("seed", [1, 302])
def test_gaps_among_tightly_related_amounts_take_no_cluster(seed):
    table, group = load_breast_cancer(return_X_y=True, as_frame=True)
    for dirt in "missing code", "block of gaps":
        dirty = DIRT[dirt](table, np.random.default_rng(seed))
        labels = MixedMixture(2, random_state=seed).fit_predict(dirty)
        assert adjusted_rand_score(group, labels) > 0.7


def test_amounts_that_are_never_all_filled_are_scaled_one_by_one():
    x = common_size(11)[0].to_numpy().copy()
    x[np.arange(len(x)), np.arange(len(x)) % 6] = np.nan
    scale = fit_scale(list(x.T), "auto")
    assert not is_logged(scale).any() and np.isfinite(scale.apply(x)).all()


@quick
@given(seeds)
def test_neither_units_nor_order_change_the_logarithms(seed):
    x, rng = common_size(seed, n=300)[0].to_numpy(), np.random.default_rng(seed)
    order = rng.permutation(6)
    other = (x * rng.lognormal(0, 3, 6))[:, order]
    scaled = [fit_scale(list(own.T), "auto").apply(own) for own in (x, other)]
    assert np.allclose(scaled[0][:, order], scaled[1], atol=1e-2)


@quick
@given(seeds)
def test_the_logarithms_keep_the_order_of_zeros_and_refunds_and_can_be_undone(seed):
    scale = fit_scale(list(common_size(seed, n=300)[0].to_numpy().T), "auto")
    new = np.outer([-5, -1, 0, 0.01, 50, 5000], np.ones(6))
    assert (np.diff(scale.apply(new), axis=0) > 0).all()
    assert np.allclose(scale.undo(scale.apply(new)), new, atol=1e-4)


@quick
@given(seeds, st.sampled_from(["auto", "power", "standard"]))
def test_the_slopes_are_those_of_the_scale(seed, scaling):
    x = np.random.default_rng(seed).gamma(2, size=(100, 3))
    scale = fit_scale(list(x.T), scaling)
    measured = (scale.apply(x + 1e-6) - scale.apply(x - 1e-6)) / 2e-6
    assert np.allclose(np.exp(scale.log_slopes(x)), measured, rtol=1e-3)


@quick
@given(seeds, st.floats(0, 100))
def test_what_is_left_of_a_column_is_a_share(seed, far):
    x = nested(seed, far, n=100)[0].to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    shares = np.r_[left_by_size(z), left_by_gaps(z[:, 0])]
    assert ((shares > 0) & (shares <= 1)).all()
    assert total_correlation(np.cov(z.T)) >= 0
