"""Free text, ranges, reasons and large predictions from the default model, on few rows and on many.

Each peer does the same job at its defaults, so the work is not equal. `accuracy.py` compares quality.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import glassnet as gn
from benchmarks.estimators import made_up_table
from benchmarks.free_text import write_table
from benchmarks.timing import Result, best_seconds


def _compared(what: str, ours, peer: str, theirs, calls: int = 1) -> Result:
    return Result(what, best_seconds(ours, calls), {peer: best_seconds(theirs, calls)})


def text(folder: Path) -> list[Result]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    results, name = [], "TF-IDF and ridge"
    for rows in (500, 20_000):
        write_table(folder / "reviews.csv", rows)
        x = pl.read_csv(folder / "reviews.csv")
        y, reviews = x.drop_in_place("rating").to_numpy(), x["review"].to_list()
        ours, peer = gn.Regressor(random_state=0), make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), Ridge())
        results += [
            _compared(f"text: fit {rows:,} rows", partial(ours.fit, x, y), name, partial(peer.fit, reviews, y)),
            _compared(f"text: predict {rows:,} rows", partial(ours.predict, x), name, partial(peer.predict, reviews)),
        ]
    return results


def numbers() -> list[Result]:
    from catboost import CatBoostRegressor, Pool
    from lightgbm import LGBMRegressor

    warnings.simplefilter("ignore")
    many = pd.DataFrame(made_up_table(500_000).drop("label").to_dict(as_series=False))
    kinds = [name for name in many if name.startswith("kind")]
    many, x = many.astype(dict.fromkeys(kinds, "category")), many[:10_000].astype(dict.fromkeys(kinds, "category"))
    y = np.sin(2 * x.x0) + x.x1 * x.x2 + x.kind0.cat.codes % 2 + np.random.default_rng(0).normal(0, 0.3, len(x))
    ours, mean = gn.Regressor(random_state=0).fit(x, y), LGBMRegressor(verbose=-1).fit(x, y)
    ends = [LGBMRegressor(objective="quantile", alpha=alpha, verbose=-1).fit(x, y) for alpha in (0.05, 0.95)]
    trees = CatBoostRegressor(verbose=0, allow_writing_files=False, cat_features=kinds).fit(x, y)

    def quantiles(rows):
        return [end.predict(rows) for end in ends]

    def shap_values(rows):
        return trees.get_feature_importance(Pool(rows, cat_features=kinds), type="ShapValues")

    jobs = [
        ("predict", ours.predict, "LightGBM", mean.predict, len(many)),
        ("predict_interval", ours.predict_interval, "LightGBM's quantiles", quantiles, len(many)),
        ("reasons", ours.reasons, "CatBoost's SHAP values", shap_values, len(x)),
    ]
    return [
        _compared(f"Regressor().{job}, {rows:,} rows", partial(own, many[:rows]), peer, partial(theirs, many[:rows]))
        for job, own, peer, theirs, most in jobs
        for rows in (10, most)
    ]
