"""Give each chapter its Colab set-up cell, with the repository's address from `_config.yml`.

Usage: python book/setup_cell.py [NOTEBOOK]...   (by default, every notebook)
"""

import json
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
CELL_ID = "set-up"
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


def stamped(notebook: dict, url: str) -> dict:
    """Return the notebook with one set-up cell for `url`, after its title."""
    setup = {
        "cell_type": "code",
        "execution_count": None,
        "id": CELL_ID,
        "metadata": {},
        "outputs": [],
        "source": TEMPLATE.format(url=json.dumps(url)).splitlines(keepends=True),
    }
    title, *rest = (cell for cell in notebook["cells"] if cell.get("id") != CELL_ID)
    return {**notebook, "cells": [title, setup, *rest]}


if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or chapters():
        before = json.loads(path.read_bytes())
        if (after := stamped(before, repository_url())) != before:
            text = json.dumps(after, indent=1, sort_keys=True, ensure_ascii=False)
            path.write_text(text + "\n", encoding="utf-8")
