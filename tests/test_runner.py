"""The settings, the runner, and reading results back."""

import json
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from gceals.experiments import reproduce
from gceals.experiments.harness import runner
from gceals.experiments.harness.runner import Cell, run_cells
from gceals.experiments.harness.settings import load_settings

SETTINGS = """\
[experiments]
results = out
[toy]
folds = 3  # a remark
gammas = 0.1, 0.5 1
[toy.quick]
folds = 2
"""


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (tmp_path / "settings.ini").write_text(SETTINGS)
    monkeypatch.chdir(tmp_path)
    return load_settings()


def squares(folder, x, folds=2):
    """Log the call, and die without warning if a file asks for it."""
    with Path(folder, "calls").open("a") as log:
        log.write(f"{x} ")
    if Path(folder, f"kill-{x}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return pd.DataFrame({"fold": range(folds), "value": x**2})


def toy_cells(settings):
    run = partial(squares, settings.path.parent, folds=settings["toy"].integer("folds"))
    return [Cell("gceals_toy", {"x": x}, partial(run, x)) for x in range(3)]


def calls():
    return Path("calls").read_text().split()


def test_a_killed_run_resumes(settings):
    Path("kill-1").touch()
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=run_cells, args=(toy_cells(settings), settings))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert not list(settings.results.glob("*.csv")), "half a table was written"

    Path("kill-1").unlink()
    (path,) = run_cells(toy_cells(settings), settings)
    assert calls() == ["0", "1", "1", "2"]
    assert pd.read_csv(path).groupby("x")["value"].sum().tolist() == [0, 3, 12]


def test_only_changed_or_forced_cells_are_recomputed(settings):
    cells = toy_cells(settings)
    run_cells(cells, settings)
    cells[2] = Cell("gceals_toy", {"x": 2}, partial(cells[2].run, folds=1))
    (path,) = run_cells(cells, settings)
    assert calls() == ["0", "1", "2", "2"] and len(pd.read_csv(path)) == 7
    run_cells(cells, settings, force=True)
    assert len(calls()) == 7


def test_a_failing_cell_leaves_the_old_table(settings):
    (path,) = run_cells(toy_cells(settings), settings)
    before = path.read_bytes()
    with pytest.raises(ZeroDivisionError):
        run_cells([Cell("gceals_toy", {"x": 9}, lambda: 1 / 0)], settings)
    assert path.read_bytes() == before


def test_a_cell_that_runs_elsewhere_is_left_until_last(settings):
    first, second, _ = toy_cells(settings)
    (settings.results / ".cells").mkdir(parents=True)
    lock = FileLock(runner._saved_path(first, settings).with_suffix(".lock"))
    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(lock.acquire).result()
        runs = runner._run_here([first, second], settings)
        assert next(runs) is second
        elsewhere.submit(lock.release)
        assert list(runs) == [first]


def test_rows_go_to_the_table_that_they_name(settings):
    rows = pd.DataFrame({"table": ["a", "b"], "acc": [0.5, None], "gamma": [None, 0.1]})
    paths = run_cells([Cell(("a", "b"), {"x": 0}, rows.copy)], settings)
    assert [path.read_text() for path in paths] == ["x,acc\n0,0.5\n", "x,gamma\n0,0.1\n"]


def test_dask_gives_the_same_table(settings):
    distributed = pytest.importorskip("distributed")
    (path,) = run_cells(toy_cells(settings), settings)
    here = path.read_bytes()
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(1, threads_per_worker=1, processes=False, **options) as cluster:
        run_cells(toy_cells(settings), settings, scheduler=cluster.scheduler_address, force=True)
    assert path.read_bytes() == here and len(calls()) == 6


@pytest.fixture
def toy_paper(settings, monkeypatch):
    monkeypatch.setattr(
        reproduce,
        "_cells",
        lambda module, s: toy_cells(s) if module == "papers.gceals_paper" else [],
    )
    return reproduce.reproduce(["gceals"])


def test_results_come_with_their_record(toy_paper):
    record = json.loads(toy_paper[0].with_suffix(".json").read_text())
    assert record["cells"][0]["call"]["keywords"] == {"folds": 3}
    assert record["environments"][0]["pandas"] == pd.__version__
    assert reproduce.provenance("gceals_toy").startswith("gceals_toy: profile full")


def test_a_quick_rerun_leaves_the_full_results(toy_paper):
    assert len(reproduce.read_results("gceals_toy", rerun="quick")) == 6
    assert len(reproduce.read_results("gceals_toy")) == 9


def test_check_cell_notices_stale_results(toy_paper, settings):
    cell = toy_cells(settings)[2]
    reproduce.check_cell(cell, ["value"], tolerance=0.01)
    with pytest.raises(ValueError, match="Unknown column 'valeu'"):
        reproduce.check_cell(cell, ["valeu"], tolerance=0.01)
    pd.read_csv(toy_paper[0]).eval("value = value + 0.1").to_csv(toy_paper[0], index=False)
    with pytest.raises(AssertionError, match="gceals_toy"):
        reproduce.check_cell(cell, ["value"], tolerance=0.01)


def test_unknown_names_list_the_choices(toy_paper):
    with pytest.raises(ValueError, match=r"Unknown table 'table2'.*gceals_toy"):
        reproduce.reproduce(["table2"])
    with pytest.raises(ValueError, match=r"Unknown benchmark 'sped'.*speed"):
        reproduce.benchmark(["sped"])
    with pytest.raises(ValueError, match=r"Unknown profile 'fast'.*quick"):
        reproduce.reproduce(profile="fast")


def test_settings_saved_by_notepad(settings):
    settings.path.write_text(SETTINGS, encoding="utf-8-sig", newline="\r\n")
    quick = load_settings(profile="quick")["toy"]
    assert quick.integer("folds") == 2 and quick.numbers("gammas") == (0.1, 0.5, 1)


def test_mistakes_in_the_settings_are_named(settings):
    with pytest.raises(ValueError, match=r"`gammas` in section \[toy\] must be a list of whole"):
        settings["toy"].integers("gammas")
    with pytest.raises(ValueError, match=r"lack `epochs` in section \[toy\]"):
        settings["toy"].integer("epochs")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        load_settings("absent.ini")
    settings.path.write_text(SETTINGS + "folds = 4\n")
    with pytest.raises(ValueError, match=r"not a valid INI.*'folds'"):
        load_settings()


def test_settings_are_found_beside_the_package(tmp_path, monkeypatch):
    """On Colab the working folder is outside the clone, and may hold another project's file."""
    (tmp_path / "settings.ini").write_text("[DEFAULT]\nlib_name = other\n")
    monkeypatch.chdir(tmp_path)
    assert load_settings().path == Path(__file__).resolve().parents[1] / "settings.ini"
    monkeypatch.setattr("gceals.__file__", str(tmp_path / "gceals/__init__.py"))
    with pytest.raises(FileNotFoundError, match="--settings"):
        load_settings()
