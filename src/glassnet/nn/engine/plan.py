"""Lays a network out for batches of one size: scratch memory, and the steps that the loop runs on it."""

from collections.abc import Iterable, Iterator

import numpy as np

from glassnet.compute.memory import Array, Sheet, View, scalar, zeros
from glassnet.compute.processor import TILE_ROWS
from glassnet.compute.steps import Step
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.component import is_built_in
from glassnet.nn.engine.binding import Binder, settings
from glassnet.nn.engine.loop import Batch
from glassnet.nn.layers import Dense
from glassnet.nn.stack import Stack

_PART_ROWS = 264
_PIECE_ROWS = 48
_PIECE_SIZE = 16384  # A piece of a weight matrix this large is still in the cache when its update follows.


class Plan:
    """`values[i]` goes into layer i, and `slopes[i]` is the loss's gradient with respect to it."""

    def __init__(self, stack: Stack, rows: int, dropout: bool = False) -> None:
        self.stack, self.rows, dtype = stack, rows, stack.dtype
        self.binder = Binder(dtype, rows, max(stack.widths))
        self.idle = {
            place
            for place, layer in enumerate(stack.layers)
            if (layer.noisy and not dropout) or (place == 0 and stack.scales_first)
        }
        self.values, self.slopes = self._sheets(), self._sheets()
        self.target = Sheet(rows, stack.widths[-1], dtype)
        self.batch = Batch(
            self.values[0].padded, self.target.padded, zeros(rows, dtype), zeros(rows, dtype),
            zeros(rows, np.uint32), zeros(2, np.float64),
        )  # fmt: skip
        self.views = [self._layer_views(place) for place in range(len(stack.layers))]

    def _sheets(self) -> list[Sheet]:
        sheets = [Sheet(self.rows, self.stack.widths[0], self.stack.dtype)]
        for place, width in enumerate(self.stack.widths[1:]):
            sheets.append(sheets[-1] if place in self.idle else Sheet(self.rows, width, self.stack.dtype))
        return sheets

    def _layer_views(self, place: int) -> dict[str, View]:
        stack, layer = self.stack, self.stack.layers[place]
        read = layer.reads(stack.widths[place])
        written = stack.widths[place + 1] - (stack.widths[place] - read)
        arrays = stack.parameters.of_layer(place) | stack.fixed_for_kernels.of_layer(place)
        views = settings(layer) | {name: View(array) for name, array in arrays.items()}
        views["x"], views["dx"] = self.values[place].columns(0, read), self.slopes[place].columns(0, read)
        views["y"], views["dy"] = self.values[place + 1].columns(0, written), self.slopes[place + 1].columns(0, written)
        if layer.noisy and place not in self.idle:
            views["noise"] = Sheet(self.rows, read, stack.dtype)
        return views

    def forward(self, places: Iterable[int] | None = None) -> list[Step]:
        steps = []
        for place in self.active(places):
            if noise := self.views[place].get("noise"):
                keys = View(self.batch.keys[:, None])
                steps.append(self.binder.bind(None, "noise", {"noise": noise, "keys": keys, "stream": scalar(place)}))
            steps += self._pass(place, "forward", self.values[place], self.values[place + 1])
        return steps

    def backward(self, places: Iterable[int] | None = None) -> list[Step]:
        places = reversed(self.active(places))
        return [step for p in places for step in self._pass(p, "backward", self.slopes[p + 1], self.slopes[p])]

    def active(self, places: Iterable[int] | None = None) -> list[int]:
        every = range(len(self.stack.layers)) if places is None else places
        return [place for place in every if place not in self.idle]

    def _pass(self, place: int, job: str, source: Sheet, target: Sheet) -> list[Step]:
        """The layer's own step, and a copy of any columns that pass by it."""
        steps = [self.binder.bind(self.stack.layers[place], job, self.views[place], f"layer {place}")]
        if passing := self.stack.widths[place] - self.views[place]["x"].matrix.columns:
            views = {"x": View(source.values[:, -passing:]), "y": View(target.values[:, -passing:])}
            steps.append(self.binder.bind(None, "copy", views))
        return steps

    def judge(self) -> list[Step]:
        """From the last layer's output to each row's loss, and to the first gradient."""
        views = {"scores": self.values[-1], "target": self.target, "dscores": self.slopes[-1]}
        columns = {"share": View(self.batch.shares[:, None]), "losses": View(self.batch.losses[:, None])}
        return [self.binder.bind(self.stack.loss, "judge", settings(self.stack.loss) | views | columns, "the loss")]

    def predict(self) -> list[Step]:
        """From the last layer's output to predictions, which take the place of the target."""
        views = {"scores": self.values[-1], "predictions": self.target}
        return [self.binder.bind(self.stack.loss, "predict", settings(self.stack.loss) | views, "the loss")]

    def gradients(self, gradients: NamedArrays, place: int | None = None) -> list[Step]:
        """The steps that fill `gradients`, for one layer or for all."""
        names = [name for name in gradients if place is None or name.startswith(f"{place}.")]
        return [step for name in names for step, _, _ in self.gradient_pieces(name, gradients[name])]

    def gradient_pieces(self, name: str, gradient: Array, threads: int = 1) -> Iterator[tuple[Step, int, int]]:
        """Steps that fill in one parameter's gradient, each with the range of entries that it covers."""
        place, _, short_name = name.partition(".")
        layer, views = self.stack.layers[int(place)], self.views[int(place)]
        if int(place) in self.idle:
            return
        pieces = [({"gradient": View(gradient)}, 0, gradient.size)]
        if is_built_in(layer) and isinstance(layer, Dense) and gradient.ndim == 2:
            inputs, width = gradient.shape
            count = threads * -(-inputs // (threads * max(_PIECE_ROWS, _PIECE_SIZE // width)))
            rows = TILE_ROWS * -(-inputs // (count * TILE_ROWS))
            ranges = [(top, min(top + rows, inputs)) for top in range(0, inputs, rows)]
            pieces = [
                ({"x": views["x"].columns(top, end), "gradient": View(gradient[top:end])}, top * width, end * width)
                for top, end in ranges
            ]
        for piece, start, stop in pieces:
            yield self.binder.bind(layer, f"gradient of {short_name}", views | piece, f"layer {place}"), start, stop

    def parts(self, threads: int) -> int:
        """Into how many parts to cut a batch, so that each stays in the cache. A user's layer sees the whole."""
        return threads * -(-self.rows // (threads * _PART_ROWS)) if self.stack.compiled else 1
