"""The report's size and time, and the share of `glassnet train` that its findings take.

    python -m benchmarks.report [FILE[:TARGET] ...]

The target is the last column unless it is given. Without files, three tables are made up. A report should be under
2 MB, and take at most 5 times as long as importing pyplot and scikit-learn plus fitting that model. The findings
should add at most 20% to `train`. Commands are timed whole, each in a fresh process.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import glassnet as gn
from benchmarks.timing import best_seconds
from glassnet.files.reading import read_source
from glassnet.insight.holdout import train_and_score
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import judge
from glassnet.model.fitting import fit_model
from glassnet.model.problem import pose_source


def made_up(folder: Path) -> list[str]:
    random, files = np.random.default_rng(0), []
    for name, rows, columns, classes in [("small", 300, 6, 3), ("classes", 10_000, 16, 30), ("wide", 2000, 300, 0)]:
        x = random.standard_normal((rows, columns))
        scores = np.tanh(x[:, :6] @ random.standard_normal((6, 8))) @ random.standard_normal((8, max(classes, 1)))
        target = np.char.add("class ", scores.argmax(axis=1).astype(str)) if classes else scores[:, 0]
        files.append(str(folder / f"{name}.csv"))
        pl.DataFrame(x).with_columns(target=target).write_csv(files[-1], float_precision=4)
    return files


def process_seconds(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), budget=0)


def measure(given: str, folder: Path, importing: float) -> None:
    file, target = (given, "") if Path(given).exists() else given.rsplit(":", 1)
    target = target or gn.read_table(file).columns[-1]
    model, page = folder / "model.glassnet", folder / "report.html"
    train = process_seconds("-m", "glassnet", "train", file, "--target", target, "--out", model)
    report = process_seconds("-m", "glassnet", "report", model, file, "--out", page)

    problem = pose_source(read_source(file, target=target))
    fitting = best_seconds(lambda: fit_model(problem), budget=0)
    scored = Scored.of_training(train_and_score(problem))
    findings = best_seconds(lambda: judge(scored), budget=0)
    print(
        f"{Path(file).name:<22} {page.stat().st_size / 1e6:5.2f} MB  {report / (importing + fitting):5.2f}x "
        f"imports and fit ({report:.1f} s)   findings add {findings / (train - findings):5.1%} to train",
        flush=True,
    )


def main() -> None:
    importing = process_seconds("-c", "import matplotlib.pyplot, sklearn")
    with tempfile.TemporaryDirectory() as folder:
        for given in sys.argv[1:] or made_up(Path(folder)):
            measure(given, Path(folder), importing)


if __name__ == "__main__":
    main()
