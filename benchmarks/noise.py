"""How often importance marks a planted column of noise as noise, and a real column as real.

    python -m benchmarks.noise [TABLES]

Both shares should be at least 95%.
"""

import sys
from collections import defaultdict

import numpy as np
import polars as pl

from glassnet.insight.fair_importance import fair_importance
from glassnet.insight.holdout import train_and_score
from glassnet.insight.scored import Scored
from glassnet.model.problem import Problem, pose
from glassnet.model.settings import Settings

KINDS = ["number", "classes", "rare", "amount", "grouped", "in time"]
REAL = ["straight", "bent", "region"]
NOISE = ["normal", "long-tailed", "codes", "flag"]


def planted(kind: str, seed: int) -> Problem:
    random = np.random.default_rng(seed)
    rows = 3000 if kind == "rare" else int(random.choice([400, 1000, 2000]))
    straight, bent, normal, tail, error = random.standard_normal((5, rows))
    region, codes, groups = random.integers(4, size=rows), random.integers(60, size=rows), np.arange(rows) // 5
    if kind == "grouped":  # noise that is the same throughout a group is the easiest to mistake
        normal, error = normal[groups], 0.7 * (error + random.standard_normal(rows)[groups])
    x = pl.DataFrame(
        {
            "straight": straight,
            "bent": bent,
            "region": [f"region {at}" for at in region],
            "normal": normal,
            "long-tailed": np.exp(1.5 * tail),
            "codes": [f"K{at}" for at in codes],
            "flag": random.choice(["yes", "no"], rows),
        }
    )
    cause = straight + 1.6 * (np.abs(bent) - 0.8) + 0.9 * (region - 1.5) + 0.7 * error
    if kind in ("classes", "rare"):
        return pose(x, cause > np.quantile(cause, 0.95 if kind == "rare" else 0.5), "classify")
    return pose(
        x, np.exp(cause) if kind == "amount" else cause, "regress",
        groups=groups if kind == "grouped" else None, times=np.arange(rows) if kind == "in time" else None,
    )  # fmt: skip


def measure(tables: int) -> dict[str, tuple[float, float]]:
    """For each kind of table: the share of noise that is marked, and of real columns that are not."""
    marked, kept = defaultdict(list), defaultdict(list)
    for seed in range(tables):
        kind = KINDS[seed % len(KINDS)]
        found = fair_importance(Scored.of_training(train_and_score(planted(kind, seed), Settings(members=2), n_jobs=1)))
        for name in (kind, "all"):
            marked[name] += [column in found.noise for column in NOISE if column in found.columns]
            kept[name] += [column not in found.noise for column in REAL]
    return {name: (float(np.mean(marked[name])), float(np.mean(kept[name]))) for name in sorted(marked)}


if __name__ == "__main__":
    for name, (noise, real) in measure(int(sys.argv[1]) if sys.argv[1:] else 120).items():
        print(f"{name:<10} noise marked {noise:6.1%}   real columns unmarked {real:6.1%}")
