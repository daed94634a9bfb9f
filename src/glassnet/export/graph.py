"""An ONNX graph under construction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

import glassnet
from glassnet.errors import InputError

OPSETS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}  # 20 is the first that can match a pattern.
_DOMAINS = {"LabelEncoder": "ai.onnx.ml", "Tokenizer": "com.microsoft"}
_FILE_VERSION = 9  # The oldest that will do, for older runtimes.
MOST_BYTES = 2_000_000_000  # Protocol Buffers end at 2 GiB.


@dataclass(frozen=True)
class Tensor:
    """A value that flows through the graph: (rows, width), or (rows,) if `width` is None. Strings have dtype object."""

    name: str
    dtype: np.dtype[Any]
    width: int | None


class Graph:
    """Collects nodes. `public` are the names of the inputs and outputs, which no inner value may take."""

    def __init__(self, public: Collection[str]) -> None:
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in public):
            self._prefix += "_"
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[Any, onnx.TensorProto] = {}
        self._bytes = 0

    def input(self, name: str, dtype: DTypeLike, width: int | None, about: str) -> Tensor:
        tensor = Tensor(name, np.dtype(dtype), width)
        self._inputs.append(_declare(name, tensor, about))
        return tensor

    def output(self, name: str, tensor: Tensor, about: str) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(_declare(name, tensor, about))

    def node(
        self, operator: str, inputs: Sequence[Any], dtype: DTypeLike, width: int | None, **settings: Any
    ) -> Tensor:
        """Add one operator, whose result has this type and width. Inputs that are not tensors become constants."""
        names = [value.name if isinstance(value, Tensor) else self._constant(np.asarray(value)) for value in inputs]
        result = f"{self._prefix}{operator}{len(self._nodes)}"
        self._nodes.append(
            helper.make_node(operator, names, [result], result, domain=_DOMAINS.get(operator), **settings)
        )
        return Tensor(result, np.dtype(dtype), width)

    def cast(self, value: Any, dtype: DTypeLike) -> Any:
        """A tensor or a constant in another type."""
        if not isinstance(value, Tensor):
            with np.errstate(over="ignore"):
                return np.asarray(value).astype(dtype)
        if value.dtype == dtype:
            return value
        return self.node("Cast", [value], dtype, value.width, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def as_column(self, vector: Tensor) -> Tensor:
        return self.node("Unsqueeze", [vector, whole(1)], vector.dtype, 1)

    def beside(self, blocks: Sequence[Tensor]) -> Tensor:
        """Matrices side by side."""
        if len(blocks) == 1:
            return blocks[0]
        return self.node("Concat", blocks, blocks[0].dtype, sum(block.width or 0 for block in blocks), axis=1)

    def take(self, matrix: Tensor, places: int | Sequence[int]) -> Tensor:
        """`matrix[:, places]`."""
        if not isinstance(places, int) and list(places) == list(range(matrix.width or 0)):
            return matrix
        width = None if isinstance(places, int) else len(places)
        return self.node("Gather", [matrix, np.array(places, np.int64)], matrix.dtype, width, axis=1)

    def likeliest(self, probabilities: Tensor) -> Tensor:
        return self.node("ArgMax", [probabilities], np.int64, None, axis=1, keepdims=0)

    def equal(self, tensor: Tensor, value: int) -> Tensor:
        return self.node("Equal", [tensor, value], bool, tensor.width)

    def choose(self, condition: Tensor, if_so: Tensor, otherwise: Any) -> Tensor:
        return self.node("Where", [condition, if_so, otherwise], if_so.dtype, if_so.width)

    def count(self, flags: Tensor, **settings: Any) -> Tensor:
        """Along each row, how many flags are set so far."""
        return self.node("CumSum", [self.cast(flags, np.int64), 1], np.int64, flags.width, **settings)

    def look_up(self, keys: Tensor, table: dict[Any, int], default: int) -> Tensor:
        listed = {
            "keys_strings" if keys.dtype == object else "keys_int64s": [*table],
            "values_int64s": [*table.values()],
        }
        return self.node("LabelEncoder", [keys], np.int64, keys.width, default_int64=default, **listed)

    def characters(self, text: Tensor) -> Tensor:
        """A row of characters for each cell, filled up with spaces. A first row is added, so that there is one."""
        cells = self.node("Concat", [np.array(["x"], object), text], object, None, axis=0)
        return self.node("Tokenizer", [cells], object, 0, mark=0, mincharnum=1, pad_value=" ", separators=[""])

    def without_first(self, rows: Tensor) -> Tensor:
        return self.node("Slice", [rows, whole(1), whole(np.iinfo(np.int64).max)], rows.dtype, rows.width)

    def finish(self, about: str, metadata: dict[str, str]) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, "glassnet", self._inputs, self._outputs, list(self._constants.values()))
        for node in self._nodes:
            if node.op_type == "Tokenizer":  # ONNX's checker does not know its type, and older ones crash without it.
                graph.value_info.append(helper.make_tensor_value_info(node.output[0], onnx.TensorProto.STRING, None))
        used = {node.domain for node in self._nodes}
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items() if domain in used]
        model = helper.make_model(graph, opset_imports=opsets, producer_name="glassnet", ir_version=_FILE_VERSION)
        model.producer_version = glassnet.__version__
        model.doc_string = about
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, array: np.ndarray) -> str:
        key = array.dtype, array.shape, tuple(array.flat) if array.dtype == object else array.tobytes()
        if key not in self._constants:
            self._bytes += array.nbytes
            if self._bytes > MOST_BYTES:
                raise InputError(f"The model is too large for an ONNX file, which holds {MOST_BYTES / 1e9:g} GB.")
            self._constants[key] = numpy_helper.from_array(array, f"{self._prefix}constant{len(self._constants)}")
        return self._constants[key].name


def whole(*numbers: int) -> np.ndarray:
    """Axes, bounds or a shape, in the type that ONNX wants for them."""
    return np.array(numbers, np.int64)


def _declare(name: str, tensor: Tensor, about: str) -> onnx.ValueInfoProto:
    shape: list[str | int] = ["rows"] if tensor.width is None else ["rows", tensor.width]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape, about)
