"""KMFM's loss terms, settings and errors, and the committed results that rest on it."""

import numpy as np
import pandas as pd
import pytest
import torch

from gceals import KMFM
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import TableEncoder
from gceals.experiments.benchmarks import kmfm as ablations
from gceals.experiments.harness.settings import load_settings
from gceals.experiments.papers import kmfm_paper
from gceals.experiments.reproduce import check_cell, read_results
from gceals.models.deep.cross_networks import CrossNetworks, CrossObjective
from gceals.models.deep.networks import Rows
from gceals.models.deep.trainer import Phase, train
from gceals.theory.graphs import Kernel
from gceals.theory.metrics import ari

SMALL = pd.DataFrame({"age": [20, 22, 24, 60, 62, 64], "plan": list("aaabbb")})
AS_WRITTEN = {"softmax": "joint", "weighting": "none", "centre": False, "scaling": "standard"}


def planted(n=300):
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=n)
    table = pd.DataFrame(6 * np.eye(3)[groups] + rng.normal(size=(n, 3)), columns=list("xyz"))
    kind = np.where(rng.random(n) < 0.9, groups, rng.integers(3, size=n))
    return table.assign(kind=np.array(list("abc"))[kind], coin=rng.choice(["h", "t"], n)), groups


def moved(alpha, beta):
    """Train a few steps from one start, and return how far each of the four parts has gone."""
    data = TableEncoder().fit_encode(planted(100)[0])
    rows, network = Rows.stack([data.dense()]), CrossNetworks.build(3, data.n_levels, (2, 3), 8)
    start = network.initial_weights(np.random.default_rng(0))
    objective = CrossObjective(network, rows, alpha, beta, n_components=3)
    end = train(network, start, rows, [Phase(objective, 3)]).last
    parts = {name: end[name][0, 0].detach().numpy() - start[name] for name in start}
    return {name: step for name, step in parts.items() if name.endswith("weight")}


@pytest.mark.parametrize(
    ("alpha", "beta", "moving"),
    [
        (1, 0, ("encoder.numeric", "decoder.numeric")),
        (0, 0, ("encoder.categorical", "decoder.categorical")),
        (1, 1, ("encoder.numeric", "decoder.numeric", "encoder.categorical")),
        (0, 1, ("encoder.categorical", "decoder.categorical", "encoder.numeric")),
    ],
)
def test_each_term_moves_its_own_layers_and_no_others(alpha, beta, moving):
    for name, step in moved(alpha, beta).items():
        assert step.any() == name.startswith(moving), name


def test_the_estimator_passes_on_alpha_and_beta():
    table, _ = planted()
    history = KMFM(3, alpha=0.2, beta=3, max_epochs=4, random_state=0).fit(table).history_
    for prefix in ("", "validation_"):
        terms = history[[prefix + name for name in ("cross_entropy", "squared_error", "locality")]]
        np.testing.assert_allclose(history[prefix + "loss"], terms @ [0.2, 0.8, 3], rtol=1e-5)
    assert history["epoch"].tolist() == [1, 2, 3, 4]
    assert (history["loss"] != history["validation_loss"]).all()


def test_the_penalty_lowers_the_eigenvalues():
    table, _ = planted()
    plain, penalised = (
        KMFM(3, beta=beta, code_width=6, n_components=6, random_state=0).fit(table)
        for beta in (0, 100)
    )
    assert "locality" not in plain.history_
    assert penalised.projection_.eigenvalues.sum() < plain.projection_.eigenvalues.sum()


def test_training_stops_early_and_keeps_the_best_checked_state():
    model = KMFM(3, max_epochs=1000, random_state=0).fit(planted()[0])
    checked = model.history_.set_index("epoch")["validation_loss"].iloc[9::10]
    assert model.n_iter_ < 1000
    assert model.trained_.arrays["epoch"] == checked.idxmin()


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"kernel": "rbf"},
        {"kernel": "knn"},
        {"degree": 4, "gamma": 0.1},
        {"beta": 0, "numeric_depth": 1, "categorical_depth": 4},
        AS_WRITTEN | {"n_components": 3},
    ],
    ids=str,
)
def test_every_form_recovers_planted_clusters_in_new_rows(form):
    table, groups = planted(400)
    model = KMFM(3, random_state=0, **form).fit(table[:300])
    assert ari(groups[300:], model.predict(table[300:])) > 0.9
    assert KMFM(2, random_state=0, **form | {"n_components": 1, "centre": True}).fit_predict(
        SMALL
    ).tolist() == [0, 0, 0, 1, 1, 1]


def test_the_width_is_capped_at_the_rank():
    with pytest.warns(ClusteringWarning, match="rank"):
        model = KMFM(2, n_components=30, random_state=0).fit(SMALL)
    assert model.transform(SMALL).shape[1] < len(SMALL)
    assert not KMFM(2, random_state=0).fit(SMALL).warnings_


@pytest.mark.parametrize(("column", "lacking"), [("age", "categorical"), ("plan", "numeric")])
def test_one_type_of_column_gets_an_alternative(column, lacking):
    with pytest.raises(ValueError, match=f"no usable {lacking} column. Use GCEALS"):
        KMFM(2).fit(SMALL[[column]])


def test_a_kernel_with_negative_degrees_is_refused():
    with pytest.raises(ValueError, match="even degree"):
        KMFM(2, degree=3, scaling="none").fit(pd.concat([SMALL, SMALL.tail(1).assign(age=-500)]))


@pytest.mark.parametrize(
    "bad",
    [
        {"alpha": 1.5},
        {"beta": -1},
        {"numeric_depth": 0},
        {"n_components": 2.5},
        {"batch_size": None},
        {"validation_fraction": 0},
        {"kernel": "cosine"},
        {"gamma": "scale"},
        {"degree": 0},
        {"coef0": -1},
        {"softmax": "both"},
        {"weighting": True},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        KMFM(2, **bad).fit(SMALL)


@pytest.mark.parametrize("kernel", ["polynomial", "rbf", "knn"])
def test_a_step_makes_no_tensor_on_another_device(kernel):
    data = TableEncoder().fit_encode(planted(50)[0])
    rows, network = Rows.stack([data.dense()]), CrossNetworks.build(3, data.n_levels, (1, 1), 4)
    weights = network.initial_weights(np.random.default_rng(0), (1, 1))
    state = {name: torch.tensor(value) for name, value in weights.items()}
    objective = CrossObjective(network, rows, kernel=Kernel(kernel), n_components=2)
    with torch.device("meta"):
        objective.start(state, rows, network.encode_all(state, rows.table), 0)
        assert objective.terms(network, state, rows, 1)["loss"].isfinite().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_agrees_with_the_cpu():
    labels = [KMFM(3, device=d, random_state=0).fit_predict(planted()[0]) for d in ("cpu", "cuda")]
    assert ari(*labels) > 0.95


def test_the_committed_default_is_no_worse_than_kmeans():
    means = read_results("benchmark_kmfm").groupby("method")["ari"].mean()
    assert means["KMFM"] >= means["k-means on dummies"]


def one_cell(module, **key):
    return next(c for c in module.cells(load_settings()) if key.items() <= c.key.items())


@pytest.mark.parametrize(
    ("method", "protocol", "tolerance"),
    [("one cluster", "label_free", 1e-5), ("WKM", "published", 0.01), ("OCIL", "published", 0.01)],
)
def test_cheap_cells_of_table_4_agree_with_the_book(named_tables, method, protocol, tolerance):
    cell = one_cell(kmfm_paper, dataset="heart", method=method, protocol=protocol)
    check_cell(cell, ["ri", "nmi"], tolerance)


def test_the_default_on_heart_agrees_with_the_book(named_tables):
    cell = one_cell(kmfm_paper, dataset="heart", method="KMFM", protocol="label_free")
    check_cell(cell, ["ri", "nmi"], 0.05)


def test_the_form_as_written_trains_as_in_the_book(named_tables):
    """Its k-means hangs on rounding, being near chance, so we compare the first epochs' losses."""
    cell = one_cell(kmfm_paper, dataset="heart", method="KMFM", protocol="published")
    fresh = cell.rows().query("table == 'kmfm_figure2'")["loss"]
    saved = read_results("kmfm_figure2").query("dataset == 'heart' and seed == 0")["loss"]
    np.testing.assert_allclose(fresh[:5], saved[:5], rtol=0.01)


def test_every_mixed_table_is_in_the_committed_benchmark():
    planned = {(c.key["dataset"], c.key["seed"]) for c in ablations.cells(load_settings())}
    assert planned == set(read_results("benchmark_kmfm").set_index(["dataset", "seed"]).index)
