"""Every released name is still at its first path, and takes the arguments that it took."""

import importlib
import inspect
import json
import pickle
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import gceals
from gceals import aliases

# For each module, the names in its `__all__` and their classes' methods. Each has its parameters
# in order: `name=` has a default, and those after `*` are given by keyword. Only add to this file.
RELEASED = json.loads((Path(__file__).parent / "released_names.json").read_bytes())


def assert_takes(function, released):
    """Check that every call that fitted the `released` parameters still binds in the same way."""
    signature = inspect.signature(function)
    words = [word for word in released.split() if not word.startswith("**")]
    star = next((at for at, word in enumerate(words) if word.startswith("*")), len(words))
    positional = [word.rstrip("=") for word in words[:star]]
    assert list(signature.bind_partial(*positional).arguments) == positional
    named = [word for word in words if not word.startswith("*")]
    signature.bind(**{word.rstrip("="): None for word in named})
    signature.bind(**{word: None for word in named if not word.endswith("=")})


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_keep_their_paths_and_parameters(path):
    module, starred = importlib.import_module(path), {}
    exec(f"from {path} import *", starred)
    for name, parameters in RELEASED[path].items():
        value = attrgetter(name)(module)
        if "." not in name:
            assert starred.get(name) is value, f"{name} left {path}: add a row to ALIASES"
        if parameters is not None:
            assert_takes(value, parameters)


@pytest.mark.parametrize("changed", [lambda b, a=0: 0, lambda a, b: 0, lambda a, b=0, *, c: 0])
def test_a_changed_signature_is_noticed(changed):
    assert_takes(lambda a, b=1, new=2: 0, "a b=")
    with pytest.raises((AssertionError, TypeError)):
        assert_takes(changed, "a b=")


def test_every_row_leads_somewhere_and_hides_no_file():
    for old, new in aliases.ALIASES.items():
        assert aliases.fetch(f"gceals.{old}") is aliases.fetch(f"gceals.{new}")
        if ":" not in old:
            path = Path(gceals.__file__).parent.joinpath(*old.split("."))
            assert not path.with_suffix(".py").exists() and not (path / "__init__.py").exists()


def test_old_paths_work_in_every_form_and_import_nothing_early():
    script = """if True:
        import sys, gceals, gceals.data, gceals.models, gceals.analysis
        assert not {"numpy", "pandas", "torch"} & sys.modules.keys()
        settings = gceals.experiments.settings
        from gceals.experiments import settings as second
        import gceals.experiments.settings as third
        from gceals.experiments.harness import settings as new
        assert settings is second is third is new
        assert new.__spec__.name == "gceals.experiments.harness.settings"
        assert not hasattr(gceals.experiments, "absent") and "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_one_name_can_leave_a_module_that_stays(monkeypatch):
    monkeypatch.setitem(aliases.ALIASES, "theory.metrics:colours", "style:palette")
    monkeypatch.setattr(gceals.theory, "metrics", importlib.import_module("gceals.theory.metrics"))
    monkeypatch.delitem(sys.modules, "gceals.theory.metrics")
    starred = {}
    exec("from gceals.theory.metrics import *", starred)
    assert starred["colours"] is aliases.fetch("gceals.style:palette")
    assert "def ari(" in inspect.getsource(starred["ari"])
    with pytest.raises(ImportError, match="absent"):
        exec("from gceals.theory.metrics import absent", {})


def test_a_pickle_can_name_an_old_path():
    assert pickle.loads(b"cgceals.data.reading\nread_table\n.") is gceals.read_table
