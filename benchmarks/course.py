"""The course's layers: agreement with PyTorch, and speed on one core beside JAX, PyTorch and plain NumPy.

python -m benchmarks.course                  everything (about two minutes; Linux)
python -m benchmarks.course own --cpu-time   one part, timed so that other work on the machine matters less
"""

import argparse
import os
import time
from functools import partial

from benchmarks.timing import Result, in_new_process, show

PARTS = ["agreement", "blocks", "own"]
BATCH, EPOCHS, RATE = 32, 20, 0.001


def _networks(gn, width=64):
    dense, norm, relu = gn.Dense(width), gn.BatchNorm(), gn.ReLU()
    return {
        "BatchNorm": [dense, norm, relu, dense, norm, relu, gn.Dense(10)],
        "Residual": [dense, relu, *[gn.Residual([dense, relu, dense]), relu] * 2, gn.Dense(10)],
        "both": [dense, *[gn.Residual([dense, norm, relu])] * 3, gn.Dense(10)],
    }


def _digits(dtype="float32"):
    from glassnet.examples import digits

    x, y = digits()
    return x[: 42 * BATCH].astype(dtype), y[: 42 * BATCH]  # JAX needs whole batches.


def _network(layers, dtype="float32"):
    import glassnet as gn

    return gn.Network(layers, gn.SoftmaxCrossEntropy(), inputs=64, dtype=dtype)


def _in_torch(net):
    """The same network with the same arrays, and PyTorch's tensor for each of glassnet's names."""
    import torch
    from torch import nn

    tensors = {}

    class Block(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    def convert(node):
        kind, parts = type(node.layer).__name__, {}
        if kind == "Residual":
            return Block(*map(convert, node.inner))
        if kind == "Dense":
            module = nn.Linear(node.inputs, node.outputs, dtype=dtype)
            parts = {"weight": module.weight.data.T, "bias": module.bias.data}
        elif kind == "BatchNorm":
            module = nn.BatchNorm1d(node.inputs, dtype=dtype)
            parts = {"gain": module.weight.data, "bias": module.bias.data}
            parts |= {"mean": module.running_mean, "variance": module.running_var}
        elif kind == "Embedding":
            module = nn.Sequential(nn.Embedding(node.layer.count, node.layer.width, dtype=dtype), nn.Flatten())
            parts = {"weight": module[0].weight.data}
        else:
            module = getattr(nn, kind)()
        tensors.update({f"{node.name}.{name}": tensor for name, tensor in parts.items()})
        return module

    dtype = getattr(torch, net.dtype.name)
    model = nn.Sequential(*map(convert, net.nodes))
    for name, array in net.arrays().items():
        tensors[name].copy_(torch.from_numpy(array))
    return model, tensors


def _train_torch(model, optimizer, x, y, batches):
    import torch

    for rows in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()


def agreement():
    """The largest difference in any array or score, after two epochs of SGD with momentum in float64."""
    import torch

    import glassnet as gn

    (pixels, y), gaps = _digits("float64"), {}
    nested = gn.Residual([gn.Dense(9), gn.Residual([gn.BatchNorm(), gn.Tanh()]), gn.Dense(192)])
    for name, layers in (_networks(gn) | {"Embedding": [gn.Embedding(17, 3), nested, gn.Dense(10)]}).items():
        x = (16 * pixels).astype(int) if name == "Embedding" else pixels
        net = _network(layers, "float64")
        model, tensors = _in_torch(net)
        net.fit(x, y, gn.SGD(0.01, 0.9), 2, 50, shuffle=False)
        optimizer, batches = torch.optim.SGD(model.parameters(), 0.01, 0.9), torch.arange(len(x)).split(50) * 2
        _train_torch(model, optimizer, torch.from_numpy(x), torch.from_numpy(y), batches)
        pairs = [(array, tensors[key]) for key, array in net.arrays().items()]
        pairs.append((net.scores(x), model.eval()(torch.from_numpy(x)).detach()))
        gaps[f"{name}, {len(batches)} steps"] = max(abs(ours - theirs.numpy()).max() for ours, theirs in pairs)
    return gaps


def _glassnet_job(layers, x, y, epochs):
    import glassnet as gn

    return lambda: _network(layers).fit(x, y, gn.Adam(RATE), epochs, BATCH)


def _torch_job(layers, x, y, epochs):
    import torch

    torch.set_flush_denormal(True)
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def job():
        model, _ = _in_torch(_network(layers))
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(BATCH)]
        _train_torch(model, torch.optim.Adam(model.parameters(), RATE, fused=True), x, y, batches)

    return job


def _jax_job(layers, x, y, epochs):
    """The whole run, with its shuffling and running statistics, is one compiled program."""
    import jax
    import optax

    net, optimizer = _network(layers), optax.adam(RATE)
    start = dict(net.parameters), {name: array for name, array in net.arrays().items() if name not in net.parameters}

    def through(nodes, h, p, running):
        for node in nodes:
            kind, at = type(node.layer).__name__, node.name
            if kind == "Residual":
                h = h + through(node.inner, h, p, running)
            elif kind == "Dense":
                h = h @ p[f"{at}.weight"] + p[f"{at}.bias"]
            elif kind == "BatchNorm":
                mean, variance = h.mean(0), h.var(0)
                for key, new in [(f"{at}.mean", mean), (f"{at}.variance", variance * BATCH / (BATCH - 1))]:
                    running[key] = 0.9 * running[key] + 0.1 * new
                h = (h - mean) * jax.lax.rsqrt(variance + 1e-5) * p[f"{at}.gain"] + p[f"{at}.bias"]
            else:
                h = jax.nn.relu(h)
        return h

    @jax.jit
    def train(parameters, running, x, y):
        def loss(parameters, running, rows):
            scores = through(net.nodes, x[rows], parameters, running := dict(running))
            return optax.softmax_cross_entropy_with_integer_labels(scores, y[rows]).mean(), running

        def step(carried, rows):
            parameters, running, memory = carried
            gradients, running = jax.grad(loss, has_aux=True)(parameters, running, rows)
            changes, memory = optimizer.update(gradients, memory, parameters)
            return (optax.apply_updates(parameters, changes), running, memory), None

        def epoch(carried, key):
            return jax.lax.scan(step, carried, jax.random.permutation(key, len(x)).reshape(-1, BATCH))

        keys = jax.random.split(jax.random.key(0), epochs)
        return jax.lax.scan(epoch, (parameters, running, optimizer.init(parameters)), keys)[0][:2]

    return lambda: jax.block_until_ready(train(*start, x, y))


def _best(jobs, clock, rounds):
    """Each job's best time. They take turns, so that a busy moment falls on all alike."""
    times = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            began = clock()
            job()
            times[name].append(clock() - began)
    return {name: min(seconds[1:]) for name, seconds in times.items()}


def _time_blocks(make_job, clock, rounds, width, epochs):
    import glassnet as gn

    jobs = {name: make_job(layers, *_digits(), epochs) for name, layers in _networks(gn, width).items()}
    return _best(jobs, clock, rounds)


def blocks(clock, width=64, epochs=EPOCHS):
    ours = in_new_process(_time_blocks, _glassnet_job, clock, 9, width, epochs)
    peers = {"JAX": in_new_process(_time_blocks, _jax_job, clock, 7, width, epochs)}
    peers["PyTorch"] = in_new_process(_time_blocks, _torch_job, clock, 2, width, epochs)
    theirs = {name: {peer: peers[peer][name] for peer in peers} for name in ours}
    return [Result(f"digits, {name}, {width} wide", ours[name], theirs[name]) for name in ours]


def own(clock):
    from benchmarks import by_hand

    results = []
    for dtype in ("float32", "float64"):
        x, y = _digits(dtype)
        runs = {"layers": by_hand.own_layers, "layers, loss and optimiser": by_hand.all_own, "script": by_hand.script}
        times = _best({name: partial(run, x, y, EPOCHS, BATCH) for name, run in runs.items()}, clock, 9)
        script = {"plain NumPy": times.pop("script")}
        results += [Result(f"a user's {name}, {dtype}", seconds, script) for name, seconds in times.items()]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(PARTS)}")
    parser.add_argument("--cpu-time", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    parts, clock = options.parts or PARTS, time.process_time if options.cpu_time else time.perf_counter
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    if "agreement" in parts:
        for name, gap in in_new_process(agreement).items():
            print(f"{gap:8.0e}  largest difference from PyTorch: {name}", flush=True)
    show((blocks(clock) if "blocks" in parts else []) + (in_new_process(own, clock) if "own" in parts else []))


if __name__ == "__main__":
    main()
