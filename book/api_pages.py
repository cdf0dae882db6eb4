"""A Sphinx extension that documents the names which the pages of `book/api` list.

A page lists them in a comment, by their path below `gceals`: `<!-- api: theory.metrics.ari -->`.
"""

import inspect
import pkgutil
import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import gceals
from api_docstrings import completed

PAGES = Path(__file__).parent / "api"
LIST = re.compile(r"<!-- api:(.*?)-->", flags=re.DOTALL)
BORROWED_METHODS = ("fit_predict", "fit_transform")  # scikit-learn's, which every user meets
# The encoder's other methods serve the estimators.
ONLY_METHODS = {"TableEncoder": ["fit", "transform", "get_feature_names_out", "summary", "check"]}
ENTRY = """\
### `{short_name}`

```{{eval-rst}}
.. {directive}:: {path}
{options}
```

Source and examples: [](/{notebook})
"""


def listed() -> dict[str, Any]:
    """Map each listed name to its class or function."""
    text = "\n".join(page.read_text(encoding="utf-8") for page in sorted(PAGES.glob("*.md")))
    names = " ".join(LIST.findall(text)).split()
    return {name: pkgutil.resolve_name(f"gceals.{name}") for name in names}


def methods(cls: type) -> list[str]:
    """List the public methods and properties that a class has from this package, `fit` first."""
    if cls.__name__ in ONLY_METHODS:
        return ONLY_METHODS[cls.__name__]
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("gceals.")]
    names = [
        name
        for base in ours
        for name, member in vars(base).items()
        if not name.startswith(("_", "set_")) and _is_method(member) and hasattr(cls, name)
    ]
    names += [name for name in BORROWED_METHODS if hasattr(cls, name)]
    return sorted(set(names), key=lambda name: (name != "fit", name))


def _is_method(member: Any) -> bool:
    return inspect.isroutine(member) or isinstance(member, property)


def _path(name: str, value: Any) -> str:
    """Return the path to import from: `gceals` itself, or else the module that defines it."""
    return f"{value.__module__}.{value.__name__}" if "." in name else f"gceals.{name}"


def _entry(name: str, value: Any) -> str:
    source = Path(inspect.getmodule(value).__file__).read_text(encoding="utf-8")
    notebook = re.search(r"File to edit: \S*?(nbs/\S+\.ipynb)", source)[1]
    directive, options = "autofunction", ""
    if inspect.isclass(value) and issubclass(value, BaseException):
        directive = "autoexception"
    elif inspect.isclass(value):
        directive = "autoclass"
        for method in methods(value):
            kind = "property" if isinstance(getattr(value, method), property) else "method"
            options += f"\n   .. auto{kind}:: {method}\n"
    return ENTRY.format(
        short_name=value.__name__,
        directive=directive,
        path=_path(name, value),
        options=options,
        notebook=notebook,
    )


def _entries(match: re.Match[str]) -> str:
    values = listed()
    return "\n".join(_entry(name, values[name]) for name in match[1].split())


def _top_level_table(match: re.Match[str]) -> str:
    rows = ["| Name | What it does |", "|---|---|"]
    for name in gceals.__all__:
        value = getattr(gceals, name)
        target = f"gceals.{name}.load" if inspect.ismodule(value) else f"gceals.{name}"
        summary = inspect.getdoc(value).partition("\n")[0]
        rows.append(f"| {{py:obj}}`{name} <{target}>` | {summary} |")
    return "\n".join(rows)


def _fill(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname.startswith("book/api/"):
        source[0] = LIST.sub(_entries, source[0])
        source[0] = re.sub(r"<!-- top-level names -->", _top_level_table, source[0])


def _complete(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]
) -> None:
    if name.rpartition(".")[2] in BORROWED_METHODS:
        lines[:] = lines[:1]  # the rest describes arguments that only scikit-learn's own take
    elif kind in ("class", "function", "method") and not name.startswith("gceals.theory."):
        lines[:] = [*completed(value, listed().values()).splitlines(), ""]


def _escape_prose(app: Sphinx, *arguments: Any) -> None:
    """Keep reStructuredText from taking `labels_` for a link, or `|x|` for a substitution."""
    *_, lines = arguments
    code_or_markup = re.compile(r"(`+[^`]+`+)|(\||(?<=\w)_\b)")
    lines[:] = [code_or_markup.sub(lambda m: m[1] or "\\" + m[2], line) for line in lines]


def _quotes_as_code(app: Sphinx, *arguments: Any) -> None:
    """Set a value such as "auto" as code, so that its quotes stay straight and it can be copied."""
    *_, lines = arguments
    code_or_quoted = re.compile(r'(`+[^`]+`+)|((?<![^\s(])"[\w*]+"(?![^\s.,:;)]))')
    for number, line in enumerate(lines):
        if not line.startswith((":type", ":vartype")):
            lines[number] = code_or_quoted.sub(lambda m: m[1] or f"`{m[2]}`", line)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("source-read", _fill)
    app.connect("autodoc-process-docstring", _complete, priority=400)  # before napoleon
    app.connect("autodoc-process-docstring", _quotes_as_code, priority=600)  # after it
    app.connect("autodoc-process-docstring", _escape_prose, priority=700)
    return {"parallel_read_safe": True}
