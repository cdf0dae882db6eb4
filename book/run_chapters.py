"""Run the book's notebooks in parallel, each in a fresh process.

Importing torch, scikit-learn and seaborn takes longer than most chapters do, so the processes are
forked from one that has imported them already.
"""

import multiprocessing
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import nbformat

PRELOADED = [
    "execnb.shell",
    "jupyter_book.cli.main",
    "matplotlib_inline.backend_inline",
    "nbformat",
    "seaborn",
    "sklearn.cluster",
    "sklearn.mixture",
    "torch._dynamo",
]
CELL_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Run:
    """A notebook with its outputs, and the traceback that stopped it, if one did."""

    notebook: nbformat.NotebookNode
    cpu_seconds: float
    failure: str | None = None


def runnable_cells(notebook: nbformat.NotebookNode) -> list[nbformat.NotebookNode]:
    """List the code cells."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _run(path: Path) -> Run:
    from execnb.shell import CaptureShell, format_exc  # patches IPython, so only in the workers

    notebook = nbformat.read(path, as_version=4)
    os.chdir(path.parent)
    shell = CaptureShell(mpl_format="retina", timeout=CELL_TIMEOUT_SECONDS)
    for cell in runnable_cells(notebook):
        cell.outputs = nbformat.from_dict(list(shell.run(cell.source)))
        if shell.exc:
            failure = f"{cell.source}\n\n{''.join(format_exc(shell.exc))}"
            return Run(notebook, time.process_time(), failure)
    return Run(notebook, time.process_time())


def run_chapters(paths: Sequence[Path]) -> Iterator[Run]:
    """Run the notebooks, each in its own folder, and yield the runs in order."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with ProcessPoolExecutor(mp_context=context, max_tasks_per_child=1) as pool:
        yield from pool.map(_run, paths)
