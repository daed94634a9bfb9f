"""The peak memory of `glassnet train` on a large column of free text.

    python -m benchmarks.free_text [--rows N]

Each row has 50 words, drawn by Zipf's law from 40,000. Memory is read with `os.wait4`, so it needs Linux or macOS.
"""

import argparse
import json
import string
import tempfile
from pathlib import Path

from benchmarks.million import run

WORDS_A_ROW, VOCABULARY = 50, 40_000


def write_table(path: Path, rows: int) -> None:
    """Every word has an effect of its own, and a row's target is their sum with as much noise."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    words = np.array(
        ["".join(random.choice([*string.ascii_lowercase], size)) for size in random.integers(3, 11, VOCABULARY)], object
    )
    shares = 1 / np.arange(1, VOCABULARY + 1)
    drawn = random.choice(VOCABULARY, (rows, WORDS_A_ROW), p=shares / shares.sum())
    effects = random.standard_normal(VOCABULARY)[drawn].sum(axis=1)
    rating = effects / effects.std() + random.standard_normal(rows)
    pl.DataFrame({"review": [" ".join(row) for row in words[drawn]], "rating": rating}).write_csv(path)


def measure(folder: Path, rows: int) -> None:
    table, model = folder / "reviews.csv", folder / "reviews.glassnet"
    run(__spec__.name, "--rows", rows, "--write", table)  # A child's peak memory starts from its parent's.
    trained = run("glassnet", "train", table, "--target", "rating", "--out", model, "--json")
    print(f"{rows:,} rows of {WORDS_A_ROW} words, {table.stat().st_size / 1e6:.0f} MB")
    print(f"glassnet train: {trained.seconds:.1f} s, a model of {model.stat().st_size / 1e6:.1f} MB")
    print(f"  R squared: {json.loads(trained.printed)['metrics']['r2']:.3f} (the noise allows 0.5)")
    print(f"  peak memory: {trained.peak_bytes / 1e9:.2f} GB (target: under 2 for 100,000 rows)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_table(options.write, options.rows)
    else:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), options.rows)


if __name__ == "__main__":
    main()
