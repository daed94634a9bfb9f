"""The server and the command, against servers that these tests start themselves."""

import gc
import http.client
import json
import signal
import subprocess
import sys
import threading

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from glassnet.cli import main
from glassnet.examples import PENGUINS
from glassnet.playground import limits, server, wire
from glassnet.playground.session import Session


def fetch(address, path="/", **headers):
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def open_tab(address, **options):
    return connect(f"ws://{address}/live", proxy=None, **options)


def receive(tab, kind, wanted=lambda message: True):
    while True:
        message = wire.unpack(tab.recv(timeout=120))
        if message["kind"] == "frame":
            tab.send('{"do": "drawn"}')
        if message["kind"] == kind and wanted(message):
            return message


def ask(tab, number, name, **details):
    tab.send(json.dumps({"do": name, "id": number, **details}))
    return receive(tab, "frame", lambda frame: frame["seen"] == number)


def test_only_the_pages_own_host_and_origin_are_answered(address):
    page = fetch(address)
    assert page.status == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert fetch(address, Host=address.replace("127.0.0.1", "localhost")).status == 200
    assert fetch(address, Host=address.replace("127.0.0.1", "example.test")).status == 403
    assert fetch(address, Origin="http://example.test").status == 403
    for origin in ["http://example.test", "http://127.0.0.1:1", "null"]:
        with pytest.raises(InvalidStatus, match="403"), open_tab(address, origin=origin):
            pass


def test_only_the_pages_own_files_are_served(address):
    assert fetch(address, "/main.js").headers["content-type"].startswith("text/javascript")
    assert [fetch(address, path).status for path in ["/../server.py", "/%2e%2e/server.py"]] == [404, 404]


def test_two_tabs_are_apart_and_closing_one_frees_it(address):
    with open_tab(address) as first, open_tab(address) as second:
        ask(first, 1, "data", key="iris")
        ask(first, 2, "play")
        assert receive(first, "frame", lambda frame: frame["epoch"] > 1)["widths"] == [4, 8, 8, 3]
        untouched = ask(second, 1, "pause")
        assert (untouched["epoch"], untouched["widths"]) == (0, [2, 8, 8, 2])
        workers = [thread for thread in threading.enumerate() if thread.name == "playground tab"]
    assert len(workers) == 2
    for worker in workers:
        worker.join(60)
        assert not worker.is_alive()
    gc.collect()
    assert not [thing for thing in gc.get_objects() if type(thing) is Session and not hasattr(thing, "sent")]


def test_past_a_limit_the_page_is_told(address, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UPLOAD_BYTES", 1 << 20)
    with open_tab(address) as tab:
        tab.send('{"do": "upload", "name": "big.csv"}')
        tab.send(b"1,2\n" * 300_000)
        assert "limit of 1 MB" in receive(tab, "problem")["text"]
        monkeypatch.setattr(limits, "MOST_TABS", 1)
        with open_tab(address) as another:
            assert "Close one" in receive(another, "refused")["text"]
        assert ask(tab, 1, "epoch")["epoch"] == 1


def test_a_busy_usual_port_gives_way_to_a_free_one(monkeypatch):
    with server.listen(0) as taken:
        monkeypatch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        with server.listen(None) as free:
            assert free.getsockname()[0] == "127.0.0.1"
            assert free.getsockname()[1] != server.USUAL_PORT


def test_a_users_mistake_ends_the_command_with_a_message(capsys, tmp_path):
    with server.listen(0) as taken:
        for arguments, words in [
            (["--port", taken.getsockname()[1]], "already in use"),
            ([tmp_path / "lost.csv", "--port", 0], "There is no file"),
            ([PENGUINS, "--target", "specie", "--port", 0], 'Did you mean "species"'),
            (["--target", "species"], "need a FILE"),
        ]:
            with pytest.raises(SystemExit) as exit:
                main(["play", "--no-browser", *map(str, arguments)])
            assert exit.value.code == 2
            assert words in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process.")
def test_the_command_serves_its_file_and_stops_on_ctrl_c():
    command = [sys.executable, "-m", "glassnet", "play", PENGUINS, "--ignore", "year", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with open_tab(process.stdout.readline().strip().removeprefix("http://").removesuffix("/")) as tab:
                scene = receive(tab, "scene")
                assert (scene["name"], scene["target"], "year" in scene["inputs"]) == ("penguins.csv", "species", False)
                ask(tab, 1, "speed", speed="full")
                ask(tab, 2, "play")
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0
    assert errors.splitlines()[1:] == ["The playground has stopped."]
