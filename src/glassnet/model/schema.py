"""Dataclasses to JSON and arrays, and back. On the way back, every value is checked against its annotation."""

import dataclasses
import functools
import math
import types
import typing
from typing import Any

import numpy as np

from glassnet.pickling import stored_fields

_hints = functools.cache(typing.get_type_hints)


def pack(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON data. Each array in it moves to `arrays`, named by its path, and leaves that name behind."""
    if dataclasses.is_dataclass(value):
        return {f.name: pack(getattr(value, f.name), f"{path}.{f.name}", arrays) for f in dataclasses.fields(value)}
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    if isinstance(value, dict):
        return {key: pack(item, f"{path}.{place}", arrays) for place, (key, item) in enumerate(value.items())}
    if isinstance(value, list | tuple):
        return [pack(item, f"{path}.{place}", arrays) for place, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def unpack(kind: Any, data: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The value of type `kind` that `pack` stored. Raises a ValueError that names the path of any mismatch."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if data is None and type(None) in parts:
            return None
        choices = [part for part in parts if part is not type(None)]
        return unpack(type(data) if type(data) in choices else choices[0], data, path, arrays)
    if origin is typing.Literal and data in parts:
        return data
    if origin is list and isinstance(data, list):
        return [unpack(parts[0], item, path, arrays) for item in data]
    if origin is dict and isinstance(data, dict):
        return {key: unpack(parts[1], item, path, arrays) for key, item in data.items()}
    if kind is np.ndarray and isinstance(data, str) and data in arrays:
        return arrays.pop(data)  # used once, so a small file cannot describe a huge model
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        hints = _hints(kind)
        known = stored_fields(kind, data)
        return kind(**{name: unpack(hints[name], data[name], f"{path}.{name}", arrays) for name in known})
    if kind is float and type(data) in (int, float) and math.isfinite(data):
        return float(data)
    if kind in (str, int, bool) and type(data) is kind:
        return data
    raise ValueError(f"{path} has the wrong type")
