"""A CSV of a million rows, from file to model: `glassnet train` against scikit-learn's MLP at its defaults.

    python -m benchmarks.million [--rows N] [--no-peer]

Each job is a fresh process, timed whole. Both models are scored on the same new rows. It then compares the memory of
`glassnet predict` on the whole file and on a tenth of it. Memory is read with `os.wait4`, so it needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

INPUTS, CLASSES, NEW_ROWS = 50, 5, 50_000


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    printed: str


def write_tables(folder: Path, rows: int) -> None:
    """Normal inputs to five decimals, labelled by a random network of eight tanh units."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    x = random.standard_normal((rows + NEW_ROWS, INPUTS), dtype=np.float32)
    first, second = random.standard_normal((INPUTS, 8)) / np.sqrt(INPUTS), random.standard_normal((8, CLASSES))
    table = pl.DataFrame(x, schema=[f"x{place}" for place in range(INPUTS)])
    table = table.with_columns(label=np.argmax(np.tanh(x @ first) @ second, axis=1))
    for name, part in [("train", table[:rows]), ("tenth", table[: rows // 10]), ("new", table[rows:])]:
        part.write_csv(folder / f"{name}.csv", float_precision=5)


def train_peer(folder: Path) -> None:
    import pandas as pd
    from sklearn.neural_network import MLPClassifier

    table, new = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "new.csv")
    model = MLPClassifier(random_state=0).fit(table.drop(columns="label"), table["label"])
    print(model.score(new.drop(columns="label"), new["label"]))


def run(*arguments: object) -> Run:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    return Run(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), printed)


def compare(folder: Path, rows: int, peer: bool) -> None:
    # A child's peak memory starts from its parent's, so even the tables are made in another process.
    run(__spec__.name, "--rows", rows, "--write", folder)
    model, size = folder / "model.glassnet", (folder / "train.csv").stat().st_size
    run("glassnet", "train", folder / "new.csv", "--target", "label", "--epochs", 1, "--out", model)  # compiles
    ours = run("glassnet", "train", folder / "train.csv", "--target", "label", "--out", model)
    accuracy = json.loads(run("glassnet", "evaluate", model, folder / "new.csv", "--json").printed)["metrics"][
        "accuracy"
    ]
    print(f"{rows:,} rows, {size / 1e6:.0f} MB")
    print(f"glassnet train: {ours.seconds:.1f} s, accuracy {accuracy:.4f}")
    print(f"  peak memory: {ours.peak_bytes / size:.2f} times the file (target: at most 4)", flush=True)

    tenth, whole = (
        run("glassnet", "predict", model, folder / f"{name}.csv", "--out", folder / "answers.csv")
        for name in ("tenth", "train")
    )
    print(f"glassnet predict: {whole.seconds:.1f} s, {whole.peak_bytes / 1e6:.0f} MB")
    print(f"  ten times the rows: {whole.peak_bytes / tenth.peak_bytes:.2f} times the memory (target: at most 1.2)")
    if peer:
        theirs = run(__spec__.name, "--peer", folder)
        print(f"scikit-learn's MLP: {theirs.seconds:.1f} s, accuracy {float(theirs.printed):.4f}")
        print(f"  glassnet takes {ours.seconds / theirs.seconds:.2f} of its time (target: at most 0.5)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-peer", action="store_true", help="skip scikit-learn, which takes minutes")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_tables(options.write, options.rows)
    elif options.peer:
        train_peer(options.peer)
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), options.rows, not options.no_peer)


if __name__ == "__main__":
    main()
