"""Put the repository's address, from `_config.yml`, in each set-up cell and install line.

Usage: python book/setup_cell.py [NOTEBOOK]...   (by default, every notebook)
"""

import json
import re
import shlex
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
CELL_ID = "set-up"
INSTALL_LINE = re.compile(r"^pip install '?git\+.*", flags=re.MULTILINE)
TEMPLATE = """\
#| hide
# Set-up: installs gceals on Colab, and does nothing where it is already installed.
import importlib.util
import os
import subprocess
import sys

if importlib.util.find_spec("gceals") is None:
    repository = {url}
    clone = os.path.abspath("gceals-clone")
    if not os.path.isdir(clone):
        subprocess.run(["git", "clone", "--depth=1", repository, clone], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-e", clone], check=True)
    sys.path.insert(0, clone)"""


def chapters() -> list[Path]:
    """List the book's notebooks."""
    found = ROOT.glob("nbs/**/*.ipynb")
    return sorted(path for path in found if ".ipynb_checkpoints" not in path.parts)


def repository_url() -> str:
    """Read the repository's address from the book's configuration."""
    config = yaml.safe_load((ROOT / "book/_config.yml").read_text(encoding="utf-8"))
    return config["repository"]["url"]


def _with_install_line(cell: dict, url: str) -> dict:
    source = "".join(cell["source"])
    if not INSTALL_LINE.search(source):
        return cell
    source = INSTALL_LINE.sub(lambda _: f"pip install {shlex.quote(f'git+{url}')}", source)
    return {**cell, "source": source.splitlines(keepends=True)}


def stamped(notebook: dict, url: str) -> dict:
    """Return the notebook with `url` in its install lines, and one set-up cell after its title."""
    setup = {
        "cell_type": "code",
        "execution_count": None,
        "id": CELL_ID,
        "metadata": {},
        "outputs": [],
        "source": TEMPLATE.format(url=json.dumps(url)).splitlines(keepends=True),
    }
    cells = [cell for cell in notebook["cells"] if cell.get("id") != CELL_ID]
    title, *rest = (_with_install_line(cell, url) for cell in cells)
    return {**notebook, "cells": [title, setup, *rest]}


if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or chapters():
        before = json.loads(path.read_bytes())
        if (after := stamped(before, repository_url())) != before:
            text = json.dumps(after, indent=1, sort_keys=True, ensure_ascii=False)
            path.write_text(text + "\n", encoding="utf-8")
