"""Scratch memory for batches of one size: what each layer reads and writes, and which layers share a pass."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from glassnet.compute.memory import Sheet, View, scalar, zeros
from glassnet.compute.products import PANEL_DEPTH
from glassnet.nn.activations import Activation
from glassnet.nn.engine.batch import Batch
from glassnet.nn.engine.binding import Views, settings
from glassnet.nn.layers import BatchNorm, Dense, Dropout, Residual
from glassnet.nn.nodes import Node, every
from glassnet.nn.stack import Stack

_NOISE_SPACING = 0x61C88647  # Between one layer's random numbers and the next one's.


class Scratch:
    """`sheets[name]` holds a node's `x` and `y`, and the loss's gradients with respect to them, `dx` and `dy`.

    In `hurried` scratch memory nobody reads what lies between layers, so sheets are shared, or never filled.
    """

    def __init__(
        self, stack: Stack, rows: int, training: bool, hurried: bool, shared: Mapping[str, Views] | None = None
    ) -> None:
        self.stack, self.rows, self.training, self.hurried, dtype = stack, rows, training, hurried, stack.dtype
        self._goes_back = training or not hurried
        self.nodes = {node.name: node for node in every(stack.nodes)}
        self.settings = shared or {name: settings(node.layer) for name, node in self.nodes.items()}
        self.idle = {name for name, node in self.nodes.items() if node.layer.noisy and not training}
        self.idle |= {"0"} if stack.scales_first else set()
        self.bends: dict[str, list[Node]] = {}
        """Each activation that finds its slope as it goes forward, with any Dropout that it takes along."""
        self.multiplying: set[str] = set()
        """The Dense layers whose way back also goes through the bend before them."""
        self.inputs, self.target, self.dscores = (self.sheet(stack.widths[at]) for at in (0, -1, -1))
        self.sheets: dict[str, dict[str, Sheet]] = {}
        self.scores, _ = self._lay_out(stack.nodes, self.inputs, self.dscores)
        self.batch = Batch(
            self.inputs.padded, self.target.padded, zeros(rows, dtype), zeros(rows, dtype),
            zeros(rows, np.uint32), zeros(2, np.float64),
        )  # fmt: skip
        self.views = {node.name: self._views(node) for node in self.active(self.nodes.values())}

    def sheet(self, width: int) -> Sheet:
        return Sheet(self.rows, width, self.stack.dtype)

    def active(self, nodes: Iterable[Node] | None = None) -> list[Node]:
        return [node for node in (self.stack.nodes if nodes is None else nodes) if node.name not in self.idle]

    def _lay_out(self, nodes: Sequence[Node], x: Sheet, dy: Sheet) -> tuple[Sheet, Sheet]:
        """Give sheets to a chain of nodes. Returns the last one's `y`, and the first one's `dx`."""
        in_place, multiplied = self._fuse(nodes) if self.hurried else (set(), set())
        for node in nodes:
            y = x if node.name in self.idle | in_place else self.sheet(node.outputs)
            self.sheets[node.name], x = {"x": x, "y": y}, y
        for node in reversed(nodes):
            sheets = self.sheets[node.name]
            unused = node.name in self.idle | multiplied or not self._goes_back
            dx = dy if unused else self.sheet(node.inputs)
            if node.inner:
                sheets["branch"], sheets["through_branch"] = self._lay_out(node.inner, sheets["x"], dy)
            sheets["dy"], sheets["dx"], dy = dy, dx, dx
        return x, dy

    def _fuse(self, nodes: Sequence[Node]) -> tuple[set[str], set[str]]:
        """Find the bends. Returns the activations that write over their `x`, and those whose `dx` is their `dy`."""
        activations = [node.name for node in nodes if isinstance(node.layer, Activation) and not node.is_own]
        plain = {name for name in activations if not self.stack.parameters.of_layer(name)}
        self.bends |= {name: [self.nodes[name]] for name in activations if self.training}
        in_place, multiplied = set(), set()
        for node, after in pairwise(nodes):
            if node.name in self.bends and type(after.layer) is Dropout:
                self.bends[node.name].append(after)
                self.idle.add(after.name)
            if type(node.layer) in (Dense, BatchNorm, Residual) and after.name in plain:
                in_place.add(after.name)
        for node, after in pairwise(self.active(nodes)):
            if node.name in plain and type(after.layer) is Dense and after.outputs <= PANEL_DEPTH:
                self.multiplying.add(after.name)
                multiplied.add(node.name)
        return in_place, multiplied

    def _views(self, node: Node) -> dict[str, View]:
        stack, name, sheets = self.stack, node.name, self.sheets[node.name]
        read = node.layer.reads(node.inputs)
        written = node.outputs - (node.inputs - read)
        arrays = stack.arrays_of(name) | stack.fixed_for_kernels.of_layer(name)
        views = {**self.settings[name], **sheets} | {key: View(array) for key, array in arrays.items()}
        if read < node.inputs:
            widths = {"x": read, "y": written} | ({"dx": read, "dy": written} if self._goes_back else {})
            views |= {key: sheets[key].columns(0, width) for key, width in widths.items()}
        if (noisy := self.bends.get(name, [node])[-1]).layer.noisy:
            offset = [*self.nodes].index(noisy.name) * _NOISE_SPACING % 2**32
            views |= {**self.settings[noisy.name], "keys": View(self.batch.keys[:, None]), "offset": scalar(offset)}
            views |= {"noise": self.sheet(read)} if noisy is node else {}
        return views
