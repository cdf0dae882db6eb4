"""The API reference follows the package, and the README follows the results."""

import inspect
import re

import pytest

import gceals
from api_docstrings import Entry, completed, entries, parameters
from api_pages import BORROWED_METHODS, listed, methods
from readme_figures import README, passages, pattern, refreshed

LISTED = listed()


def test_every_top_level_name_is_in_the_reference():
    missing = set(gceals.__all__) - {name.partition(".")[0] for name in LISTED}
    assert not missing, "add them to a list in book/api/*.md"


def _undescribed(value):
    docstring = inspect.getdoc(value)
    assert docstring, f"{value.__qualname__} has no docstring"
    return [
        f"{value.__qualname__}: {name}"
        for name, entry in parameters(value, LISTED.values()).items()
        if not entry.description and f"`{name}`" not in docstring
    ]


def test_every_parameter_and_method_is_described():
    missing = []
    for name, value in LISTED.items():
        if name.startswith("theory."):  # their docstrings name the symbols of the equations
            continue
        if inspect.isfunction(value) or hasattr(value, "fit"):
            missing += _undescribed(value)
        if hasattr(value, "fit"):
            members = [getattr(value, m) for m in methods(value) if m not in BORROWED_METHODS]
            missing += [text for m in members if callable(m) for text in _undescribed(m)]
    assert not missing, "\n".join(sorted(set(missing)))


def test_an_estimator_is_documented_with_what_it_inherits():
    assert {"fit", "fit_predict", "predict", "assign", "transform"} <= set(methods(gceals.IDEC))
    docstring = completed(gceals.IDEC, [gceals.DEC])
    described = entries(docstring, "Parameters")
    assert list(described) == list(inspect.signature(gceals.IDEC).parameters)
    assert described["gamma"].kind == "float, default 0.1"
    assert "labels_" in entries(docstring, "Attributes")


def test_entries_can_share_a_description_or_lack_one():
    docstring = "Do it.\n\nParameters\n----------\na, b : int\n    One,\n    two.\nc\n"
    shared = Entry("int", "One,\ntwo.")
    assert entries(docstring, "Parameters") == {"a": shared, "b": shared, "c": Entry("", "")}


def test_the_readme_has_the_figures_of_the_results():
    text = README.read_text(encoding="utf-8")
    assert text == refreshed(text, passages()), "run `python book/readme_figures.py`"


def test_the_readme_has_no_measurement_that_is_not_checked():
    text = README.read_text(encoding="utf-8")
    spans = [pattern(passage).search(text).span() for passage in passages()]
    spans += [m.span() for m in re.finditer(r"(?s)```.*?```|`.*?`|(Python|Apache) [\d.]+", text)]
    unchecked = [
        found[0]
        for found in re.finditer(r"\d+\.\d+|\d+(?:%| (?:s|GB|MB|times)\b)", text)
        if not any(start <= found.start() < end for start, end in spans)
    ]
    assert not unchecked, "add their passages to book/readme_figures.py"


def test_refreshing_changes_the_figures_and_keeps_the_lines():
    text = "In 2 runs it takes 9.5\ns on 1,000 rows."
    assert refreshed(text, ["takes 12 s on 500 rows"]) == "In 2 runs it takes 12\ns on 500 rows."
    with pytest.raises(ValueError, match="must say this once"):
        refreshed(text, ["needs 12 s"])
