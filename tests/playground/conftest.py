import contextlib
import shutil

import polars as pl
import pytest
from playground.browsing import serving, settle
from playground.firefox import FirefoxPage, launched

from glassnet.examples import PENGUINS
from glassnet.playground.session import Session


@pytest.fixture(scope="module")
def address():
    with serving() as served:
        yield served


@pytest.fixture(scope="session")
def firefox(give_up, tmp_path_factory):
    path = shutil.which("firefox-esr") or shutil.which("firefox") or give_up("These tests need Firefox on PATH.")
    with launched(path, tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def page(request, address):
    page = request.getfixturevalue(f"{getattr(request, 'param', 'chromium')}_page")
    page.goto(f"http://{address}/")
    settle(page)
    return page


@pytest.fixture
def firefox_page(firefox):
    firefox.faults.clear()
    with contextlib.closing(FirefoxPage(firefox)) as page:
        yield page
    assert not firefox.faults


@pytest.fixture
def chromium_page(browser, address):
    """It must raise no script error, and ask no other server for anything."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(120_000)  # The engine may have to be compiled first.
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("request", lambda request: None if address in request.url else faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def session():
    """A tab without a page. What it sends is kept in `sent`."""
    sent = []
    made = Session(sent.append)
    made.sent = sent
    yield made
    made.close()


@pytest.fixture
def korean_file(tmp_path):
    """The penguins as Korean Excel saves them."""
    species = {"Adelie": "아델리", "Chinstrap": "턱끈", "Gentoo": "젠투"}
    names = {
        "species": "종",
        "island": "섬",
        "bill_length_mm": "부리 길이",
        "flipper_length_mm": "날개 길이",
        "sex": "성별",
    }
    table = pl.read_csv(PENGUINS, null_values=["NA", ""]).select(*names)
    table = table.with_columns(
        pl.col("species").replace(species), pl.col("sex").replace({"male": "수컷", "female": "암컷"})
    )
    path = tmp_path / "펭귄.csv"
    path.write_bytes(table.rename(names).write_csv(line_terminator="\r\n").encode("cp949"))
    return path
