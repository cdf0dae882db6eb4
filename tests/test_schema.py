"""The schema of model files lists all that a model holds, and changes only with its version."""

import ast
import dataclasses
import inspect
from pathlib import Path

import pandas as pd
import pytest
from estimators import CHOOSE_K, NAMES, brief
from schema_snapshot import FOLDER, snapshot

import gceals
from gceals.deploy import schema, upgrades
from gceals.deploy.values import pack, unpack

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
MESSY = Path(__file__).parent / "model_files_v1/messy"


def test_the_schema_changes_only_with_its_version():
    recorded = (FOLDER / f"{schema.FORMAT}.txt").read_text(encoding="utf-8")
    assert snapshot().splitlines() == recorded.splitlines(), "See book/contributing.md"


def test_every_older_version_has_a_migration():
    assert list(upgrades.MIGRATIONS) == list(range(1, schema.FORMAT))


def test_every_line_is_well_formed_and_in_use():
    used = [field for record in schema.RECORDS for field in schema.fields_of(record)]
    assert set(used) == set(schema.all_fields())
    for field in used:
        assert field.part == "settings" or (field.part == "fitted" and field.meaning), field
        if field.absent not in (schema.REQUIRED, schema.UNSET):
            ast.literal_eval(field.absent)


@pytest.mark.parametrize("record", schema.RECORDS)
def test_every_parameter_has_one_line(record):
    kind, fields = schema.class_of(record), schema.fields_of(record)
    part = "settings" if hasattr(kind, "get_params") else "fitted"
    listed = [field.attribute for field in fields if field.part == part]
    assert sorted(listed) == sorted(inspect.signature(kind).parameters)
    assert len({(field.part, field.key) for field in fields}) == len(fields)


def records_in(packed):
    if isinstance(packed, dict):
        if packed.get("type") == "record":
            yield packed
        packed = list(packed.values())
    if isinstance(packed, list):
        for item in packed:
            yield from records_in(item)


def type_of(packed):
    if isinstance(packed, dict):
        return packed.get("record", packed["type"])
    return "null" if packed is None else "str" if isinstance(packed, str) else type(packed).__name__


def assert_follows_schema(model):
    for found in records_in(pack(model, {})):
        assert not found.get("extras"), f"schema.csv lacks {list(found['extras'])}"
        for field in schema.fields_of(found["record"]):
            if field.holds != "any" and field.key in found.get(field.part, {}):
                assert type_of(found[field.part][field.key]) in field.holds.split("|"), field


@pytest.mark.parametrize("name", NAMES)
def test_every_fitted_attribute_has_a_line_and_its_type(name):
    table = pd.read_csv(MESSY / "table.csv", dtype=str, keep_default_na=False)
    model = brief(name, (2, 3) if name in CHOOSE_K else 3).fit(table)
    assert_follows_schema(model)
    if name != "JournalGCEALS":  # it has no file of format 1
        assert_follows_schema(gceals.load(MESSY / f"{name}.gceals"))
    model.forgotten_ = 1
    with pytest.raises(AssertionError, match="forgotten_"):
        assert_follows_schema(model)


def test_an_attribute_can_be_renamed_and_a_field_added(monkeypatch):
    @dataclasses.dataclass
    class Later:
        title: str
        added: tuple

    fields = [
        schema.Field("kernel", "fitted", "name", "str", "title", "", ""),
        schema.Field("kernel", "fitted", "added", "tuple", "added", "(1, 2)", ""),
    ]
    monkeypatch.setattr("gceals.deploy.values.class_of", lambda record: Later)
    monkeypatch.setattr("gceals.deploy.values.fields_of", lambda record: fields)
    old = {"type": "record", "class": "Kernel", "fields": {"name": "rbf"}}
    assert unpack(upgrades.upgrade(old, {}, 1), {}) == Later("rbf", (1, 2))
