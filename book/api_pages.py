"""A Sphinx extension that fills the API pages from the package, so that none can fall behind it."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from sphinx.application import Sphinx

import gceals

MODULE = """\
## `{name}`

Chapter: [](/{notebook})

```{{eval-rst}}
.. automodule:: {name}
   :members:
   :undoc-members:
   :inherited-members: BaseEstimator, ClusterMixin, TransformerMixin, _SetOutputMixin,
      _MetadataRequester, Module, BaseException, tuple, dict, str
```
"""


def _modules(name: str) -> Iterator[ModuleType]:
    """Yield a module, or the modules of a package, leaving out those with no public name."""
    module = importlib.import_module(name)
    if hasattr(module, "__path__"):
        for child in pkgutil.iter_modules(module.__path__, f"{name}."):
            yield from _modules(child.name)
    elif module.__all__:
        yield module


def _section(module: ModuleType) -> str:
    source = Path(module.__file__).read_text(encoding="utf-8")
    notebook = re.search(r"File to edit: \S*?(nbs/\S+\.ipynb)", source)[1]
    return MODULE.format(name=module.__name__, notebook=notebook)


def _sections(match: re.Match[str]) -> str:
    return "\n".join(_section(module) for name in match[1].split() for module in _modules(name))


def _top_level_table(match: re.Match[str]) -> str:
    rows = ["| Name | What it does |", "|---|---|"]
    for name in gceals.__all__:
        value = getattr(gceals, name)
        target = value.__name__ if inspect.ismodule(value) else f"{value.__module__}.{name}"
        summary = inspect.getdoc(value).partition("\n")[0]
        rows.append(f"| {{py:obj}}`{name} <{target}>` | {summary} |")
    return "\n".join(rows)


def _fill(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname.startswith("book/api/"):
        source[0] = re.sub(r"<!-- modules: (.*) -->", _sections, source[0])
        source[0] = re.sub(r"<!-- top-level names -->", _top_level_table, source[0])


def _escape_prose(app: Sphinx, *arguments: Any) -> None:
    """Keep reStructuredText from taking `labels_` for a link, or `|x|` for a substitution."""
    *_, lines = arguments
    code_or_markup = re.compile(r"(`+[^`]+`+)|(\||(?<=\w)_\b)")
    lines[:] = [code_or_markup.sub(lambda m: m[1] or "\\" + m[2], line) for line in lines]


def _skip_fields(app: Sphinx, owner: str, name: str, member: Any, *arguments: Any) -> bool | None:
    """Leave out a class's bare fields, which its signature and docstring cover."""
    is_field = owner == "class" and not (inspect.isroutine(member) or isinstance(member, property))
    return is_field or None


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("source-read", _fill)
    app.connect("autodoc-process-docstring", _escape_prose, priority=600)  # after napoleon
    app.connect("autodoc-skip-member", _skip_fields)
    return {"parallel_read_safe": True}
