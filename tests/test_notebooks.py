"""The notebooks are the source: their inline tests pass, and package and book follow them."""

import ast
import importlib
import re
import subprocess
import sys
import types

import matplotlib as mpl
import matplotlib.pyplot as plt
import nbformat
import pytest
import yaml

from nbdev_pages import as_page, directives
from run_chapters import runnable_cells
from setup_cell import ROOT, chapters, repository_url, stamped

NOTEBOOKS = {
    path.relative_to(ROOT).with_suffix("").as_posix(): nbformat.read(path, as_version=4)
    for path in chapters()
}
MODULES = {
    name: f"gceals.{directives(cell)['default_exp']}"
    for name, notebook in NOTEBOOKS.items()
    for cell in notebook.cells
    if "default_exp" in directives(cell)
}


@pytest.mark.parametrize("name", MODULES)
def test_inline_tests_pass_against_the_package(name, monkeypatch):
    """The book runs a notebook's own copy of the code. Here its other cells meet the module."""
    scope = types.ModuleType("__main__")
    exported = vars(importlib.import_module(MODULES[name]))
    vars(scope).update({key: value for key, value in exported.items() if key[:2] != "__"})
    scope.display = print
    monkeypatch.setitem(sys.modules, "__main__", scope)
    monkeypatch.setattr(plt, "show", lambda: None)
    monkeypatch.chdir((ROOT / name).parent)
    with mpl.rc_context():
        for cell in runnable_cells(NOTEBOOKS[name]):
            if not directives(cell).keys() & {"export", "exporti"}:
                exec(compile(cell.source, f"{name}.ipynb, cell {cell.id}", "exec"), vars(scope))
                plt.close("all")


def test_every_module_can_be_imported():
    for module in MODULES.values():
        assert importlib.import_module(module).__name__ == module


def _modules_in(package):
    paths = (path for path in package.rglob("*.py") if path.stem not in ("__init__", "_modidx"))
    return {path.relative_to(package): path.read_text(encoding="utf-8") for path in paths}


def test_package_equals_a_fresh_export(tmp_path):
    (tmp_path / "pyproject.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())
    for name, notebook in NOTEBOOKS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    export = "from nbdev.doclinks import nbdev_export; nbdev_export()"
    subprocess.run([sys.executable, "-c", export], cwd=tmp_path, check=True)
    fresh, committed = _modules_in(tmp_path / "gceals"), _modules_in(ROOT / "gceals")
    stale = [str(path) for path in fresh | committed if fresh.get(path) != committed.get(path)]
    assert fresh
    assert not stale, "run `make export`, and delete any module whose notebook is gone"


def test_every_notebook_is_in_the_book():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    entries = [chapter for part in toc["parts"] for chapter in part["chapters"]]
    entries += [section for chapter in entries for section in chapter.get("sections", [])]
    assert NOTEBOOKS.keys() - {toc["root"], *(entry["file"] for entry in entries)} == set()


def test_notebooks_are_tidy():
    for name, notebook in NOTEBOOKS.items():
        assert notebook.cells[0].source.startswith("# "), f"{name} must open with its title"
        assert not any(cell.get("outputs") for cell in notebook.cells), f"{name}: `make export`"
        sources = ["".join(cell["source"]) for cell in stamped(notebook, repository_url())["cells"]]
        assert [cell.source for cell in notebook.cells] == sources, f"{name}: `make export`"


def test_setup_cell_does_nothing_where_the_package_is_installed(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *args, **kwargs: pytest.fail("it ran a command"))
    before = list(sys.path)
    exec(NOTEBOOKS["nbs/index"].cells[1].source, {})
    assert sys.path == before


def test_stamping_replaces_the_address():
    address = 'file:///a "folder"/gceals'
    cells = stamped(NOTEBOOKS["nbs/index"], address)["cells"]
    assert len(cells) == len(NOTEBOOKS["nbs/index"].cells)
    tree = ast.parse("".join(cells[1]["source"]))
    assert address in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]


def test_the_front_page_installs_from_the_address():
    cells = stamped(NOTEBOOKS["nbs/index"], "https://github.com/someone/tables")["cells"]
    text = "\n".join("".join(cell["source"]) for cell in cells)
    assert "\npip install git+https://github.com/someone/tables\n" in text
    assert repository_url() not in text


def test_the_front_pages_example_prints_its_result_as_a_script(capsys):
    example = next(cell for cell in NOTEBOOKS["nbs/index"].cells if ".fit(" in cell.source)
    exec(example.source, {"__name__": "__main__"})
    sizes = re.findall(r"Cluster \d, (\d+) birds: \w", capsys.readouterr().out)
    assert len(sizes) > 1 and sum(map(int, sizes)) == 344


def test_directives_become_tags():
    sources = ["#| export\nx = 1", "# | hide\ny = 2", "z = '#| export'"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    assert [(cell.source, cell.metadata.get("tags")) for cell in as_page(notebook).cells] == [
        ("x = 1", ["exported"]),
        ("y = 2", ["remove-cell"]),
        ("z = '#| export'", None),
    ]


def test_only_the_opening_imports_are_folded():
    text, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    opening = [code("#| export\nimport os"), code("import re\nuse_style()"), code("RERUN = None")]
    page = as_page(nbformat.v4.new_notebook(cells=[text(), *opening, text(), code("import sys")]))
    tags = [cell.metadata.get("tags") for cell in page.cells]
    assert tags == [None, ["hide-input"], ["remove-cell"], None, None, None]
    assert page.cells[1].source == "import os\n\nimport re\nuse_style()"


def test_a_prose_cell_becomes_the_paragraph_that_it_displays():
    cell = nbformat.v4.new_code_cell('#| prose\nMarkdown(f"It scores {score:.1f}.")')
    with pytest.raises(ValueError, match="End this `prose` cell"):
        as_page(nbformat.v4.new_notebook(cells=[cell]))
    shown = {"text/markdown": "It scores 66.4.", "text/plain": "<Markdown object>"}
    cell.outputs = [nbformat.v4.new_output("execute_result", shown)]
    (paragraph,) = as_page(nbformat.v4.new_notebook(cells=[cell])).cells
    assert (paragraph.cell_type, paragraph.source) == ("markdown", "It scores 66.4.")
