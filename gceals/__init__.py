"""Cluster messy tables without labels, and explain the clusters."""

import importlib
import sys
from typing import Any

import lazy_loader

from .aliases import AliasFinder

__version__ = "0.1.0"

sys.meta_path.insert(0, AliasFinder())

# The names are listed in __init__.pyi and imported on first use, so that `gceals --help` does not
# wait for torch.
_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_FOLDERS = ("analysis", "baselines", "data", "deploy", "experiments", "files", "models", "theory")


def __getattr__(name: str) -> Any:
    if name in _FOLDERS:
        return importlib.import_module(f"{__name__}.{name}")
    return _public_name(name)
