"""The system's own Firefox, through WebDriver BiDi. Playwright needs commands that Debian's build does not have.

`FirefoxPage` has the few methods of Playwright's Page that the tests marked `in_both_browsers` use.
"""

import contextlib
import itertools
import json
import subprocess
import time
from types import SimpleNamespace

from websockets.sync.client import connect

_PATIENCE = 120
_KEYS = {"Enter": "\ue007", "Control": "\ue009", "Escape": "\ue00c", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


@contextlib.contextmanager
def launched(path, profile):
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = _eventually(lambda: json.loads((profile / "WebDriverBiDiServer.json").read_text()))
            with connect(f"ws://127.0.0.1:{server['ws_port']}/session", proxy=None, ping_interval=None) as line:
                yield Firefox(line)
        finally:
            process.terminate()


def _eventually(attempt):
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, ValueError):
            if result := attempt():
                return result
        time.sleep(0.02)
    raise TimeoutError


class Firefox:
    def __init__(self, line):
        self._line, self._ids, self.faults = line, itertools.count(1), []
        self.ask("session.new", capabilities={})
        self.ask("session.subscribe", events=["log.entryAdded"])

    def ask(self, method, **params):
        self._line.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (message := json.loads(self._line.recv(_PATIENCE))).get("id") != number:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        if message["type"] == "error" or message["result"].get("type") == "exception":
            raise ValueError(message)
        return message["result"]


class FirefoxPage:
    def __init__(self, firefox, width=1280, height=720):
        self._firefox, self._tab = firefox, firefox.ask("browsingContext.create", type="tab")["context"]
        self._ask("browsingContext.setViewport", viewport={"width": width, "height": height})
        self.keyboard = SimpleNamespace(press=self._press)
        self.context = SimpleNamespace(new_page=lambda: FirefoxPage(firefox))

    def _ask(self, method, **params):
        return self._firefox.ask(method, context=self._tab, **params)

    def evaluate(self, expression):
        code = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        answer = self._firefox.ask("script.evaluate", expression=code, target={"context": self._tab}, awaitPromise=True)
        return json.loads(answer["result"]["value"])

    def eval_on_selector(self, selector, function):
        self.wait_for_selector(selector)
        return self.evaluate(f"({function})(document.querySelector({json.dumps(selector)}))")

    def wait_for_function(self, expression):
        _eventually(lambda: self.evaluate(expression))

    def wait_for_selector(self, selector):
        self.wait_for_function(f"Boolean(document.querySelector({json.dumps(selector)}))")

    def goto(self, url):
        self._ask("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._ask("browsingContext.reload", wait="complete")

    def go_back(self):
        self._ask("browsingContext.traverseHistory", delta=-1)

    def close(self):
        self._ask("browsingContext.close")

    def inner_text(self, selector):
        return self.eval_on_selector(selector, "(e) => e.innerText")

    def input_value(self, selector):
        return self.eval_on_selector(selector, "(e) => e.value")

    def focus(self, selector):
        self.eval_on_selector(selector, "(e) => e.focus()")

    def fill(self, selector, text):
        self.eval_on_selector(selector, "(e) => { e.focus(); e.select(); }")
        for character in text:
            self._press(character)

    def select_option(self, selector, value):
        self.eval_on_selector(
            selector, f"(e) => {{ e.value = {json.dumps(value)}; e.dispatchEvent(new Event('change')); }}"
        )

    def click(self, selector, position=None):
        box = self.eval_on_selector(
            selector, "(e) => (e.scrollIntoView({ block: 'nearest' }), e.getBoundingClientRect())"
        )
        position = position or {"x": box["width"] / 2, "y": box["height"] / 2}
        move = {"type": "pointerMove", **{axis: round(box[axis] + position[axis]) for axis in "xy"}}
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def _press(self, chord):
        keys = [_KEYS.get(key, key) for key in chord.split("+")]
        self._act("key", [{"type": way, "value": key} for way in ("keyDown", "keyUp") for key in keys])

    def _act(self, device, actions):
        self._ask("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])
