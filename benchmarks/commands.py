"""Each command as a whole process: beside a script that does its job, and on ten times the rows."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.million import run
from benchmarks.timing import Result, best_seconds, in_new_process
from glassnet.examples import PENGUINS


def _process(*arguments, **environment):
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def _write_table(path: Path, rows: int) -> None:
    from benchmarks.estimators import made_up_table

    made_up_table(rows).write_csv(path)


def commands(folder: Path) -> list[Result]:
    results = []

    def compare(what, ours, script):
        seconds = best_seconds(partial(_process, "glassnet", *ours), budget=5)
        peer = best_seconds(partial(_process, "benchmarks.scripts", *script), budget=5)
        results.append(Result(f"glassnet {what}", seconds, {"a script": peer}))

    demo = ["demo", "iris", "--plot", folder / "loss.png"]
    compare("demo iris --plot", demo, ["iris", folder / "loss.png"])
    caches = (str(folder / f"empty{number}") for number in range(9))
    first = best_seconds(lambda: _process("glassnet", *demo, NUMBA_CACHE_DIR=next(caches)))
    results.append(results[0]._replace(what="glassnet demo iris --plot, the first time ever", seconds=first))

    model, pickled, out = folder / "model.glassnet", folder / "model.pickle", folder / "out.csv"
    in_new_process(_write_table, folder / "table.csv", 10_000)
    for name, table, target in [("penguins", PENGUINS, "species"), ("10,000 rows", folder / "table.csv", "label")]:
        compare(
            f"train, {name}", ["train", table, "--target", target, "--out", model], ["train", table, target, pickled]
        )
        compare(f"evaluate, {name}", ["evaluate", model, table], ["evaluate", pickled, table, target])
        compare(f"predict, {name}", ["predict", model, table, "--out", out], ["predict", pickled, table, out])
    return results


def growth(folder: Path, counts: tuple[int, ...] = (1000, 10_000, 100_000)) -> None:
    """Print each command's time and peak memory, and what ten times the rows do to them."""
    measured: dict[str, list] = {}
    for count in counts:
        table, model = folder / f"{count}.csv", folder / "model.glassnet"
        in_new_process(_write_table, table, count)
        for command in [
            ["tune", table, "--target", "label", "--trials", 3, "--out", model],
            ["train", table, "--target", "label", "--out", model],
            ["evaluate", model, table],
            ["predict", model, table, "--out", folder / "out.csv"],
            ["check", model, table],
            ["explain", model, table, "--row", 1],
            ["report", model, table, "--out", folder / "report.html"],
            ["export", model, "--out", folder / "model.onnx"],
        ]:
            measured.setdefault(command[0], []).append(run("glassnet", *command))
    for step, count in enumerate(counts[:-1]):
        print(f"\nFrom {count:,} rows to ten times as many")
        for name, runs in measured.items():
            few, many = runs[step : step + 2]
            time = f"{few.seconds:5.1f} s -> x{many.seconds / few.seconds:.1f}"
            print(f"  {name:<9} {time}   {few.peak_bytes / 1e6:4.0f} MB -> x{many.peak_bytes / few.peak_bytes:.1f}")
