"""The committed G-CEALS results are complete, and the code still produces them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine

from gceals.experiments.harness.settings import load_settings
from gceals.experiments.papers import gceals_paper
from gceals.experiments.papers.protocols import Folds
from gceals.experiments.reproduce import check_cell, read_results

CELLS = {
    (cell.key["dataset"], cell.key["method"], cell.key["seed"]): cell
    for cell in gceals_paper.cells(load_settings())
    if "method" in cell.key
}


@pytest.mark.parametrize(
    "key",
    [
        ("olive", "One cluster", 0),
        ("olive", "K-means on X", 1),
        ("vehicle", "GMM on X", 2),
        ("breast_cancer", "K-means on Z", 0),
        ("breast_cancer", "DEC", 1),
        ("breast_cancer", "G-CEALS K-means", 0),
    ],
    ids=str,
)
def test_a_cell_recomputes_to_its_committed_scores(key, named_tables):
    check_cell(CELLS[key], ["fold", "acc"], tolerance=0.02)  # two held-out rows, for rounding


@pytest.mark.parametrize("table", sorted({name for c in CELLS.values() for name in c.tables}))
def test_every_cell_has_every_fold_under_both_protocols(table):
    counts = read_results(table).groupby(["dataset", "method", "seed"])[["acc", "nmi"]].count()
    assert set(counts.index) == {key for key, cell in CELLS.items() if table in cell.tables}
    assert (counts == 2 * load_settings()["gceals"].integer("folds")).all(axis=None)


@pytest.mark.parametrize(
    "method", ["G-CEALS GMM", "IDEC", "DKM", "CNN K-means", "GMM on Z", "Journal G-CEALS"]
)
def test_label_free_answers_ignore_the_labels(method, monkeypatch):
    """With the classes shuffled, `label_free` must hand the scorer the very same clusters."""
    section = load_settings(profile="quick")["gceals"]
    _, run = gceals_paper._methods(section, "tuandromd")[method]
    wines = Folds.split(*load_wine(return_X_y=True), n_folds=2, seed=0)
    shuffled = Folds(wines.X, np.random.default_rng(0).permutation(wines.y), wines.held_out)
    monkeypatch.setattr(Folds, "score", lambda self, fold, labels: {"labels": labels.tolist()})
    first, second = (run(folds, 0).query("protocol == 'label_free'") for folds in (wines, shuffled))
    assert first["labels"].tolist() == second["labels"].tolist()


def test_a_label_free_gamma_outside_the_grid_is_refused():
    with pytest.raises(ValueError, match="not among"):
        gceals_paper.Sweep((0.1, 0.2), 1.0, 10, 1e-3, 5, latent_dim=5)


def test_a_settings_file_with_one_seed_and_no_grid_of_epochs_still_works():
    settings = load_settings()
    old = dict(settings["gceals"].values, seed="4")
    for name in "seeds", "choose_every", "compiled":
        del old[name]
    listed = gceals_paper.cells(replace(settings, sections={"gceals": old}))
    assert {cell.key["seed"] for cell in listed if "method" in cell.key} == {4}


def test_no_cell_of_table_5_is_cut_short():
    section, rows = load_settings()["gceals"], read_results("gceals_table5")
    assert set(rows["n_gammas"]) == {len(section.numbers("gammas"))}
    assert set(rows["max_epochs"]) == {section.integer("epochs")}
