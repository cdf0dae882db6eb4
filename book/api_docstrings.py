"""Complete a docstring for the API reference, so that a reader need not look elsewhere.

A parameter's description is the first found in: its own docstring; that of a base class; that of
the name in "the parameters are those of `Name`"; and `api/common_parameters.txt`. Defaults come
from the signature.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

COMMON = (Path(__file__).parent / "api/common_parameters.txt").read_text(encoding="utf-8")
HEADING = re.compile(r"^([A-Z][\w ]+)\n-{3,}\n", flags=re.MULTILINE)
ENTRY = re.compile(r"^([\w*][\w*, ]*?)(?: : (.*))?$((?:\n+ +.*)*)", flags=re.MULTILINE)


class Entry(NamedTuple):
    """What a docstring says of one parameter or attribute. Either part may be empty."""

    kind: str
    description: str


def _sections(docstring: str) -> dict[str, str]:
    """Map each heading to its text. The opening has the heading ""."""
    parts = ["", *HEADING.split(docstring)]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(docstring: str, heading: str) -> dict[str, Entry]:
    """Read one section of a docstring in NumPy's style, with an entry for each name."""
    return {
        name.strip(" *"): Entry(kind, textwrap.dedent(description).strip())
        for names, kind, description in ENTRY.findall(_sections(docstring).get(heading, ""))
        for name in names.split(",")
    }


def _own_and_inherited(value: Any) -> list[str]:
    bases = value.__mro__[1:] if inspect.isclass(value) else ()
    owners = [value, *(base for base in bases if base.__module__.startswith("gceals."))]
    return [inspect.getdoc(owner) or "" for owner in owners]


def parameters(value: Any, others: Iterable[Any]) -> dict[str, Entry]:
    """Describe each parameter of a class or function. `others` are those that it may refer to."""
    docstrings = _own_and_inherited(value)
    referred = re.findall(r"those\s+of\s+`(\w+)`", docstrings[0])
    docstrings += [inspect.getdoc(other) for other in others if other.__name__ in referred]
    sources = [entries(docstring, "Parameters") for docstring in [*docstrings, COMMON]]
    found = {}
    for name, parameter in inspect.signature(value).parameters.items():
        if name == "self":
            continue
        known = [source[name] for source in sources if name in source]
        kind = next((entry.kind for entry in known if entry.kind), "")
        kind = re.sub(r", (default|optional)\b.*", "", kind)
        if kind and parameter.default is None:
            kind += ", optional"
        elif kind and parameter.default is not parameter.empty:
            kind += f", default {parameter.default!r}".replace("'", '"')
        found[name] = Entry(kind, next((e.description for e in known if e.description), ""))
    return found


def _section(found: dict[str, Entry]) -> str:
    lines = []
    for name, (kind, description) in found.items():
        if description:
            lines += [f"{name} : {kind}" if kind else name, textwrap.indent(description, "    ")]
    return "\n".join(lines)


def completed(value: Any, others: Iterable[Any]) -> str:
    """Return the docstring with every parameter, and with the attributes of its base classes."""
    own, *inherited = _own_and_inherited(value)
    attributes = {}
    for docstring in reversed([own, *inherited]):
        attributes |= entries(docstring, "Attributes")
    sections = {"": "", "Parameters": ""} | _sections(own)
    sections["Parameters"] = _section(parameters(value, others))
    sections["Attributes"] = _section(attributes)
    opening = sections.pop("").strip()
    rest = [f"{name}\n{'-' * len(name)}\n{text.strip()}" for name, text in sections.items() if text]
    return "\n\n".join([opening, *rest])
