import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def named_tables():
    """The folder of the named tables. Tests never download them."""
    folder = os.environ.get("GCEALS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the named tables: set GCEALS_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium, as a Playwright `Browser`.

    It lasts for one module, because Playwright keeps an event loop running while it is open.
    """
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("needs Chromium: put it on PATH, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=executable, args=flags)
