"""Two worker processes give what one process gives, also when one of them dies part-way."""

import configparser
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import NAMES, brief, planted

from gceals.cli import main
from gceals.experiments.papers import gceals_paper
from gceals.experiments.papers.gceals_paper import cells as all_cells

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")


class DiesOnce(distributed.WorkerPlugin):
    """End the first worker that starts a task after it has finished one, and leave a file."""

    name = "dies-once"

    def __init__(self, grave):
        self.grave, self.has_finished = grave, False

    def transition(self, key, start, finish, **kwargs):
        self.has_finished |= (start, finish) == ("executing", "memory")
        if finish == "executing" and self.has_finished:
            try:
                self.grave.touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["healthy", "one worker dies"])
def troubled(request, client, tmp_path):
    """The client of a cluster that has both workers, and may be about to lose one."""
    client.wait_for_workers(2, timeout=120)
    if request.param == "healthy":
        yield client
    else:
        client.register_plugin(DiesOnce(tmp_path / "died"))
        yield client
        client.unregister_worker_plugin(DiesOnce.name)
        assert (tmp_path / "died").exists()


@pytest.fixture(scope="module")
def new_rows():
    """Rows with missing cells, one far out and one with an unseen level, under an odd index."""
    table, _ = planted(sizes=(300, 200, 100), seed=1)
    table = table.astype({"c0": object}).mask(np.random.default_rng(0).random(table.shape) < 0.05)
    table.loc[7, "x0"], table.loc[500, "c0"] = 1000, "unseen"
    return table.set_axis(3 * table.index + 10).iloc[:, ::-1]


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_labels_a_dask_frame(name, client, new_rows):
    model = brief(name, 3).fit(planted()[0])
    lazy = model.assign(dd.from_pandas(new_rows, npartitions=3))
    result = client.compute(lazy).result()
    assert lazy.npartitions == 3 and lazy.dtypes.equals(result.dtypes)
    pd.testing.assert_frame_equal(result, model.assign(new_rows), atol=1e-4)
    assert result["novel"].iloc[[7, 500]].all()


def test_files_are_labelled_partition_by_partition(troubled, new_rows, tmp_path):
    model = brief("GCEALS", 3).fit(planted()[0])
    dd.from_pandas(new_rows, npartitions=12).to_parquet(tmp_path / "rows")
    frame = dd.read_parquet(tmp_path / "rows")
    frame = frame[frame.index.to_series() >= 200]  # which empties the first partition
    labelled = troubled.compute(frame.assign(cluster=model.predict(frame))).result()
    kept = new_rows.loc[200:]
    assert labelled.index.equals(kept.index)
    np.testing.assert_array_equal(labelled["cluster"], model.predict(kept))


def test_labels_can_be_added_inside_partitions(client, new_rows, tmp_path):
    """The tutorial's recipe, where Dask reads only the columns that a later step needs."""
    model, rows = brief("WKM", 3).fit(planted()[0]), new_rows.set_axis(new_rows.index // 10)
    dd.from_pandas(rows, npartitions=4, sort=False).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path).map_partitions(lambda part: part.assign(**model.assign(part)))
    means = client.compute(frame.groupby("cluster")["x1"].mean()).result().sort_index()
    np.testing.assert_allclose(means, rows["x1"].groupby(model.predict(rows)).mean())


def test_mistakes_are_reported_before_any_work(new_rows):
    model, frame = brief("WKM", 3), dd.from_pandas(new_rows, npartitions=2)
    with pytest.raises(ValueError, match=r"in memory.*sample"):
        model.fit(frame)
    with pytest.raises(ValueError, match="lacks 'x1'"):
        model.fit(planted()[0]).assign(frame.drop(columns="x1"))


def quick_cells(settings):
    """Leave out a method that no setting shortens. "Default GCEALS" runs the same function."""
    return [cell for cell in all_cells(settings) if cell.key.get("method") != "Journal G-CEALS"]


def reproduce(folder, *options):
    """Run a small version of the G-CEALS paper's Table 2, and return its rows."""
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).parents[1] / "settings.ini", encoding="utf-8")
    settings["gceals"].update(settings["gceals.quick"])
    settings["gceals"].update(datasets="breast_cancer", folds="2", epochs="20", dkm_epochs="10")
    with (folder / "settings.ini").open("w", encoding="utf-8") as file:
        settings.write(file)
    command = ["reproduce", "gceals_table2", "--settings", str(folder / "settings.ini"), *options]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gceals_paper, "cells", quick_cells)
        assert main(command) == 0
    return pd.read_csv(folder / settings["experiments"]["results"] / "gceals_table2.csv")


@pytest.fixture(scope="module")
def in_one_process(named_tables, tmp_path_factory):
    return reproduce(tmp_path_factory.mktemp("alone"))


@pytest.mark.parametrize("troubled", ["one worker dies"], indirect=True)
def test_reproduce_on_a_cluster(troubled, in_one_process, tmp_path):
    rows = reproduce(tmp_path, "--scheduler", troubled.scheduler.address)
    assert rows["method"].nunique() > 4
    pd.testing.assert_frame_equal(rows, in_one_process, atol=1e-3)
