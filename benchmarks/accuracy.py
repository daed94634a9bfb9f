"""The default estimators' loss and CPU time beside other models at their defaults, on one thread.

    python -m benchmarks.accuracy FOLDER [--peers realmlp catboost] [--seed N] [--deal]

FOLDER is laid out as for `tuning_gain.py`. The loss is the error rate, or the RMSE over the target's deviation,
averaged over the folds. The peers need `pip install catboost pytabkit`.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import glassnet as gn
from benchmarks.timing import geometric_mean
from benchmarks.tuning_gain import LOSS_FLOOR


def build(name: str, classify: bool, seed: int, x: pd.DataFrame):
    if name == "glassnet":
        return (gn.Classifier if classify else gn.Regressor)(random_state=seed, n_jobs=1)
    if name == "catboost":
        import catboost

        kind = catboost.CatBoostClassifier if classify else catboost.CatBoostRegressor
        texts = list(x.select_dtypes("category"))
        return kind(random_seed=seed, thread_count=1, cat_features=texts, silent=True, allow_writing_files=False)
    import pytabkit

    kind = pytabkit.RealMLP_TD_Classifier if classify else pytabkit.RealMLP_TD_Regressor
    numbers = SimpleImputer(strategy="median", add_indicator=True), make_column_selector(dtype_include="number")
    filled = make_column_transformer(numbers, remainder="passthrough").set_output(transform="pandas")
    return make_pipeline(filled, kind(random_state=seed, device="cpu", n_threads=1, verbosity=0))


def measure(name: str, table: pd.DataFrame, about: dict, seed: int) -> np.ndarray:
    """The loss, the log-loss (or NaN), and the CPU seconds of one fit."""
    x, y = table.drop(columns=["fold", about["target"]]), table[about["target"]].to_numpy()
    for column in x.select_dtypes(exclude="number"):
        x[column] = (x[column].fillna("missing").astype(str) if name == "catboost" else x[column]).astype("category")
    classify, results = about["task"] == "classification", []
    for fold in table["fold"].unique():
        held_out = (table["fold"] == fold).to_numpy()
        model, truth, start = build(name, classify, seed, x), y[held_out], time.process_time()
        model.fit(x[~held_out], y[~held_out])
        seconds, guesses = time.process_time() - start, np.ravel(model.predict(x[held_out]))
        if classify:
            right = (model.predict_proba(x[held_out]) * (truth[:, None] == model.classes_)).sum(axis=1)
            results.append([np.mean(guesses != truth), -np.log(right.clip(1e-15)).mean(), seconds])
        else:
            results.append([np.sqrt(np.mean((guesses - truth) ** 2)) / y.std(), np.nan, seconds])
    return np.mean(results, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", nargs="*", choices=["realmlp", "catboost"], default=["realmlp", "catboost"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deal", action="store_true", help="deal the rows into folds afresh, by the seed")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    results: dict[str, list[np.ndarray]] = {name: [] for name in ["glassnet", *options.peers]}
    print(f"{'table':<14} {'model':<9}    loss  log-loss  CPU seconds")
    for title, about in json.loads((options.folder / "index.json").read_text()).items():
        table = pd.read_csv(options.folder / f"{title}.csv.gz")
        if options.deal:
            table["fold"] = np.random.default_rng(options.seed).permutation(table["fold"])
        for name, rows in results.items():
            with threadpool_limits(1):
                rows.append(measure(name, table, about, options.seed))
            print(f"{title:<14} {name:<9} {rows[-1][0]:7.4f} {rows[-1][1]:9.4f} {rows[-1][2]:12.2f}", flush=True)
    floors = [LOSS_FLOOR, LOSS_FLOOR, 0]
    for peer in options.peers:
        ratios = (np.array(results["glassnet"]) + floors) / (np.array(results[peer]) + floors)
        loss, log_loss, seconds = (geometric_mean(column[~np.isnan(column)]) for column in ratios.T)
        print(f"Against {peer}: loss x{loss:.3f}, log-loss x{log_loss:.3f}, CPU time x{seconds:.3f}")


if __name__ == "__main__":
    main()
