"""A Sphinx extension that turns nbdev notebooks into pages: it runs them and hides directives."""

import ast
import inspect
import itertools
import re
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from run_chapters import Run, run_chapters

DIRECTIVE = re.compile(r"^# ?\| *(\w+) *(.*)\n?", flags=re.MULTILINE)
TAGS = {
    "export": "exported",
    "exporti": "exported",
    "hide": "remove-cell",
    "hide_input": "hide-input",
    "scroll_output": "scroll-output",
    "default_exp": "remove-cell",
}

logger = logging.getLogger(__name__)
_runs: dict[str, Run] = {}


def directives(cell: nbformat.NotebookNode) -> dict[str, str]:
    """Map each nbdev directive of a code cell to its argument."""
    return dict(DIRECTIVE.findall(cell.source)) if cell.cell_type == "code" else {}


def _only_imports(cell: nbformat.NotebookNode) -> bool:
    return all(
        isinstance(node, ast.Import | ast.ImportFrom) or ast.unparse(node) == "use_style()"
        for node in ast.parse(cell.source).body
    )


def _fold_imports(notebook: nbformat.NotebookNode) -> None:
    """Gather the imports under the title in one folded cell, so that a page opens with prose."""
    opening = itertools.takewhile(lambda cell: cell.cell_type == "code", notebook.cells[1:])
    shown = [cell for cell in opening if "remove-cell" not in cell.metadata.get("tags", [])]
    if cells := list(filter(_only_imports, shown)):
        cells[0].source = "\n\n".join(cell.source for cell in cells)
        for cell in cells:
            cell.metadata.tags = ["hide-input" if cell is cells[0] else "remove-cell"]
        cells[0].metadata.mystnb = {"code_prompt_show": "Imports", "code_prompt_hide": "Imports"}


def _as_prose(cell: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Turn a `prose` cell into the Markdown that it displayed, so that it reads as a paragraph."""
    shown = [output.get("data", {}).get("text/markdown") for output in cell.outputs]
    paragraphs = [inspect.cleandoc("".join(text)) for text in shown if text]
    if not paragraphs:
        raise ValueError(f"End this `prose` cell with Markdown(...):\n{cell.source}")
    return nbformat.v4.new_markdown_cell("\n\n".join(paragraphs), id=cell.id)


def as_page(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Replace a notebook's directives with the cell tags that Jupyter Book understands."""
    notebook.cells = [
        _as_prose(cell) if "prose" in directives(cell) else cell for cell in notebook.cells
    ]
    for cell in notebook.cells:
        if found := directives(cell):
            cell.source = DIRECTIVE.sub("", cell.source)
            tags = {TAGS[name] for name in found if name in TAGS}
            cell.metadata.tags = sorted(tags.union(cell.metadata.get("tags", [])))
    _fold_imports(notebook)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    return notebook


def _run_notebooks(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    paths = {name: Path(env.doc2path(name)) for name in docnames}
    paths = {name: path for name, path in paths.items() if path.suffix == ".ipynb"}
    for name, run in zip(paths, run_chapters(list(paths.values())), strict=True):
        logger.info("ran %s in %.1f CPU-s", name, run.cpu_seconds)
        _runs[name] = run


def _read_notebook(app: Sphinx, docname: str, source: list[str]) -> None:
    if run := _runs.pop(docname, None):
        if run.failure:
            logger.warning("this cell failed:\n%s", run.failure, location=docname)
            app.env.note_reread()
        source[0] = nbformat.writes(run.notebook if run.failure else as_page(run.notebook))


def _unwrap_tagged_math(app: Sphinx, doctree: nodes.document) -> None:
    r"""Stop Sphinx from wrapping multi-line math in `split`, where MathJax refuses `\tag`."""
    for node in doctree.findall(nodes.math_block):
        if r"\tag" in node.astext() and not node["nowrap"]:
            node[:] = [nodes.Text(rf"\[{node.astext()}\]")]
            node["nowrap"] = True


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("env-before-read-docs", _run_notebooks)
    app.connect("source-read", _read_notebook)
    app.connect("doctree-read", _unwrap_tagged_math)
    return {"parallel_read_safe": True}
