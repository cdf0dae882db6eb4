"""People learn from this code. These are the rules of style that ruff has no check for."""

import ast
import json

import pytest

from setup_cell import ROOT, chapters

MAX_EXPORTED_LINES = 80  # about two screens
CELLS = {
    f"{path.relative_to(ROOT).as_posix()}, cell {cell['id']}": "".join(cell["source"])
    for path in chapters()
    for cell in json.loads(path.read_bytes())["cells"]
    if cell["cell_type"] == "code"
}


def _is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_imports(source):
    """List the underscore names that the source imports from the package."""
    return [
        name.name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("gceals"))
        for name in node.names
        if _is_private(name.name)
    ]


def _is_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.ListComp | ast.JoinedStr)


def _is_condition(node):
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in ("bool", "isinstance", "hasattr", "any", "all")
    return isinstance(node, ast.Compare | ast.BoolOp)


def products_with_a_condition(source):
    """List the places where a list, tuple or string is multiplied by a condition."""
    return [
        ast.unparse(node)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        for one, other in [(node.left, node.right), (node.right, node.left)]
        if _is_sequence(one) and _is_condition(other)
    ]


def _holds_no_logic(node):
    """Tell a docstring, or a constructor that only stores its arguments, as scikit-learn asks."""
    if isinstance(node, ast.FunctionDef) and node.name == "__init__":
        return all(isinstance(getattr(line, "value", None), ast.Name) for line in node.body)
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def excess_length(source):
    """Give the number of lines that a reader must follow in an exported cell, if too many."""
    if not source.startswith("#| export"):
        return []
    skimmed = filter(_holds_no_logic, ast.walk(ast.parse(source)))
    length = len(source.splitlines()) - sum(node.end_lineno - node.lineno + 1 for node in skimmed)
    return [f"{length} lines"] if length > MAX_EXPORTED_LINES else []


@pytest.mark.parametrize("rule", [private_imports, products_with_a_condition, excess_length])
def test_every_cell_keeps_the_rule(rule):
    faults = [f"{place}: {fault}" for place in CELLS for fault in rule(CELLS[place])]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("rule", "bad", "good"),
    [
        (private_imports, "from gceals.data import _table", "from gceals import __version__"),
        (products_with_a_condition, "['More'] * (n > 20)", "['More'] * (n - 20)"),
        (products_with_a_condition, "(not one) * f'{noun}s'", "weights * (counts > 0)"),
        (excess_length, "#| exporti\n" + "x = 1\n" * 80, "#| export\n'''" + "\n" * 80 + "'''"),
    ],
    ids=["import", "list", "string", "length"],
)
def test_the_rules_tell_bad_from_good(rule, bad, good):
    assert rule(bad) and not rule(good)
