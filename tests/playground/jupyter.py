"""A real JupyterLab on this computer, for the widget's test and its benchmark."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time

import nbformat

_NO_NEWS = {"fetchNews": "false", "checkForUpdates": False}


@contextlib.contextmanager
def notebook_in_lab(page, folder, cells):
    """Opens a notebook of these cells in `page`. Gives a function that runs one cell, and gives its output area."""
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "play.ipynb")
    settings = folder / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps(_NO_NEWS))
    folders = {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_DATA_DIR": "data", "JUPYTER_RUNTIME_DIR": "run"}
    environment = os.environ | {name: str(folder / inside) for name, inside in folders.items()}
    page.set_default_timeout(120_000)
    token = secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += [f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"]

    def run(number):
        page.evaluate(
            """async (number) => {
                jupyterapp.shell.currentWidget.content.activeCellIndex = number;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            number,
        )
        return page.locator(".jp-CodeCell").nth(number).locator(".jp-OutputArea-output")

    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            page.goto(f"{_address(server, folder / 'run')}lab/tree/play.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
            )
            yield run
        finally:
            server.terminate()


def _address(server, folder):
    while server.poll() is None:
        with contextlib.suppress(StopIteration, ValueError):  # Its file is not there yet, or not whole.
            return json.loads(next(folder.glob("jpserver-*.json")).read_text())["url"]
        time.sleep(0.1)
    raise RuntimeError("JupyterLab did not start.")


def playground_in(output):
    """The frame of the widget in a cell's output, once it has drawn itself."""
    element = output.locator("iframe").element_handle()
    element.scroll_into_view_if_needed()
    frame = element.content_frame()
    frame.wait_for_selector("body[aria-busy=false]")
    return frame
