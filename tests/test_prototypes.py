"""WKM, EWKM, OCIL and WOCIL against plain statements of their formulas."""

import numpy as np
import pytest
from estimators import planted
from hypothesis import given, settings
from hypothesis import strategies as st

from gceals import EWKM, OCIL, WKM, WOCIL
from gceals.baselines.ocil import separation, similarity
from gceals.baselines.online import online_pass
from gceals.baselines.prototypes import seed_rows, summarise
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import Encoded
from gceals.theory.metrics import ari

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)
SEEDS = st.integers(0, 10_000)
METHODS = [WKM, EWKM, OCIL, WOCIL]


def noise(rng, n_rows, n_numeric, n_levels):
    numeric = rng.normal(size=(n_rows, n_numeric))
    codes = (rng.random((n_rows, len(n_levels))) * n_levels).astype(np.int32)
    return Encoded(numeric, np.zeros(numeric.shape, bool), codes, n_levels)


def row_by_row(data, labels, v):
    labels, p = labels.copy(), data.numeric.shape[1]
    for i in range(len(data)):
        if labels[i] >= 0 and (labels == labels[i]).sum() == 1:
            continue
        members = [data.take(labels == k) for k in range(len(v))]
        shares = np.array([(m.codes == data.codes[i]).mean(axis=0) for m in members])
        gaps = np.array([m.numeric.mean(axis=0) - data.numeric[i] for m in members])
        votes, distance = (v[:, p:] * shares).sum(axis=1), (v[:, :p] * gaps**2).sum(axis=1)
        labels[i] = similarity(votes[None], distance[None], data).argmax()
    return labels


@quick
@given(
    SEEDS, st.sampled_from([(2, (2, 5)), (3, ()), (0, (3, 4, 2)), (600, (3,))]), st.integers(1, 6)
)
def test_the_online_pass_equals_a_loop_over_rows(seed, shape, n_clusters):
    """With 600 columns the blocks are short, so the 60 rows span several."""
    rng = np.random.default_rng(seed)
    data = noise(rng, 60, *shape)
    v = rng.dirichlet(np.ones(shape[0] + len(shape[1])), n_clusters)
    labels = np.full(60, -1)
    labels[seed_rows(data, n_clusters, rng)] = np.arange(n_clusters)
    for _ in range(2):
        expected, labels = row_by_row(data, labels, v), online_pass(data, labels, v, similarity)
        np.testing.assert_array_equal(labels, expected)


@quick
@given(SEEDS)
def test_separation_compares_a_cluster_with_the_other_rows(seed):
    rng = np.random.default_rng(seed)
    data, labels = noise(rng, 40, 1, (3,)), rng.permutation(40) % 3
    one, two = data.take(labels == 0), data.take(labels != 0)
    total = one.numeric.var() + two.numeric.var()
    overlap = np.sqrt(2 * one.numeric.std() * two.numeric.std() / total)
    overlap *= np.exp(-((one.numeric.mean() - two.numeric.mean()) ** 2) / (4 * total))
    difference = one.dummies(float).mean(axis=0) - two.dummies(float).mean(axis=0)
    found = separation(summarise(data, labels), summarise(data, 0 * labels))[0]
    np.testing.assert_allclose(found**2, [1 - overlap, (difference**2).sum() / 2], atol=1e-9)


@quick
@given(SEEDS, st.sampled_from([WKM(beta=b) for b in (-4, 0, 2, 8)] + [EWKM(), EWKM(gamma=1)]))
def test_the_objective_never_rises(seed, model):
    table, _ = planted(gap=1, seed=seed)
    model.set_params(n_clusters=4, n_init=1, random_state=seed).fit(table)
    assert (np.diff(model.history_["loss"]) < 1e-9).all()


def test_wkm_keeps_a_column_that_it_matches_perfectly():
    table, groups = planted(sizes=(40, 30), gap=1)
    model = WKM(2, beta=2, random_state=0).fit(table.assign(member=groups == 0))
    assert ari(groups, model.labels_) == 1 and model.weights_.loc[0].idxmax() == "member"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("infer_roles", [True, False])
def test_constant_columns_get_no_weight(method, infer_roles):
    table, _ = planted(gap=2)
    model = method(3, n_init=2, infer_roles=infer_roles, random_state=0)
    expected = model.fit(table).weights_
    weights = model.fit(table.assign(one=1.0, word="same")).weights_
    assert not weights[["one", "word"]].any(axis=None)
    np.testing.assert_allclose(weights[list(table)], expected, atol=1e-9)


@pytest.mark.parametrize("method", [OCIL, WOCIL])
@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_both_forms_work_whatever_the_levels_are_called(method, algorithm):
    table, groups = planted()
    renamed = table.assign(c0=table["c0"].cat.rename_categories(["zebra", "mole", "ant"]))
    model = method(3, algorithm=algorithm, n_init=3, random_state=0)
    np.testing.assert_array_equal(model.fit_predict(table), model.fit_predict(renamed))
    assert ari(groups, model.labels_) > 0.9 and model.history_["loss"].between(-1, 0).all()


def test_large_tables_take_the_batch_form():
    table, _ = planted(sizes=(5000, 5001))
    assert OCIL(2, n_init=1, random_state=0).fit(table).algorithm_ == "batch"
    assert OCIL(2, n_init=1, random_state=0).fit(table.head(10_000)).algorithm_ == "online"


@pytest.mark.parametrize("method", METHODS)
def test_running_out_of_passes_gives_a_warning(method):
    with pytest.warns(ClusteringWarning, match="Raise max_iter"):
        model = method(5, max_iter=1, random_state=0).fit(planted(gap=0, n_categorical=0)[0])
    assert model.n_iter_ == 1


@pytest.mark.parametrize("model", [WKM(beta=1.001), WKM(beta=-500), EWKM(gamma=1e-12)], ids=repr)
def test_extreme_settings_stay_finite(model):
    model.set_params(n_clusters=3, random_state=0).fit(planted()[0])
    assert np.isfinite(model.history_["loss"]).all() and np.allclose(model.weights_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("method", "setting", "value"),
    [
        (WKM, "beta", 1),
        (WKM, "beta", 0.5),
        (WKM, "beta", "8"),
        (WKM, "n_init", 0),
        (EWKM, "gamma", 0),
        (EWKM, "gamma", "scale"),
        (OCIL, "algorithm", "lloyd"),
        (WOCIL, "max_iter", 2.5),
    ],
)
def test_bad_settings_are_named(method, setting, value):
    with pytest.raises(ValueError, match=f"{setting} must be"):
        method(2, **{setting: value}).fit(planted()[0])
