"""What layers, losses and optimisers have in common: they are immutable descriptions, known by name."""

import dataclasses
import math
from numbers import Integral, Real
from typing import Any, Self, TypeVar

from glassnet.errors import InputError
from glassnet.nn.habits import require_own_spelling

Kind = TypeVar("Kind", bound="Component")

_built_in: dict[str, type] = {}


class Component:
    """glassnet's own subclasses are compiled and can be saved. Any other subclass runs as plain NumPy."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("glassnet.nn.") and Component not in cls.__bases__:
            _built_in[cls.__name__] = cls

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        if (arguments or named) and _built_in.get(cls.__name__) is cls:  # Copying and unpickling pass none.
            require_own_spelling(cls, arguments, named)
        return super().__new__(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @property
    def label(self) -> str:
        """The class and the settings that differ from the defaults, as one would type them."""
        if not is_built_in(self):
            return type(self).__name__
        changed = [
            _spell(value) if field.default is dataclasses.MISSING else f"{field.name}={value!r}"
            for field in dataclasses.fields(self)  # type: ignore[arg-type]
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})" if changed else type(self).__name__


def _spell(value: Any) -> str:
    return f"[{', '.join(part.label for part in value)}]" if isinstance(value, tuple) else repr(value)


def built_in(base: type[Kind]) -> dict[str, type[Kind]]:
    """glassnet's own kinds of `base`, by name."""
    return {name: kind for name, kind in _built_in.items() if issubclass(kind, base) and dataclasses.is_dataclass(kind)}


def is_built_in(component: Component) -> bool:
    return _built_in.get(type(component).__name__) is type(component) and dataclasses.is_dataclass(component)


def by_name(base: type[Kind], name: Any) -> type[Kind]:
    """The built-in kind of `base` with this name, however it is capitalised: "leaky_relu" finds LeakyReLU."""
    kinds = {key.lower(): kind for key, kind in built_in(base).items()}
    wanted = str(name).lower().replace("_", "").replace("-", "")
    if wanted not in kinds:
        raise InputError(f"Unknown {base.__name__.lower()} {name!r}. Choose from: {', '.join(kinds)}.")
    return kinds[wanted]


def real_settings(kind: Any) -> list[str]:
    """The settings that compiled formulas read as they run, so that changing one compiles nothing."""
    return [field.name for field in dataclasses.fields(kind) if field.type is float]


def describe(component: Component) -> dict[str, Any]:
    if not is_built_in(component):
        raise InputError(
            f"{type(component).__name__} is your own code, and a model file never holds code. "
            "Use pickle for this network, or keep the arrays in net.parameters."
        )
    fields = dataclasses.fields(component)  # type: ignore[arg-type]
    return {"kind": type(component).__name__} | {field.name: _plain(getattr(component, field.name)) for field in fields}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [describe(part) for part in value]
    return value.item() if hasattr(value, "item") else value


def restore(base: type[Kind], description: dict[str, Any]) -> Kind:
    settings = {
        name: [restore(base, part) for part in value] if isinstance(value, list) else value
        for name, value in dict(description).items()
    }
    component = object.__new__(by_name(base, settings.pop("kind")))  # Nobody typed these, so no habit is suspected.
    type(component).__init__(component, **settings)
    return component


def require_kind(name: str, value: Any, kind: type, example: str) -> None:
    if not isinstance(value, kind):
        hint = f" Call it: {value.__name__}(...)." if isinstance(value, type) and issubclass(value, kind) else ""
        if any(hasattr(value, method) for method in ("forward", "update")) and not isinstance(value, type | Component):
            hint = f" If that is your own, begin it with: class {type(value).__name__}(gn.{kind.__name__})."
        raise InputError(f"{name} must be a gn.{kind.__name__}, such as {example}, not {value!r}.{hint}")


def require_count(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def require_number(name: str, value: Any, *, zero: bool = True, below: float = math.inf) -> None:
    """Require a finite number that is at least 0 (or above it) and under `below`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below or not (zero or value):
        limit = "" if below == math.inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number {'of at least' if zero else 'above'} 0{limit}, not {value!r}.")
