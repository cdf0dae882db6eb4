"""A saved model comes back the same, in any process and any later release."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from estimators import NAMES, brief, make, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

import gceals
from gceals.deploy import model_files, schema
from gceals.deploy.values import pack, unpack

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
TABLE, _ = planted()
# Written by the first release, from synthetic rows. Never regenerate these: users have such files.
VERSION_1 = Path(__file__).parent / "model_files_v1"
EXPECTED = json.loads((VERSION_1 / "expected.json").read_bytes())


@pytest.fixture(scope="module")
def wkm():
    return make("WKM", 3).fit(TABLE)


@pytest.fixture
def path(wkm, tmp_path):
    return gceals.save(wkm, tmp_path / "model.gceals")


def outputs(model, table):
    methods = [m for m in ("assign", "predict_proba", "transform") if hasattr(model, m)]
    return np.column_stack([np.asarray(getattr(model, m)(table), float) for m in methods])


def rewrite(path, change):
    """Edit a file's header, and give it the digest that goes with the edit."""
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["gceals"])
    arrays = safetensors.numpy.load_file(path)
    change(header)
    header["sha256"] = model_files.checksum(header["format"], header["model"], arrays)
    safetensors.numpy.save_file(arrays, path, {"gceals": json.dumps(header)})


def test_every_estimator_is_identical_in_a_new_process(tmp_path):
    table = TABLE.mask(np.random.default_rng(0).random(TABLE.shape) < 0.05)
    table.to_parquet(tmp_path / "table.parquet")
    models = {name: brief(name, 3).fit(table) for name in NAMES}
    for name, model in models.items():
        loaded = gceals.load(gceals.save(model, tmp_path / f"{name}.gceals"))
        assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
        assert vars(loaded).keys() == vars(model).keys()
        pd.testing.assert_frame_equal(loaded.history_, model.history_)
        np.testing.assert_array_equal(outputs(loaded, table), outputs(model, table))
    script = """if True:
        import pathlib, pickle, sys, gceals, pandas
        pickle.load = pickle.loads = None
        table = pandas.read_parquet("table.parquet")
        for path in pathlib.Path().glob("*.gceals"):
            gceals.load(path).assign(table).to_parquet(f"{path.stem}.parquet")
        assert not {"torch", "gceals.experiments"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, model in models.items():
        assigned = pd.read_parquet(tmp_path / f"{name}.parquet")
        pd.testing.assert_frame_equal(assigned, model.assign(table), check_exact=True)


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_files_still_open(name):
    table = pd.read_csv(VERSION_1 / "table.csv", dtype=str)
    model = gceals.load(VERSION_1 / f"{name}.gceals")
    np.testing.assert_allclose(outputs(model, table), EXPECTED[name], rtol=1e-4, atol=1e-4)
    assert len(gceals.describe(model, table).clusters) == model.n_clusters_
    assert repr(clone(model)) == repr(model)


def kept_models():
    """Each kept file that has its answers for a messy table beside it."""
    for answers in sorted(VERSION_1.parent.glob("model_files_v*/*/expected.json")):
        for name in json.loads(answers.read_bytes()):
            path = answers.with_name(f"{name}.gceals")
            yield pytest.param(path, id="-".join(path.with_suffix("").parts[-3:]))


@pytest.mark.parametrize("kept", list(kept_models()))
def test_kept_files_give_their_answers_and_save_again(kept, tmp_path):
    table = pd.read_csv(kept.with_name("table.csv"), dtype=str, keep_default_na=False)
    rows = table.to_numpy() if kept.stem.endswith("-array") else table
    expected = pd.DataFrame(json.loads(kept.with_name("expected.json").read_bytes())[kept.stem])
    model = gceals.load(kept)
    again = gceals.load(gceals.save(model, tmp_path / "again"))
    answers = model.assign(rows)
    pd.testing.assert_frame_equal(answers[expected.columns], expected, rtol=0, atol=2e-6)
    pd.testing.assert_frame_equal(again.assign(rows), answers, check_exact=True)
    assert vars(again).keys() == vars(model).keys() and repr(again) == repr(model)
    assert model.labels_.tolist() == expected["cluster"].tolist()[: len(model.labels_)]
    assert len(gceals.describe(model, rows).clusters) == model.n_clusters_


@pytest.mark.parametrize("name", ["GCEALS", "WOCIL"])
def test_a_version_1_file_can_be_reported(name, tmp_path):
    table = gceals.read_table(VERSION_1 / "messy/table.csv")
    gceals.report(gceals.load(VERSION_1 / f"messy/{name}.gceals"), table, tmp_path / "page.html")
    assert "spend" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_what_a_user_attached_is_kept(path):
    model = gceals.load(VERSION_1 / "messy/GCEALS-annotated.gceals")
    model.owners_ = ["a", "b", "c"]
    model = gceals.load(gceals.save(model, path))
    assert model.note == {"owner": "sales", "year": 2024} and model.owners_ == ["a", "b", "c"]
    assert repr(model.target) == "KMeans(n_clusters=3, n_init=2)"
    table = pd.read_csv(VERSION_1 / "messy/table.csv", dtype=str, keep_default_na=False)
    assert isinstance(model.transform(table), pd.DataFrame)


def test_version_1_says_which_roles_were_given():
    columns = gceals.load(VERSION_1 / "messy/GCEALS-annotated.gceals").encoder_.columns_
    assert [column.name for column in columns if not column.guessed] == ["share", "refund"]


@pytest.mark.parametrize(
    ("name", "version"),
    [("GCEALS", 1), ("MixedMixture", 1), ("KMFM", 1), ("WKM", 1), ("GCEALS", schema.FORMAT)],
)
def test_an_array_of_another_type_is_refused(name, version, path):
    """Change each array's type in the header, one at a time, for another of the same size."""
    source = VERSION_1 / f"messy/{name}.gceals"
    if version > 1:
        source = gceals.save(gceals.load(source), path)
    content, table = source.read_bytes(), gceals.read_table(VERSION_1 / "messy/table.csv")
    expected, refused = gceals.load(source).assign(table), 0
    for found in re.finditer(rb'"dtype":"([FI])', content):
        other = b"I" if found[1] == b"F" else b"F"
        path.write_bytes(content[: found.start(1)] + other + content[found.end(1) :])
        try:
            model = gceals.load(path)
        except ValueError as error:
            refused += "damaged" in str(error)
        else:  # version 1 cannot tell for a column of the history, which decides nothing
            assert version == 1 and model.assign(table).equals(expected)
    assert refused > 10


def test_an_array_of_another_shape_is_refused(path):
    content = path.read_bytes()
    assert b'"shape":[3,4]' in content
    path.write_bytes(content.replace(b'"shape":[3,4]', b'"shape":[4,3]', 1))
    with pytest.raises(ValueError, match="damaged"):
        gceals.load(path)


FRAME = pd.DataFrame(
    {
        "count": pd.array([1, None], "Int64"),
        "score": np.array([0.5, np.nan], np.float32),
        "name": ["a", None],
        "kept": [True, False],
        "day": pd.to_datetime(["2024-01-31", None]),
        "range": [(1, 2), (3, 4)],
    }
)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME[:0],
        FRAME.rename_axis(index="cluster", columns="fact"),
        FRAME.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["start", "k"])),
        FRAME.set_axis([0, 0, "x", 1, 2, 3], axis="columns"),
    ],
)
def test_frames_keep_their_labels_and_types(frame):
    arrays = {}
    packed = json.loads(json.dumps(pack(frame, arrays), allow_nan=False))
    restored = unpack(packed, arrays)
    if len(frame):
        pd.testing.assert_frame_equal(restored, frame, check_index_type=False)
    assert restored.columns.equals(frame.columns) and len(restored) == len(frame)


def test_settings_come_back_as_plain_types():
    day = pd.Timestamp("1900-01-01")
    given = [pd.Series({"a": 2.0}), {99, 98}, range(2), {0: np.str_("x")}, day.to_datetime64()]
    assert unpack(pack(given, {}), {}) == [{"a": 2.0}, [98, 99], [0, 1], {0: "x"}, day]


text = st.text(max_size=5)
leaves = st.none() | st.booleans() | st.integers() | st.floats() | text
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(text | st.integers(), inner)
    ),
    max_leaves=10,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(values)
def test_plain_values_survive_strict_json(value):
    packed = json.dumps(pack(value, {}), allow_nan=False)
    assert repr(unpack(json.loads(packed), {})) == repr(value)


def test_the_choice_of_k_and_the_cleaning_are_kept(tmp_path):
    table = TABLE.assign(day=pd.date_range("2024-01-01", periods=150), id=range(150))
    model = make("MixedMixture", "auto").fit(table)
    loaded = gceals.load(gceals.save(model, tmp_path / "model"))
    pd.testing.assert_frame_equal(loaded.k_evidence_, model.k_evidence_)
    pd.testing.assert_frame_equal(loaded.encoder_.summary(), model.encoder_.summary())
    assert str(gceals.describe(loaded, table)) == str(gceals.describe(model, table))


def test_arguments_of_the_session_become_portable(path):
    chosen = {"categorical": TABLE.columns[4:], "ignore": {"x0"}}
    model = brief("DEC", np.int64(3), np.random.RandomState(0), **chosen).fit(TABLE)
    loaded = gceals.load(gceals.save(model.set_params(device="cuda:3"), path))
    assert (loaded.device, loaded.random_state) == ("auto", None)
    assert (loaded.categorical, loaded.ignore) == (["c0", "c1"], ["x0"])
    assert (loaded.predict(TABLE) == model.labels_).all()


@pytest.mark.parametrize(
    "target", [KMeans(3, n_init=2), GaussianMixture(3, covariance_type="diag")]
)
def test_a_target_from_scikit_learn_can_be_refitted(target, path):
    model = brief("GCEALS", 3, target=target).fit(TABLE)
    loaded = gceals.load(gceals.save(model, path))
    assert repr(loaded.target) == repr(target)
    np.testing.assert_array_equal(outputs(loaded, TABLE), outputs(model, TABLE))
    assert loaded.fit(TABLE).n_clusters_ == 3


class Thirds(BaseEstimator):
    def fit_predict(self, X, y=None):
        return X[:, 0].argsort().argsort() * 3 // len(X)


def manhattan(X):
    return np.abs(X[:, None] - X).sum(axis=2)


@pytest.mark.parametrize(
    "target", [Thirds(), AgglomerativeClustering(3, metric=manhattan, linkage="average")]
)
def test_a_target_that_is_code_is_left_behind(target, path):
    model = brief("GCEALS", 3, target=target).fit(TABLE)
    loaded = gceals.load(gceals.save(gceals.load(gceals.save(model, path)), path))
    np.testing.assert_array_equal(outputs(loaded, TABLE), outputs(model, TABLE))
    with pytest.raises(ValueError, match=f"{type(target).__name__}, was not saved"):
        loaded.fit(TABLE)


def test_a_truncated_or_altered_file_is_refused(path):
    content = path.read_bytes()
    damaged = [content[:size] for size in (70, len(content) // 2, len(content) - 1)]
    damaged += [content[:-1] + bytes([content[-1] ^ 1]), content.replace(b"x3", b"x4")]
    for variant in damaged:
        path.write_bytes(variant)
        with pytest.raises(ValueError, match="truncated or damaged"):
            gceals.load(path)


def test_a_foreign_or_absent_file_is_refused(path):
    tensors = safetensors.numpy.save({"weight": np.ones(2)}, {"format": "pt"})
    for content in (b"", b"age,plan\n20,a\n", pickle.dumps({"a": 1}), tensors):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a gceals model file"):
            gceals.load(path)
    with pytest.raises(FileNotFoundError, match="no model file"):
        gceals.load(path.with_name("absent"))


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, lambda header: header.update(format=99, model="something else"))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade gceals"):
        gceals.load(path)


def test_a_file_can_name_only_our_classes(path):
    rewrite(path, lambda header: header["model"].update({"record": "collections:Counter"}))
    with pytest.raises(ValueError, match="damaged"):
        gceals.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    class Mine(gceals.WKM):
        pass

    before, model = path.read_bytes(), make("WKM", 2)
    with pytest.raises(ValueError, match="not fitted"):
        gceals.save(model, path)
    with pytest.raises(TypeError, match="your own class Mine"):
        gceals.save(Mine(2).fit(TABLE), path)

    def disk_full(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        gceals.save(model.fit(TABLE), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
