import threading

import polars as pl
import pytest

from glassnet.examples import PENGUINS
from glassnet.playground.server import listen, make_server
from glassnet.playground.session import Session


@pytest.fixture(scope="module")
def address():
    """A playground server in this process, on a free port."""
    with listen(0) as listener:
        port = listener.getsockname()[1]
        server = make_server(port)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"127.0.0.1:{port}"
        server.should_exit = True
        thread.join()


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
