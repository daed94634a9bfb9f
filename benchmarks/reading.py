"""Reading a large CSV file beside Polars and pandas, and the memory of `predict` on ten times the rows.

    python -m benchmarks.reading [--rows 1000000]

Each job runs in a process of its own, so that its peak memory is its own. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MAKE_TABLES = """
import sys, numpy as np, polars as pl
folder, rows = sys.argv[1], int(sys.argv[2])
x = np.random.default_rng(0).standard_normal((rows, 50), dtype=np.float32)
table = pl.DataFrame(x).with_columns(y=x[:, :5].argmax(axis=1))
for name, part in {"all": table, "tenth": table.head(rows // 10), "train": table.head(2000)}.items():
    part.write_csv(f"{folder}/{name}.csv", float_precision=5)
    part.write_parquet(f"{folder}/{name}.parquet")
"""
READERS = {
    "glassnet": "import glassnet; glassnet.read_table({!r})",
    "Polars": "import polars; polars.read_csv({!r})",
    "pandas": "import pandas; pandas.read_csv({!r})",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(*arguments: object) -> Cost:
    """The wall time and peak memory of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {arguments}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def compare_readers(file: Path) -> None:
    size = file.stat().st_size / 2**20
    costs = {name: min(run("-c", code.format(str(file))) for _ in range(2)) for name, code in READERS.items()}
    print(f"Reading {size:,.0f} MB, imports included")
    for name, cost in costs.items():
        print(
            f"  {name:<9}{cost.seconds:6.2f} s = {cost.seconds / costs['Polars'].seconds:4.2f} x Polars"
            f"{cost.megabytes:8,.0f} MB = {cost.megabytes / size:4.2f} x the file"
        )


def compare_predict(folder: Path, rows: int) -> None:
    model = folder / "model.glassnet"
    run("-m", "glassnet", "train", folder / "train.csv", "--target", "y", "--out", model)
    print(f"predict on {rows // 10:,} and {rows:,} rows")
    for suffix in ("csv", "parquet"):
        _, tenth, whole = (  # the first run fills the cache of compiled code
            run("-m", "glassnet", "predict", model, folder / f"{name}.{suffix}", "--out", folder / f"out.{suffix}")
            for name in ("train", "tenth", "all")
        )
        print(
            f"  {suffix:<9}{tenth.seconds:6.2f} s and {whole.seconds:.2f} s, {tenth.megabytes:,.0f} MB and "
            f"{whole.megabytes:,.0f} MB = {whole.megabytes / tenth.megabytes:.2f} x the memory"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        run("-c", MAKE_TABLES, folder, rows)
        compare_readers(Path(folder) / "all.csv")
        compare_predict(Path(folder), rows)


if __name__ == "__main__":
    main()
