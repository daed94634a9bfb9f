"""Fixtures that several rooms' tests share."""

import json
import os
import shutil
import signal
from typing import NamedTuple

import polars as pl
import pytest

from glassnet.cli import main

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    """A test run that was started in the background inherits an ignored SIGINT, and would pass that on."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture(scope="session")
def give_up():
    """Without a browser, its tests are skipped, except in CI."""
    return pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip


@pytest.fixture(scope="session")
def driver(give_up):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up('Browser tests need Playwright: pip install ".[test]"')
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(driver, give_up):
    """Headless Chromium: the one named by GLASSNET_CHROMIUM, or on PATH, or Playwright's own."""
    from playwright.sync_api import Error

    path = os.environ.get("GLASSNET_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    try:
        chromium = driver.chromium.launch(executable_path=path, args=QUIET)
    except Error as error:
        give_up(
            "Browser tests need Chromium: put it on PATH, set GLASSNET_CHROMIUM, "
            f"or run `playwright install chromium`. ({error.message.splitlines()[0]})"
        )
    yield chromium
    chromium.close()


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(self.out.encode(), infer_schema=False)


@pytest.fixture
def glassnet(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Ended(ended.value.code, *capsys.readouterr())

    return run
