"""Times reasons for 10,000 rows of 20 columns beside CatBoost's SHAP values, and compares them with `explain`.

    python -m benchmarks.reasons [TABLE:TARGET ...] [--explained N]

The aims are at most twice CatBoost's time, and the same top reason for nine rows in ten. It needs CatBoost.
A table of your own is cut to its first 20 inputs, and its rows are drawn at random to make 10,000.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

import glassnet as gn
from glassnet.model.target import guess_task

ROWS, COLUMNS = 10_000, 20


def simulated() -> Iterator[tuple[str, pl.DataFrame, pl.Series]]:
    random = np.random.default_rng(1)
    x = random.normal(size=(ROWS, COLUMNS))
    signal = x[:, :8] @ np.linspace(1, 0.3, 8) + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 8]) + (x[:, 9] > 0.5)
    noisy = signal + random.logistic(size=ROWS)
    yield "two classes", pl.DataFrame(x), pl.Series(noisy > 0)
    yield "a number", pl.DataFrame(x), pl.Series(noisy)
    mixed = pl.DataFrame(x).with_columns(pl.nth(range(0, COLUMNS, 4)).floor().cast(pl.String) + " band")
    yield "a rare class, with categories", mixed, pl.Series(noisy > 4)


def given(names: list[str]) -> Iterator[tuple[str, pl.DataFrame, pl.Series]]:
    for path, _, target in (name.rpartition(":") for name in names):
        table = gn.read_table(path).drop_nulls(target)
        table = table.sample(min(len(table), ROWS), shuffle=True, seed=0)
        yield path, table.drop(target)[:, :COLUMNS], table[target]


def timed(job: Callable[[], Any]) -> tuple[Any, np.ndarray]:
    """The result, and the seconds on the clock and of the processor."""
    start = np.array([time.perf_counter(), time.process_time()])
    return job(), np.array([time.perf_counter(), time.process_time()]) - start


def compare(name: str, x: pl.DataFrame, y: pl.Series, explained: int) -> None:
    import catboost
    import pandas as pd

    def pool(rows: pl.DataFrame, labels: Any = None) -> Any:
        texts = [column.name for column in rows if not column.dtype.is_numeric()]
        cells = rows.with_columns(pl.col(texts).cast(pl.String).fill_null(""))
        return catboost.Pool(
            pd.DataFrame({column.name: column.to_numpy() for column in cells}), labels, cat_features=texts
        )

    classify = guess_task(y) == "classify"
    model = (gn.Classifier if classify else gn.Regressor)(random_state=0).fit(x, y)
    kind = catboost.CatBoostClassifier if classify else catboost.CatBoostRegressor
    peer = kind(verbose=0, allow_writing_files=False).fit(pool(x, y.to_numpy()))
    rows = x.sample(ROWS, with_replacement=len(x) < ROWS, shuffle=True, seed=0)
    ready = pool(rows)
    reasons, own = timed(lambda: model.reasons(rows, 3))
    _, theirs = timed(lambda: peer.get_feature_importance(ready, type="ShapValues"))
    tops = (next(iter(model.explain(rows[at]).contributions)) for at in range(explained))
    agreed = np.mean([reasons[at, 0].startswith(f"{top} = ") for at, top in enumerate(tops)])
    clock, processor = own / theirs
    print(
        f"{name}: {clock:.2f}x CatBoost's time ({own[0]:.1f} s against {theirs[0]:.1f}; {processor:.2f}x its processor "
        f"time). The top reason is explain's for {agreed:.0%} of {explained} rows.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE:TARGET", help="in place of the simulated tables")
    parser.add_argument("--explained", type=int, default=100, help="how many rows to compare with explain")
    options = parser.parse_args()
    warnings.simplefilter("ignore", gn.DataWarning)
    for name, x, y in given(options.tables) if options.tables else simulated():
        compare(name, x, y, options.explained)


if __name__ == "__main__":
    main()
