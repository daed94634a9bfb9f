"""How often the verdict is right, on simulated tables whose truth is known: `python -m benchmarks.verdict [TABLES]`."""

import sys
import warnings
from collections import Counter, defaultdict

import numpy as np
import polars as pl

from glassnet.insight.holdout import train_and_score
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import judge
from glassnet.model.problem import pose
from glassnet.model.scoring import evaluate

KINDS = ("plain", "rare", "grouped", "in time")
FRESH_ROWS = 20_000


def simulate(kind: str, seed: int) -> tuple[pl.DataFrame, np.ndarray, int]:
    """Rows, their answers, and how many of them are for training. The rest are fresh: new groups, or later days."""
    random = np.random.default_rng([KINDS.index(kind), seed])
    rows = int(np.exp(random.uniform(*np.log((800, 4000) if kind == "rare" else (120, 2000)))))
    total, width = rows + (rows // 4 if kind == "in time" else FRESH_ROWS), random.integers(3, 10)
    x, columns = random.normal(size=(total, width)), {}
    noise = random.standard_t(random.choice([5, 50]), total) * random.uniform(0.4, 1.2)
    if kind == "grouped":
        group = np.arange(total) // random.integers(4, 9)
        x[:, 0], noise = x[group, 0], (noise + random.normal(size=total)[group]) / 2**0.5
        columns["customer_id"] = group
    if kind == "in time":
        noise += (
            np.sin(np.arange(total) * 2 * np.pi / 7) + random.choice([0, 0.03]) * random.normal(size=total).cumsum()
        )
        columns["date"] = np.datetime64("2015-01-01") + np.arange(total)
    y = x @ random.normal(size=width) / width**0.5 + random.uniform(0, 0.7) * x[:, 0] * x[:, 1] + noise
    if kind == "rare" or seed % 2:
        y = y > np.quantile(y, 1 - random.uniform(*(0.015, 0.06) if kind == "rare" else (0.25, 0.5)))
    return pl.DataFrame(columns | {f"v{at}": each for at, each in enumerate(x.T)}), y, rows


def _trained(x: pl.DataFrame, y: np.ndarray) -> Scored:
    return Scored.of_training(train_and_score(pose(x, y, "classify" if y.dtype == bool else "regress"), n_jobs=1))


def coverage(tables: int) -> None:
    for kind in KINDS:
        held, findings = defaultdict(list), Counter[str]()
        for seed in range(tables):
            x, y, rows = simulate(kind, seed)
            verdict = judge(scored := _trained(x[:rows], y[:rows]))
            findings.update(each.kind for each in verdict.checkup.findings)
            fresh = evaluate(scored.model, x[rows:], y[rows:]).score.metrics
            for key in scored.model.target.measures:
                low, high = verdict.score.uncertainty.get(key, (np.inf, np.inf))
                held[key].append(fresh[key] is not None and low <= fresh[key] <= high)
        each = ", ".join(f"{key} {np.mean(inside):.0%}" for key, inside in held.items())
        print(
            f"{kind}: the range held {np.concatenate([*held.values()]).mean():.1%} ({each}); findings {dict(findings)}"
        )


def planted(tables: int) -> None:
    found = defaultdict(list)
    for seed in range(tables):
        random = np.random.default_rng(seed)
        x, y, rows = simulate(KINDS[seed % 3], seed)
        x, y, stray = x[:rows], y[:rows], random.random(rows)
        if y.dtype == bool:
            wrong = stray < 0.03 * y.mean()
            leaks = [{"a": y ^ wrong}, {"a": np.where(y & (stray > 0.1), stray, np.nan)}]
            leaks.append({"a": 100 * stray, "b": 100 * stray + np.where(y, 1, -1) * random.uniform(0, 9, rows)})
        else:
            leaks = [{"a": np.exp(y + 0.05 * y.std() * random.normal(size=rows))}, {"a": 5 * stray, "b": y - 5 * stray}]
        leaky = x.with_columns(pl.Series(name, values) for name, values in leaks[seed // 6 % len(leaks)].items())
        found["leak"].append(judge(_trained(leaky, y)).checkup.findings)

        x, y, rows = simulate("in time", 2 * seed)
        since = np.arange(rows) >= rows * random.uniform(0.8, 0.92)
        step = random.choice([-1, 1]) * random.uniform(1.5, 4) * y.std()
        found["shift"].append(judge(_trained(x[:rows], y[:rows] + step * since)).checkup.findings)
    for kind, verdicts in found.items():
        print(f"planted {kind}: found in {sum(kind in [f.kind for f in each] for each in verdicts)} of {tables}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    coverage(count := int(sys.argv[1]) if sys.argv[1:] else 60)
    planted(count)
