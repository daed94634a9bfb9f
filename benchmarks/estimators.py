"""The estimators and the file reader, beside scikit-learn and pandas. Only speed: `accuracy.py` compares quality."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import glassnet as gn
from benchmarks.pipeline import peer_pipeline
from benchmarks.timing import Result, best_seconds


def made_up_table(rows: int, numbers: int = 12, categories: int = 3, values: int = 8, classes: int = 3) -> pl.DataFrame:
    """Numbers and text categories, with a noisy `label` that depends on a few of each."""
    rng = np.random.default_rng(0)
    x, codes = rng.standard_normal((rows, numbers)).round(4), rng.integers(values, size=(rows, categories))
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + codes[:, 0] % 2 + 0.3 * rng.standard_normal(rows)
    label = signal.argsort().argsort() * classes // rows
    texts = {f"kind{place}": np.char.add("k", codes[:, place].astype(str)) for place in range(categories)}
    table = pl.DataFrame(x, schema=[f"x{place}" for place in range(numbers)], orient="row")
    return table.hstack(pl.DataFrame(texts | {"label": np.char.add("c", label.astype(str))}))


def estimators() -> list[Result]:
    warnings.filterwarnings("ignore", module="sklearn")
    many = pd.DataFrame(made_up_table(1_000_000).to_dict(as_series=False))
    labels, results = many.pop("label"), []

    def compare(what, ours, theirs, note, calls=1):
        results.append(Result(what, best_seconds(ours, calls), {"scikit-learn": best_seconds(theirs, calls)}, note))

    for rows in (500, 10_000):
        x, y = many[:rows], labels[:rows]
        plain = gn.Classifier(hidden=(100,), epochs=50, batch_size=200, random_state=0)
        peer = peer_pipeline(max_iter=50, n_iter_no_change=50)
        compare(
            f"Classifier(hidden=).fit, {rows:,} rows", partial(plain.fit, x, y), partial(peer.fit, x, y), "equal work"
        )
        default, peer = gn.Classifier(random_state=0), peer_pipeline()
        compare(
            f"Classifier().fit, {rows:,} rows",
            partial(default.fit, x, y),
            partial(peer.fit, x, y),
            "each at its defaults",
        )
    for name, model, note in [("hidden=", plain, "equal work"), ("", default, "each at its defaults")]:
        for rows, calls in [(1, 100), (len(many), 1)]:
            ours, theirs = partial(model.predict, many[:rows]), partial(peer.predict, many[:rows])
            compare(f"Classifier({name}).predict, {rows:,} data-frame row(s)", ours, theirs, note, calls)
    return results


def reading(folder: Path) -> list[Result]:
    results = []
    for rows in (500, 500_000):
        made_up_table(rows).write_csv(path := folder / f"{rows}.csv")
        peers = {"pandas": best_seconds(partial(pd.read_csv, path)), "Polars": best_seconds(partial(pl.read_csv, path))}
        ours = best_seconds(partial(gn.read_table, path))
        note = f"{peers['pandas'] / ours:.2f}x pandas; the peers work nothing out"
        results.append(Result(f"read_table, {rows:,} rows of clean CSV", ours, peers, note))
    return results
