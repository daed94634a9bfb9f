"""Export to ONNX. Importing this package does not need the `onnx` extra; writing a file does."""

from typing import TYPE_CHECKING

from glassnet.errors import InputError, require_extra
from glassnet.files.atomic import PathLike, atomic_write, check_output

if TYPE_CHECKING:
    import onnx

    from glassnet.model.fitted import Model
    from glassnet.nn.network import Network


def write_onnx(model: "Model | Network", path: PathLike, interval: float | None = None) -> "onnx.ModelProto":
    """Write a fitted model or a hand-built network as ONNX. A failure leaves any older file as it was."""
    require_extra("onnx", "onnx", "Export to ONNX")
    check_output(path)
    try:
        converted = _convert(model, interval)
    except UnicodeEncodeError as error:
        raise InputError(f"ONNX holds text as UTF-8, and {error.object[:60]!r} cannot be written in it.") from None
    with atomic_write(path) as file:
        file.write(converted.SerializeToString())
    return converted


def _convert(model: "Model | Network", interval: float | None) -> "onnx.ModelProto":
    from glassnet.export.models import convert_network
    from glassnet.nn.network import Network

    if not isinstance(model, Network):
        from glassnet.export.fitted_graph import convert_model  # A hand-built network does not pay for Polars.

        return convert_model(model, interval)
    if interval is not None:
        raise InputError("A hand-built network has no ranges. They come with a model that was trained on a table.")
    return convert_network(model)
