"""The playground in headless Chromium, training on 20,000 rows: frames, delay of a control, and the engine's speed.

Then the frames of the widget, in JupyterLab.
Needs Chromium on PATH or in GLASSNET_CHROMIUM.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Frame, Page, sync_playwright

from glassnet.playground.choices import Choices
from glassnet.playground.run import Run
from glassnet.playground.tables.sources import Selection
from tests.conftest import QUIET
from tests.playground.jupyter import notebook_in_lab, playground_in

ROWS, SECONDS = 20_000, 2
NETWORKS = [(8, 8), (25, 25), (128, 128)]

WATCH = """async (seconds) => {
  const next = () => new Promise((done) => addEventListener("glassnet-frame", (e) => done(e.detail), { once: true }));
  const batches = (frame) => frame.epoch * frame.batches + frame.batch;
  const first = await next();
  const began = performance.now();
  let [last, frames] = [first, 0];
  for (; performance.now() - began < 1000 * seconds; frames++) last = await next();
  const taken = (performance.now() - began) / 1000;

  const [menu, delays] = [document.getElementById("rate"), []];
  for (let turn = 0; turn < 8; turn++) {
    await new Promise((done) => setTimeout(done, 100 + 7 * turn));
    menu.value = turn % 2 ? "0.01" : "0.003";
    const wanted = Number(menu.value);
    menu.dispatchEvent(new Event("change"));
    let waited = 1;
    while ((await next()).choices.rate !== wanted) waited++;
    delays.push(waited);
  }
  return [frames / taken, Math.max(...delays), (batches(last) - batches(first)) / taken];
}"""


def without_the_page(hidden: tuple[int, ...]) -> float:
    """Batches a second, driven as `Network.fit` drives them, with both losses measured after each epoch."""
    training = Run(Selection(rows=ROWS).load({}), replace(Choices(), hidden=hidden)).training
    training.finish_epoch()
    began, before = time.perf_counter(), training.batches_done
    while time.perf_counter() - began < SECONDS:
        training.advance()
    return (training.batches_done - before) / (time.perf_counter() - began)


def with_the_page(page: Page | Frame, hidden: tuple[int, ...]) -> list[float]:
    page.wait_for_selector("body[aria-busy=false]")
    page.select_option("#rows", str(ROWS))
    for layer, width in enumerate(hidden, start=1):
        page.get_by_label(f"Units in layer {layer}", exact=True).fill(str(width))
        page.get_by_label(f"Units in layer {layer}", exact=True).press("Enter")
        page.wait_for_selector("body[aria-busy=false]")
    page.select_option("#speed", "full")
    page.click("#play")
    page.wait_for_selector("#epochs:not(:text-is('0'))")
    return page.evaluate(WATCH, SECONDS)


def main() -> None:
    command = [sys.executable, "-m", "glassnet", "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                path = os.environ.get("GLASSNET_CHROMIUM") or shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=path, args=QUIET)
                print(f"{'hidden':<12}{'frames a second':>17}{'frames to a control':>21}{'speed kept':>12}")
                print(f"{'(wanted)':<12}{'20 or more':>17}{'3 or fewer':>21}{'50%':>12}")
                for hidden in NETWORKS:
                    alone = without_the_page(hidden)
                    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
                        page.goto(address)
                        frames, delay, speed = with_the_page(page, hidden)
                    print(f"{hidden!s:<12}{frames:>17.1f}{delay:>21}{speed / alone:>12.0%}")
                with (
                    tempfile.TemporaryDirectory() as folder,
                    browser.new_page(viewport={"width": 1600, "height": 900}) as page,
                    notebook_in_lab(page, Path(folder), ["import glassnet as gn; gn.play()"]) as run,
                ):
                    frames, _, _ = with_the_page(playground_in(run(0)), NETWORKS[1])
                print(f"The widget, with {NETWORKS[1]}: {frames:.1f} frames a second (wanted: 10 or more)")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
