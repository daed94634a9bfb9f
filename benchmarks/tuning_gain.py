"""What a search gains over the defaults, on held-out folds of a folder of tables.

    python -m benchmarks.tuning_gain FOLDER [--only NAME ...] [--folds 0 1 2] [--trials 30] [--most-rows 10000]

FOLDER holds index.json, which gives each table's `target` and `task` (classification or regression), and NAME.csv.gz,
whose `fold` column is no input. The loss is the error rate, or the RMSE over the target's deviation. A table's
standard error is that of the difference between the two losses, paired over its held-out rows.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import glassnet as gn
from benchmarks.timing import geometric_mean

LOSS_FLOOR = 0.01  # added before ratios, so that a nearly perfect table cannot dominate


def row_errors(table: pl.DataFrame, about: dict[str, Any], fold: int, options: argparse.Namespace) -> np.ndarray:
    """(2, held-out rows): each row's error with the defaults, and after a search."""
    held_out, y = (table["fold"] == fold).to_numpy(), table[about["target"]].to_numpy()
    x, classify = table.drop("fold", about["target"]), about["task"] == "classification"
    model = (gn.Classifier if classify else gn.Regressor)(random_state=options.seed, n_jobs=options.jobs)
    start = time.perf_counter()
    search = gn.Search(model, trials=options.trials).fit(x.filter(~held_out), y[~held_out])
    took = time.perf_counter() - start
    model.fit(x.filter(~held_out), y[~held_out])

    guesses = np.array([each.predict(x.filter(held_out)) for each in (model, search)])
    errors = (guesses != y[held_out]).astype(float) if classify else ((guesses - y[held_out]) / y.std()) ** 2
    before, after = errors.mean(axis=1) ** (1 if classify else 0.5)
    changed = {
        name: value for name, value in search.best_params_.items() if value != search.trials_[0]["settings"].get(name)
    }
    print(f"  fold {fold}: {before:.4f} -> {after:.4f} in {took:.0f} s, {changed or 'the defaults'}", flush=True)
    return errors


def compare(errors: np.ndarray, classify: bool) -> tuple[float, float, float]:
    """The two losses, and the standard error of their difference."""
    before, after = errors.mean(axis=1) ** (1 if classify else 0.5)
    error = np.std(errors[1] - errors[0], ddof=1) / np.sqrt(errors.shape[1])
    return before, after, error if classify else error / (before + after)  # a^2 - b^2 = (a - b)(a + b)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--folds", nargs="+", type=int)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--most-rows", type=int, default=10_000, help="skip larger tables, unless --only names them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", gn.DataWarning)

    results = {}
    for name, about in json.loads((options.folder / "index.json").read_text()).items():
        if options.only and name not in options.only:
            continue
        table = gn.read_table(options.folder / f"{name}.csv.gz")
        if table.height >= options.most_rows and not options.only:
            continue
        print(f"{name}, {table.height:,} rows", flush=True)
        folds = options.folds or sorted(table["fold"].unique())
        errors = np.hstack([row_errors(table, about, fold, options) for fold in folds])
        before, after, error = results[name] = compare(errors, about["task"] == "classification")
        print(f"  defaults {before:.4f}, tuned {after:.4f}: {after - before:+.4f} +/- {error:.4f}", flush=True)
    if not results:
        parser.error("no table was chosen")

    before, after, _ = np.mean(list(results.values()), axis=0)
    ratio = geometric_mean((tuned + LOSS_FLOOR) / (defaults + LOSS_FLOOR) for defaults, tuned, _ in results.values())
    worse = [name for name, (defaults, tuned, error) in results.items() if tuned - defaults > error]
    print(f"Mean loss: defaults {before:.4f}, tuned {after:.4f}. Geometric mean of the ratios: {ratio:.3f}.")
    print(f"Worse by more than one standard error: {', '.join(worse) or 'none'}.")


if __name__ == "__main__":
    main()
