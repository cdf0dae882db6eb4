"""Record the schema of a format that has not been released. With --release, freeze it too."""

import argparse
from pathlib import Path

import numpy as np
from estimators import CHOOSE_K, NAMES
from model_files_v1.write import brief, messy, write

from gceals.deploy import schema

FOLDER = Path(__file__).parent / "model_schemas"
KEPT_FILES = Path(__file__).parent / f"model_files_v{schema.FORMAT}"


def snapshot():
    """What a file can tell of the schema: all but the names in the code."""
    lines = (
        f"{record} {field.part} {field.key} {field.holds} {field.absent}".strip() + "\n"
        for record in schema.RECORDS
        for field in schema.fields_of(record)
    )
    return "".join(sorted(lines))


def keep_files():
    """Save a model of every estimator, with its answers, for all later versions to open."""
    models = {name: brief(name, "auto" if name in CHOOSE_K else 3) for name in NAMES}
    KEPT_FILES.mkdir()
    write(KEPT_FILES / "messy", messy(np.random.default_rng(0)), models)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true")
    release = parser.parse_args().release
    if KEPT_FILES.exists():
        raise SystemExit(f"Format {schema.FORMAT} is released. Raise FORMAT and add a migration.")
    (FOLDER / f"{schema.FORMAT}.txt").write_text(snapshot(), encoding="utf-8")
    if release:
        keep_files()
