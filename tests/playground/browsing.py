"""What the browser tests do on the page. Each waits for the page's answer."""

import contextlib
import io
import json
import threading

import pytest

from glassnet.playground.server import listen, make_server

in_both_browsers = pytest.mark.parametrize("page", ["chromium", "firefox"], indirect=True)


@contextlib.contextmanager
def serving(port=0):
    """A playground server in this process."""
    with listen(port) as listener:
        port = listener.getsockname()[1]
        server = make_server(port)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def printed_by(script):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(script, {})
    return printed.getvalue()


def expect(locator):
    from playwright import sync_api  # Not at the top, so that the browser fixture can say when it is missing.

    return sync_api.expect(locator)


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def choose(page, **settings):
    for name, value in settings.items():
        page.select_option(f"#{name}", str(value))
        settle(page)


def click(page, selector, **options):
    page.click(selector, **options)
    settle(page)


def train_to(page, epoch):
    page.fill("#stop_at", str(epoch))
    press(page, "Enter")
    play(page)


def play(page):
    """Up to the epoch to pause at."""
    choose(page, speed="full")
    click(page, "#play")
    page.wait_for_selector("#play:not(.playing)")


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").removesuffix("%"))


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.innerText)")


def read(page, selector):
    return [number(text) for text in texts(page, selector)]
