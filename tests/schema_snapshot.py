"""Run this to record the schema of a format that has not been released."""

from pathlib import Path

from gceals.deploy import schema

FOLDER = Path(__file__).parent / "model_schemas"
LAST_RELEASED = 1


def snapshot():
    """What a file can tell of the schema: all but the names in the code."""
    lines = (
        f"{record} {field.part} {field.key} {field.holds} {field.absent}".strip() + "\n"
        for record in schema.RECORDS
        for field in schema.fields_of(record)
    )
    return "".join(sorted(lines))


if __name__ == "__main__":
    if schema.FORMAT <= LAST_RELEASED:
        raise SystemExit(f"Format {schema.FORMAT} is released. Raise FORMAT and add a migration.")
    (FOLDER / f"{schema.FORMAT}.txt").write_text(snapshot(), encoding="utf-8")
