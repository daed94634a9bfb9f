"""For a network whose inputs are the pixels of a picture: its first weights, and its mistakes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from glassnet.errors import InputError
from glassnet.insight.wiring import columns_of
from glassnet.nn.component import require_count
from glassnet.nn.engine.examples import as_inputs, as_numbers
from glassnet.nn.losses import BinaryCrossEntropy
from glassnet.nn.network import Network
from glassnet.plot import style
from glassnet.plot.style import drawing

Shape = tuple[int, int]


@drawing
def weights(net: Network, shape: Shape | None = None, *, most: int = 64, ax: Axes | None = None) -> Axes:
    """Each unit of the first layer as a picture of what it looks for. `shape` is (height, width), by default square."""
    first = columns_of(_network(net)).hops[0]
    if not first.weight or first.node.inputs != net.inputs:
        raise InputError(f"The pixels first meet {first.node.title}, which has no weight for each of them.")
    units = first.matrix(net.parameters).T
    shown = units[: require_count("most", most)]
    limit = float(np.quantile(np.abs(shown), 0.995) or np.abs(shown).max() or 1)
    look = {"cmap": style.SIGNED, "vmin": -limit, "vmax": limit}
    ax = _tiles(ax, shown.reshape(-1, *_shape(shape, units.shape[1])), [str(unit) for unit in range(len(shown))], look)
    count = f"the first {len(shown)} of {len(units):,} units" if len(shown) < len(units) else f"{len(units)} units"
    title = f"What the first layer's units look for ({type(first.node.layer).__name__})"
    return style.label(ax, title, note=f"{count}; blue is positive and orange negative, up to {limit:.2g}")


@drawing
def mistakes(
    net: Network,
    x: Any,
    y: Any,
    shape: Shape | None = None,
    *,
    classes: Sequence[Any] | None = None,
    most: int = 24,
    ax: Axes | None = None,
) -> Axes:
    """The rows that the network gets wrong, as pictures, with its surest mistakes first."""
    rows = as_inputs(x, _network(net).inputs, y)
    size, said, truth = _shape(shape, rows.shape[1]), net.predict(rows), np.atleast_1d(as_numbers("y", y))
    if isinstance(net.loss_function, BinaryCrossEntropy) and said.shape[1] == 1:
        said = np.hstack([1 - said, said])
    truth = truth.argmax(axis=1) if truth.shape[1:] == (said.shape[1],) else truth.ravel()
    names = [str(name) for name in (range(said.shape[1]) if classes is None else classes)]
    if len(truth) != len(rows) or said.shape[1] < 2 or not np.isin(truth, range(said.shape[1])).all():
        raise InputError(f"This needs a network that classifies, and in y the class of each of the {len(rows):,} rows.")
    if len(names) != said.shape[1]:
        raise InputError(f"This network has {said.shape[1]} classes, but {len(names)} are named.")

    guesses, right = said.argmax(axis=1), truth.astype(int)
    wrong = np.flatnonzero(guesses != right)
    shown = wrong[np.argsort(-said[wrong].max(axis=1), kind="stable")][: require_count("most", most)]
    chances = np.allclose(said.sum(axis=1), 1, atol=1e-3) and said.min() >= 0
    captions = [
        f"is {style.short(names[right[row]], 11)}\nsaid {style.short(names[guesses[row]], 9)}"
        + (f"\n{math.floor(100 * said[row].max())}% sure" if chances else "")
        for row in shown
    ]
    look = {"cmap": "gray_r", "vmin": rows.min(), "vmax": rows.max()}
    ax = _tiles(ax, rows[shown].reshape(-1, *size), captions, look)
    note = f"{len(wrong):,} of {len(rows):,} rows are wrong"
    note += f"; these are the {len(shown)} surest" if len(shown) < len(wrong) else ""
    return style.label(ax, "The network's mistakes" if len(wrong) else "No mistakes", note=note)


def _network(net: Any) -> Network:
    if not isinstance(net, Network):
        raise InputError(f"This picture is of a Network that takes pixels as they are, not of {net!r:.60}.")
    return net


def _shape(shape: Shape | None, pixels: int) -> Shape:
    sides = (math.isqrt(pixels),) * 2 if shape is None else shape
    if np.shape(sides) != (2,) or math.prod(require_count("A side of shape", side) for side in sides) != pixels:
        raise InputError(f"Give shape=(height, width), whose product is the {pixels:,} inputs. {sides} will not do.")
    return sides[0], sides[1]


def _tiles(ax: Axes | None, pictures: np.ndarray, captions: list[str], look: dict[str, Any]) -> Axes:
    """Lay the pictures out in lines, each one unit wide and above its caption."""
    count, height, width = pictures.shape
    across = count if 8 < count <= 10 else max(8, math.ceil(math.sqrt(2 * count)))
    down, tall = max(1, -(-count // across)), float(np.clip(height / width, 0.2, 3))
    inches = min(0.8, 8 / across)
    pitch = tall + (0.1 + 0.14 * max((caption.count("\n") + 1 for caption in captions), default=0)) / inches * 1.15
    ax = style.blank(ax, inches * across + 0.2, 0.7 + inches / 1.15 * pitch * down)
    for place, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        left, top = 1.15 * (place % across), pitch * (place // across)
        ax.imshow(picture, extent=(left, left + 1, top + tall, top), interpolation="nearest", **look)
        ax.add_patch(Rectangle((left, top), 1, tall, fill=False, edgecolor=style.PALE, linewidth=0.5))
        ax.text(left + 0.5, top + tall + 0.05, caption, ha="center", va="top", fontsize=7.5)
    ax.set(xlim=(-0.02, 1.15 * across - 0.13), ylim=(pitch * down, -0.02), anchor="NW")
    return ax
