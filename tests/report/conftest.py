"""Opens a report in Chromium and in Firefox. Playwright cannot drive a stock Firefox, so that speaks WebDriver BiDi."""

import itertools
import json
import os
import re
import shutil
import subprocess

import pytest
from websockets.sync.client import connect


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.events = socket, itertools.count(), []
        self.ask("session.new", capabilities={})

    def ask(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=120)))["type"] == "event":
            self.events.append(message["params"])
        assert message["type"] == "success", message
        return message["result"]

    def visit(self, path, width, script):
        self.events.clear()
        tab = self.ask("browsingContext.create", type="tab")["context"]
        kinds = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"]
        self.ask("session.subscribe", events=kinds, contexts=[tab])
        self.ask("browsingContext.setViewport", context=tab, viewport={"width": width, "height": 800})
        self.ask("browsingContext.navigate", context=tab, url=path.as_uri(), wait="complete")
        found = self.ask("script.evaluate", expression=script, target={"context": tab}, awaitPromise=False)
        self.ask("browsingContext.close", context=tab)
        events = [event for event in self.events if not is_own(event.get("request", {}).get("url", ""), path)]
        return json.loads(found["result"]["value"]), events


def is_own(address, path):
    return address.startswith(("data:", path.as_uri()))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(
            "These tests need Firefox on PATH."
        )
    profile = tmp_path_factory.mktemp("firefox")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[1] for line in process.stderr if (found := re.search(r"listening on (ws:\S+)", line)))
            with connect(f"{address}/session", proxy=None, max_size=None, open_timeout=120) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.fixture(params=["chromium", "firefox"])
def visit(request):
    """From a file, a width and a script that gives JSON, to its value and any requests, messages or dialogs."""
    if request.param == "firefox":
        return request.getfixturevalue("firefox").visit

    def in_chromium(path, width, script):
        with request.getfixturevalue("browser").new_page(viewport={"width": width, "height": 800}) as page:
            events = []
            page.on("request", lambda asked: is_own(asked.url, path) or events.append(asked.url))
            for kind in ("pageerror", "console", "dialog"):
                page.on(kind, lambda event: events.append(event))
            page.goto(path.as_uri())
            return json.loads(page.evaluate(script)), events

    return in_chromium
