"""Finds the inputs that are mostly zeros. Skipping those changes no result, so a glance at some rows is enough."""

from collections.abc import Sequence

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.embedding import NumberEmbedding
from glassnet.nn.layers import Dense, Dropout, Scale
from glassnet.nn.nodes import Node

_GLANCED_ROWS = 32
_COST_OF_NONZERO = 5  # In dense inputs.
_LEAST_SAVING = 16
_LEAST_WIDTH = 32


def count_sparse(x: Array) -> int:
    """How many of the last columns are best treated as sparse. The first never is."""
    if x.shape[1] <= _LEAST_SAVING:
        return 0
    filled = (x[:: 1 + len(x) // _GLANCED_ROWS, :0:-1] != 0).mean(axis=0)
    savings = np.cumsum(0.95 - _COST_OF_NONZERO * filled)
    # Rounded, so that tables of one kind share their plans.
    return (int(savings.argmax()) + 1) // 4 * 4 if savings.max() >= _LEAST_SAVING else 0


def sparse_inputs(nodes: Sequence[Node], count: int) -> dict[str, int]:
    """The Dense layer that the last `count` inputs reach with their zeros, if there is one, and how many do."""
    for node in nodes if count else ():
        if type(node.layer) is Dense and node.outputs >= _LEAST_WIDTH:
            return {node.name: count}
        if type(node.layer) is NumberEmbedding:
            count = min(count, node.inputs - node.layer.columns)
        elif type(node.layer) not in (Scale, Dropout):
            break
    return {}
