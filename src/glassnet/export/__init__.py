"""Export to ONNX. Importing this package does not need the `onnx` extra; writing a file does."""

from typing import TYPE_CHECKING

from glassnet.errors import require_extra
from glassnet.files.atomic import PathLike, atomic_write, check_output

if TYPE_CHECKING:
    import onnx

    from glassnet.model.fitted import Model
    from glassnet.nn.network import Network


def write_onnx(model: "Model | Network", path: PathLike) -> "onnx.ModelProto":
    """Write a fitted model or a hand-built network as ONNX. A failure leaves any older file as it was."""
    require_extra("onnx", "onnx", "Export to ONNX")
    from glassnet.export.models import convert

    check_output(path)
    converted = convert(model)
    with atomic_write(path) as file:
        file.write(converted.SerializeToString())
    return converted
