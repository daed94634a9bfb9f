"""`Network.fit`, `Network.predict` and `Network.check`, beside the peers on equal work."""

from functools import partial

import numpy as np

from benchmarks.engines import ENGINES, Glassnet
from benchmarks.timing import Result, best_seconds, in_new_process
from benchmarks.workloads import STANDARD, Work

TRAINERS = ["glassnet", "JAX", "PyTorch", "scikit-learn"]


def _time_training(engine: str, works: list[Work]) -> list[tuple[float, float | None]]:
    measured = []
    for work in works:
        x, y = work.data()
        model = ENGINES[engine](work, x, y)
        seconds = best_seconds(model.fit, budget=1)
        measured.append((seconds, np.mean(model.predict(x).argmax(1) == y) if y.ndim == 1 else None))
    return measured


def training(works: dict[str, Work], limit: float) -> list[Result]:
    measured = {engine: in_new_process(_time_training, engine, list(works.values())) for engine in TRAINERS}
    results = []
    for index, (name, work) in enumerate(works.items()):
        peers = {engine: measured[engine][index][0] for engine in TRAINERS[1:]}
        seconds, accuracy = measured["glassnet"][index]
        note = f"{work.training_flops / seconds / limit:.0%} of the limit"
        if name in STANDARD:
            note += f", accuracy {accuracy:.3f} against {max(measured[peer][index][1] for peer in peers):.3f}"
        results.append(Result(f"fit {name}", seconds, peers, note))
    return results


def _time_predicting(engine: str, work: Work) -> tuple[float, float]:
    brief = work._replace(rows=4 * work.batch + 800 // work.batch * work.batch, epochs=1)
    model = ENGINES[engine](brief, *brief.data())
    model.fit()
    x = np.random.default_rng(1).standard_normal((1_000_000, work.widths[0]), np.float32)
    return best_seconds(partial(model.predict, x[:1]), calls=2000), best_seconds(partial(model.predict, x))


def predicting(limit: float) -> list[Result]:
    results = []
    measured = {engine: in_new_process(_time_all_predicting, engine) for engine in ENGINES}
    for name, work in STANDARD.items():
        for index, rows in enumerate([1, 1_000_000]):
            peers = {engine: times[name][index] for engine, times in measured.items()}
            seconds = peers.pop("glassnet")
            share = f"{2 * rows * work.weights / seconds / limit:.0%} of the limit"
            results.append(Result(f"predict {rows:,} row(s), {name}", seconds, peers, share))
    return results


def _time_all_predicting(engine: str) -> dict[str, tuple[float, float]]:
    return {name: _time_predicting(engine, work) for name, work in STANDARD.items()}


def _time_checks(work: Work) -> tuple[float, float]:
    import torch

    x, y = work.data()
    ours = Glassnet(work, x, y)
    ours.fit()
    arrays = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in ours.net.parameters.values()]

    def loss(*arrays):
        h = torch.tensor(x, dtype=torch.float64)
        for weight, bias in zip(arrays[:-2:2], arrays[1:-2:2], strict=True):
            h = torch.tanh(h @ weight + bias)
        return torch.nn.functional.cross_entropy(h @ arrays[-2] + arrays[-1], torch.tensor(y))

    # Past a few thousand entries, only its mode of one random direction ends in reasonable time.
    theirs = partial(torch.autograd.gradcheck, loss, arrays, fast_mode=work.weights > 5000)
    return best_seconds(partial(ours.net.check, x, y)), best_seconds(theirs)


def checking() -> list[Result]:
    results = []
    for widths, note in [
        ((4, 25, 25, 3), "every entry"),
        ((20, 1000, 1000, 3), "the peer tries one direction an array"),
    ]:
        work = Work(32, 32, 1, widths, "Tanh")
        ours, theirs = in_new_process(_time_checks, work)
        results.append(Result(f"check {work.weights:,} weights", ours, {"PyTorch's gradcheck": theirs}, note))
    return results
