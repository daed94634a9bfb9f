"""Hard use: nothing may crash, hang, lose a file or grow out of proportion. Exits with 1 if something does.

python -m benchmarks.hard_use                      every part
python -m benchmarks.hard_use limits kill          some parts
python -m benchmarks.hard_use soak --minutes 1

It needs Linux, whose processes can fork, cap their memory and report it.
"""

import argparse
import collections
import gzip
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

import glassnet as gn
from benchmarks.timing import in_new_process
from glassnet.examples import PENGUINS

Checks = Iterator[tuple[bool, str]]

QUICK = {"members": 2, "epochs": 3, "random_state": 0}
USUAL = {"columns": 200, "classes": 20, "categories": 1_000}
MEMORY_CAP = 2 << 30


def penguins() -> tuple[pl.DataFrame, pl.Series]:
    table = gn.read_table(PENGUINS)
    return table.drop("species"), table["species"]


def megabytes(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def cost(columns: int, classes: int, categories: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a fit and a prediction on 20,000 rows."""
    random, rows = np.random.default_rng(0), 20_000
    x = pl.DataFrame(random.normal(size=(rows, columns)).astype(np.float32))
    x = x.with_columns(shop="s" + pl.Series(random.integers(categories, size=rows)).cast(pl.String))
    y = random.integers(classes, size=rows)
    gn.Classifier(**QUICK).fit(*penguins())
    start = time.process_time()
    gn.Classifier(**QUICK).fit(x, y).predict_proba(x)
    return time.process_time() - start, megabytes("VmHWM")


def size(folder: Path, options: argparse.Namespace) -> Checks:
    seconds, memory = in_new_process(cost, *USUAL.values())
    for name, usual in USUAL.items():
        more_seconds, more_memory = in_new_process(cost, *(USUAL | {name: 10 * usual}).values())
        slower, larger = more_seconds / seconds, more_memory / memory
        yield slower <= 12 and larger <= 10, f"{10 * usual:,} {name}: {slower:.1f}x the time, {larger:.1f}x the memory"


def past_limits(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """What is past its limit, and the command that must refuse it."""

    def train(name: str) -> list[str]:
        return ["train", str(folder / name), "--target", "y", "--out", str(folder / "model")]

    def wide(name: str, columns: int, rows: int, cell: str) -> list[str]:
        lines = [",".join([*(f"c{place}" for place in range(columns)), "y"])]
        lines += [",".join([cell.format(row)] * columns + [str(row % 2)]) for row in (n % 10 for n in range(rows))]
        (folder / name).write_text("\n".join(lines))
        return train(name)

    yield "columns", wide("wide.csv", 200_000, 5, "{}")
    yield "inputs after encoding", wide("inputs.csv", 5_100, 30, "kind {}")
    (folder / "classes.csv").write_text("x,y\n" + "".join(f"{row % 7},class {row // 2}\n" for row in range(40_000)))
    yield "classes", train("classes.csv")
    (folder / "row.csv").write_text("x,y\n" + "1,2\n" * 100 + "3," + "a" * (100 << 20))
    yield "one row", train("row.csv")
    (folder / "packed.gz").write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * (4 << 20)) * 250)
    yield "gzip", train("packed.gz")
    with xlsxwriter.Workbook(folder / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(1_000_000, 16_000, 1)
    yield "a sheet's rectangle", train("corner.xlsx")
    with xlsxwriter.Workbook(folder / "text.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["y", *["a" * 32_000] * 100_000])
    yield "a workbook's repeated text", train("text.xlsx")
    pl.select(x=pl.lit("a" * 100_000), y=pl.int_range(30_000) % 2).write_parquet(folder / "text.parquet")
    yield "Parquet's repeated text", train("text.parquet")
    pl.select(x=pl.repeat(True, 200_000_000), y=True).write_parquet(folder / "rows.parquet", row_group_size=10**8)
    yield "Parquet's cells", train("rows.parquet")
    with (folder / "huge.glassnet").open("wb") as file:
        file.truncate(5 << 30)
    yield "a model file", ["predict", str(folder / "huge.glassnet"), str(PENGUINS)]


def limits(folder: Path, options: argparse.Namespace) -> Checks:
    def cap() -> None:  # on the memory that can be written, since threads reserve far more addresses than they use
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    for what, command in past_limits(folder):
        start = time.perf_counter()
        ended = subprocess.run(
            [sys.executable, "-m", "glassnet", *command], capture_output=True, text=True, preexec_fn=cap, timeout=60
        )
        seconds, message = time.perf_counter() - start, " ".join(ended.stderr.split())
        refused = ended.returncode == 2 and "limit" in message and seconds < 15
        yield refused, f"{what}: status {ended.returncode} in {seconds:.1f} s" + f" {message[-300:]}" * (not refused)


def kill(folder: Path, options: argparse.Namespace) -> Checks:
    random, path = np.random.default_rng(0), folder / "killed.glassnet"
    networks = [gn.Network([gn.Dense(1_000)], gn.MeanSquaredError(), seed=seed, inputs=1_000) for seed in (0, 1)]
    whole = set()
    for network in networks:
        network.save(path)
        whole.add(path.read_bytes())

    def save_for_ever() -> None:
        while True:
            for network in networks:
                network.save(path)

    intact = 0
    for _ in range(50):
        saver = multiprocessing.get_context("fork").Process(target=save_for_ever)
        saver.start()
        time.sleep(random.uniform(0.005, 0.08))
        saver.kill()
        saver.join()
        intact += path.read_bytes() in whole
    yield intact == 50, f"the file was whole after {intact} of 50 killed saves"


def damaged(contents: bytes, random: np.random.Generator) -> bytes:
    """The bytes cut short, or with a few changed, dropped or doubled."""
    place, length = random.integers(len(contents)), random.integers(1, 40)
    changed = np.frombuffer(contents, np.uint8).copy()
    changed[random.integers(len(contents), size=random.integers(1, 5))] = random.choice(list(b'\0\xff\x7f",\n-19e'))
    dropped, doubled = contents[:place] + contents[place + length :], contents[: place + length] + contents[place:]
    return [contents[:place], dropped, doubled, *[changed.tobytes()] * 5][random.integers(8)]


def fuzz(folder: Path, options: argparse.Namespace) -> Checks:
    (x, y), random, path = penguins(), np.random.default_rng(0), folder / "damaged"
    table = x.gather_every(12)
    table.write_parquet(folder / "table.parquet", compression="uncompressed")
    table.write_excel(folder / "table.xlsx")
    gn.Classifier(hidden=(3,), epochs=1, random_state=0).fit(x, y).save(folder / "model")
    text = table.write_csv()
    samples = {"CSV": text.encode(), "UTF-16": text.encode("utf-16"), "gzip": gzip.compress(text.encode(), mtime=0)}
    samples |= {name: (folder / name).read_bytes() for name in ("table.parquet", "table.xlsx", "model")}
    for name, contents in samples.items():
        faults = collections.Counter[str]()
        for _ in range(options.cases):
            path.write_bytes(damaged(contents, random))
            try:
                if name != "model":
                    gn.read_table(path)
                elif not np.isfinite(gn.load(path).predict_proba(table)).all():
                    faults["a prediction that is not finite"] += 1
            except gn.InputError:
                pass
            except (Exception, pl.exceptions.PanicException) as error:
                faults[repr(error)[:100]] += 1
        yield not faults, f"{options.cases} damaged copies of {name}: {dict(faults) or 'read or refused'}"


def threads(folder: Path, options: argparse.Namespace) -> Checks:
    x, y = penguins()

    def fitted(seed: int) -> np.ndarray:
        return gn.Classifier(**QUICK | {"random_state": seed}).fit(x, y).predict_proba(x)

    alone = [fitted(seed) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        yield np.array_equal(list(pool.map(fitted, range(8))), alone), "eight fits on eight threads, as when alone"
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(not np.array_equal(fitted(0), alone[0]))
    )
    child.start()
    child.join(30)
    child.kill()
    yield child.exitcode == 0, "a fit after a fork, as before it"


def soak(folder: Path, options: argparse.Namespace) -> Checks:
    end, memory = time.monotonic() + 60 * options.minutes, []
    while time.monotonic() < end or len(memory) < 8:
        x, y = penguins()
        gn.Classifier(**QUICK | {"random_state": len(memory)}).fit(x, y).save(folder / "soak")
        model = gn.load(folder / "soak")
        for row in range(20):
            model.predict_proba(x[row])
        memory.append(megabytes("VmRSS"))
    _, early, _, late = (np.median(quarter) for quarter in np.array_split(memory, 4))
    yield late <= 1.05 * early, f"{len(memory):,} fits: {early:.0f} MB in the second quarter, {late:.0f} MB in the last"


PARTS = {part.__name__: part for part in (size, limits, kill, fuzz, threads, soak)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--minutes", type=float, default=10, help="how long the soak runs")
    parser.add_argument("--cases", type=int, default=300, help="damaged copies of each kind of file")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore", gn.DataWarning)
    failed = False
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for passed, words in PARTS[name](Path(folder), options):
                print(f"{'ok' if passed else 'FAILED':<7}{name:<8}{words}", flush=True)
                failed |= not passed
    sys.exit(failed)


if __name__ == "__main__":
    main()
