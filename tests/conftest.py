import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def named_tables():
    """The folder of the named tables. Tests never download them."""
    folder = os.environ.get("GCEALS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the named tables: set GCEALS_DATA to their folder")
    return Path(folder).resolve()
