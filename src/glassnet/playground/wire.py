"""A message to the page: the length of a JSON text, that text, and then the bytes of the arrays that it names."""

import json
import math
from typing import Any

import numpy as np


def pack(message: dict[str, Any]) -> bytes:
    arrays = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            start = len(arrays)
            arrays.extend(value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes())
            return {"$array": [value.dtype.name, start, len(arrays)]}
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        value = value.item() if isinstance(value, np.generic) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    text = json.dumps(plain(message)).encode()
    return len(text).to_bytes(4, "little") + text + arrays


def unpack(packed: bytes) -> dict[str, Any]:
    """What `pack` was given, with flat arrays. It is the twin of `unpack` in static/link.js."""
    end = 4 + int.from_bytes(packed[:4], "little")

    def revive(value: dict[str, Any]) -> Any:
        if "$array" not in value:
            return value
        kind, start, stop = value["$array"]
        return np.frombuffer(packed[end + start : end + stop], np.dtype(kind).newbyteorder("<"))

    return json.loads(packed[4:end], object_hook=revive)
