"""What every estimator promises: the faults that users of other tools report must not be ours."""

import pickle
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from estimators import CHOOSE_K, NAMES, NEURAL, brief, make, planted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gceals.data.columns import ClusteringWarning
from gceals.theory.metrics import ari

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::gceals.data.columns.ClusteringWarning"
)

T = pd.DataFrame({"age": [20, 22, 24, 60, 62, 64], "plan": list("aaabbb")})
HALVES = [0, 0, 0, 1, 1, 1]
TABLE, GROUPS = planted()


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def small(name):
    """A default fit of `T`."""
    return make(name, 2).fit(T)


@pytest.fixture(scope="module")
def fitted(name):
    """A default fit of three planted groups."""
    return make(name, 3).fit(TABLE)


def outputs(model, table):
    """Everything that the model says about each row, side by side."""
    methods = [m for m in ("predict", "predict_proba", "transform") if hasattr(model, m)]
    return np.column_stack([getattr(model, method)(table) for method in methods])


def assert_same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-4, atol=1e-4)


def roles(model):
    return model.encoder_.summary().set_index("column")["role"].to_dict()


# Finding clusters


def test_planted_clusters_are_recovered(fitted):
    assert ari(GROUPS, fitted.labels_) > 0.95
    assert fitted.n_clusters_ == 3 and not fitted.warnings_
    unseen, groups = planted(seed=1)
    assert ari(groups, fitted.predict(unseen)) > 0.9


def test_six_rows_need_no_arguments(small):
    assert small.labels_.tolist() == HALVES
    assert roles(small) == {"age": "numeric", "plan": "categorical"}


def test_clusters_are_numbered_by_size(name):
    table = pd.concat([T.iloc[::-1], pd.DataFrame({"age": [23], "plan": ["a"]})])
    for seed in (0, 1):
        assert brief(name, 2, seed).fit_predict(table).tolist() == [1, 1, 1, 0, 0, 0, 0]


def test_history_is_a_finite_table(fitted):
    assert len(fitted.history_) and fitted.history_["epoch"].is_monotonic_increasing
    assert np.isfinite(fitted.history_["loss"]).all()


def test_probabilities_and_confidence_follow_the_labels(fitted):
    assigned = fitted.assign(TABLE.set_axis(TABLE.index + 1000))
    assert assigned.index[0] == 1000 and (assigned["cluster"] == fitted.labels_).all()
    assert ("confidence" in assigned) == hasattr(fitted, "predict_proba")
    if "confidence" in assigned:
        probabilities = fitted.predict_proba(TABLE)
        assert (probabilities.argmax(axis=1) == fitted.labels_).all()
        assert_same(probabilities.sum(axis=1), 1)
        assert_same(probabilities.max(axis=1), assigned["confidence"])


def test_labels_come_from_the_start_that_was_kept(name):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 3))).assign(side=rng.choice(list("abcd"), 200))
    model = brief(name, 4, n_init=5)
    labels = model.fit_predict(noise)
    assert (labels == model.predict(noise)).all()
    assert (np.diff(np.bincount(labels)) <= 0).all()
    assert model.n_clusters_ == 4 or "of the 4 clusters" in " ".join(model.warnings_)


@pytest.mark.parametrize("method", NEURAL)
def test_more_epochs_do_not_wander(method):
    table, groups = planted(sizes=(100, 100), gap=2.5)
    short, long = (make(method, 2, max_epochs=epochs).fit(table) for epochs in (20, 2000))
    assert ari(groups, long.labels_) > ari(groups, short.labels_) - 0.1
    assert len(long.history_) < 2000, "the stopping rule never fired"


@pytest.mark.parametrize("method", CHOOSE_K)
def test_the_number_of_clusters_is_chosen(method):
    table, groups = planted(sizes=(50, 50, 50))
    model = make(method, "auto", max_clusters=5).fit(table)
    assert model.n_clusters_ == 3 and ari(groups, model.labels_) > 0.95 and not model.warnings_
    assert {2, 3, 4} <= set(model.k_evidence_["n_clusters"])
    with pytest.warns(ClusteringWarning, match="structure"):
        model.fit(np.random.default_rng(0).uniform(size=(150, 4)))
    assert model.n_clusters_ >= 2


# Reading the table


def test_every_kind_of_missing_cell_is_one_thing(name):
    def fit(first, second):
        plan = pd.Series(["a", first, "a", "b", second, "b"], dtype=object)
        table = T.assign(plan=plan, visits=[1, 2, first, 8, 9, second])
        return outputs(brief(name, 2).fit(table), table)

    expected = fit(np.nan, np.nan)
    assert len(expected) == 6 and np.isfinite(expected).all()
    assert_same(fit(None, pd.NA), expected)


def test_storage_types_do_not_matter(name):
    model = brief(name, 2)
    expected = outputs(model.fit(T), T)
    for age, plan in [("Int64", "string"), ("float32", "category"), ("int64", object)]:
        table = T.astype({"age": age, "plan": plan})
        assert_same(outputs(model, table), expected)
        assert_same(outputs(model.fit(table), table), expected)


def test_roles_can_be_overridden(name):
    table = T.assign(zone=[1, 1, 2, 7, 7, 9], noise=[5.0, 1, 4, 2, 6, 3])
    model = brief(name, 2, categorical=["zone"], ignore=["noise"]).fit(table)
    assert (roles(model)["zone"], roles(model)["noise"]) == ("categorical", "ignored")
    assert (model.predict(table.drop(columns="noise")) == model.labels_).all()


@pytest.mark.parametrize("column", ["age", "plan"])
def test_one_type_of_column(name, column):
    if name == "KMFM":
        with pytest.raises(ValueError, match="GCEALS"):
            make(name, 2).fit(T[[column]])
    else:
        assert make(name, 2).fit_predict(T[[column]]).tolist() == HALVES


def test_an_array_is_a_table(name):
    rows = np.c_[T["age"], [3, 3, 3, 5, 5, 5]]
    model = brief(name, 2, categorical=[1]).fit(rows)
    assert roles(model) == {"x0": "numeric", "x1": "categorical"}
    assert (model.predict(rows.tolist()) == model.labels_).all()


def test_identifiers_are_set_aside_and_dates_are_numbers(name):
    table = pd.concat([T] * 100, ignore_index=True).assign(
        id=[f"C{i:03}" for i in range(600)],
        joined=pd.date_range("2020-01-01", periods=600).strftime("%Y-%m-%d"),
        town=["Oslo", "Rome"] * 280 + [f"village {i}" for i in range(40)],
    )
    model = brief(name, 2).fit(table)
    assert (roles(model)["id"], roles(model)["joined"]) == ("identifier", "date")
    assert model.encoder_.transform(table).shape == (600, 2 + 2 + 3)


def test_constant_huge_and_repeated_columns(name):
    table = TABLE.assign(zero=0.0, huge=1e7 + TABLE["x0"], twin=TABLE["x1"])
    model = make(name, 3).fit(table)
    assert np.isfinite(outputs(model, table)).all() and np.isfinite(model.history_["loss"]).all()
    assert ari(GROUPS, model.labels_) > 0.9


def test_more_columns_than_rows(name):
    table, _ = planted(sizes=(8, 6), n_numeric=40)
    assert np.isfinite(outputs(brief(name, 2).fit(table), table)).all()


def test_the_table_is_left_as_it_was(name):
    table = TABLE.mask(np.random.default_rng(0).random(TABLE.shape) < 0.1)
    before = table.copy()
    assert len(brief(name, 3).fit(table).predict(table)) == len(table)
    pd.testing.assert_frame_equal(table, before)


def test_a_large_table_needs_memory_in_proportion(name):
    table, _ = planted(sizes=[16_667] * 6, n_numeric=10, n_categorical=5)
    model = brief(name, 6)
    tracemalloc.start()
    try:
        model.fit(table)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(model.labels_) == len(table) >= model.n_fit_rows_
    assert peak < 40 * 8 * table.size  # a matrix of all pairs of rows would take 160 times this


# New rows


def test_a_row_alone_is_the_same_row(fitted):
    whole = outputs(fitted, TABLE)
    assert_same(outputs(fitted, TABLE.iloc[[4]]), whole[[4]])
    assert_same(outputs(fitted, TABLE.iloc[::-7]), whole[::-7])


def test_columns_are_matched_by_name(fitted):
    shuffled = TABLE.iloc[:, ::-1].assign(extra="x")
    assert_same(outputs(fitted, shuffled), outputs(fitted, TABLE))
    with pytest.raises(ValueError, match="lacks 'c1'"):
        fitted.predict(TABLE.drop(columns="c1"))


def test_levels_are_frozen(small):
    assert_same(outputs(small, T.head(2)), outputs(small, T)[:2])
    new = pd.DataFrame({"age": [21, 21, 63], "plan": ["z", "y", None]})
    result = outputs(small, new)
    assert result.shape[1] == outputs(small, T).shape[1] and np.isfinite(result).all()
    assert_same(result[0], result[1])
    assert small.novel(new).tolist() == [True, True, False]
    assert small.encoder_.check(new).unseen == {"plan": {"z": 1, "y": 1}}


def test_a_far_row_is_labelled_and_flagged(small):
    new = pd.DataFrame({"age": [61, 1000, 1e30], "plan": ["b"] * 3})
    assigned = small.assign(new)
    assert assigned["cluster"].isin([0, 1]).all() and np.isfinite(outputs(small, new)).all()
    assert assigned["novel"].tolist() == [False, True, True] and not small.novel(T).any()


def test_clone_pipeline_and_pickle(name):
    table = T.assign(plan=[1, 1, 1, 2, 2, 2])
    model = brief(name, 2, categorical=["plan"])
    pipeline = clone(make_pipeline(FunctionTransformer(), model)).fit(table)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert_same(outputs(copy, table), outputs(model.fit(table), table))
    with pytest.raises(NotFittedError):
        clone(model).predict(table)


# Seeds


def test_only_the_seed_decides(name):
    def global_state():
        legacy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps([random.getstate(), legacy, torch.get_rng_state().tolist()])

    table, groups = planted(gap=1)
    before = global_state()
    first = brief(name, 5).fit(table)
    again = brief(name, np.int64(5), np.int64(0)).fit(table, groups)
    np.testing.assert_array_equal(outputs(again, table), outputs(first, table))
    brief(name, 5, None).fit(table)
    others = (brief(name, 5, seed).fit(table) for seed in range(1, 6))  # two can find one optimum
    assert any(not other.history_["loss"].equals(first.history_["loss"]) for other in others)
    assert global_state() == before


# Bad input


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (T.head(0), {}, "no rows"),
        (T.head(1), {}, "only one row"),
        (T.assign(age=1, plan=None), {}, "no usable column"),
        (T, {"ignore": ["age", "plan"]}, "no usable column"),
        (T.assign(age=[1, 2, np.inf, 4, 5, 6]), {}, "'age' has an infinite.*row 3. Replace"),
        (T.set_axis(["age", "age"], axis=1), {}, "named 'age'. Rename"),
        (T, {"ignore": ["agee"]}, "'agee'.*columns are 'age', 'plan'"),
        (T, {"categorical": "plans"}, "'plans'.*columns are 'age', 'plan'"),
        (T.iloc[[0, 1, 5] * 10], {"n_clusters": 5}, "5 clusters.*only 3 distinct rows"),
        (T, {"n_clusters": 0}, "n_clusters must be"),
        (T, {"n_clusters": 2.5}, "n_clusters must be"),
        (T, {"scaling": "robust"}, "scaling must be one of"),
        (T, {"random_state": -1}, "random_state must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(name, table, settings, message):
    model = make(name, 2).set_params(**settings)
    with pytest.raises(ValueError, match=message):
        model.fit(table)
    with pytest.raises(NotFittedError):
        model.predict(T)


def test_bad_new_rows_are_named(small):
    with pytest.raises(ValueError, match="no rows"):
        small.predict(T.head(0))
    with pytest.raises(ValueError, match="'age' has an infinite"):
        small.predict(T.assign(age=-np.inf))
    with pytest.warns(ClusteringWarning, match="'age'.*'old'"):
        assert len(small.predict(T.assign(age=[20, 22, 24, 60, 62, "old"]))) == 6


@pytest.mark.parametrize("method", sorted(set(NAMES) - set(CHOOSE_K)))
def test_other_methods_need_a_number_of_clusters(method):
    with pytest.raises(ValueError, match=r"cannot choose.*GCEALS"):
        make(method, "auto").fit(T)


@pytest.mark.parametrize("method", NEURAL)
def test_a_non_finite_loss_is_an_error(method):
    with pytest.raises(ValueError, match=r"finite.*learning.rate"):
        brief(method, 3, learning_rate=1e30).fit(TABLE)


@pytest.mark.parametrize("method", NEURAL)
def test_an_unknown_device_is_named(method):
    with pytest.raises(ValueError, match="'abacus'"):
        brief(method, 2, device="abacus").fit(T)


# On a GPU


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("method", NEURAL)
def test_cuda_agrees_with_the_cpu(method):
    cpu, cuda = (brief(method, 3, device=device).fit(TABLE) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.history_["loss"], cpu.history_["loss"], rtol=1e-2, atol=1e-4)

    cpu, cuda = (make(method, 3, device=device).fit(TABLE) for device in ("cpu", "cuda"))
    assert ari(cpu.labels_, cuda.labels_) > 0.95
    assert b"torch" not in pickle.dumps(cuda), "a model fitted on a GPU must load without one"
