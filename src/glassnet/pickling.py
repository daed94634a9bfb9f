"""Keeps old pickles opening as the classes in them change."""

import dataclasses
from typing import Any


class Lasting:
    """For a dataclass: only its fields are pickled, and one that an earlier release lacked gets its default."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **{name: state[name] for name in stored_fields(type(self), state)})


def stored_fields(kind: Any, state: dict[str, Any]) -> list[str]:
    """The fields that `state` gives. None stands for an empty one, where a field is made empty by default."""
    given = [field for field in dataclasses.fields(kind) if field.name in state]
    return [f.name for f in given if state[f.name] is not None or f.default_factory is dataclasses.MISSING]
