"""A set-up as the part of an address after its `#`. It names a table's file, and never holds its rows."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from glassnet.errors import InputError
from glassnet.playground.choices import Choices
from glassnet.playground.presets import PRESETS
from glassnet.playground.tables import questions
from glassnet.playground.tables.sources import SHAPES, Point, Selection

SPEEDS = ("slow", "medium", "full")


class Setup(NamedTuple):
    source: Selection
    choices: Choices
    file: str | None = None
    """The name of the user's own table."""
    across: str | None = None
    up: str | None = None
    speed: str = "medium"
    preset: str | None = None


def _points(text: str) -> tuple[Point, ...]:
    cells = (point.split(",") for point in text.split(";") if point)
    return tuple((float(x), float(y), int(pen)) for x, y, pen in cells)


def _one_of(*names: str) -> Callable[[str], str]:
    return {name: name for name in names}.__getitem__


_Readers = dict[str, Callable[[str], Any]]
_SOURCE: _Readers = {"data": str, "rows": int, "noise": float, "points": _points, "target": str, "task": str}
_CHOICES: _Readers = {name: type(value) for name, value in asdict(Choices()).items()} | {
    "hidden": lambda text: tuple(int(width) for width in text.split(",") if width),
    "stop_at": int,
    "batch_norm": {"True": True, "False": False}.__getitem__,
}
_REST: _Readers = {"file": str, "across": str, "up": str, "speed": _one_of(*SPEEDS), "preset": _one_of(*PRESETS)}


def write(setup: Setup) -> str:
    source = setup.source
    parts: dict[str, Any] = {"data": "file" if setup.file else source.key}
    if source.key in SHAPES:
        parts |= {"rows": source.rows, "noise": source.noise}
    parts |= {"target": source.target, "task": source.task, **source.options}
    parts |= asdict(setup.choices) | {"hidden": ",".join(map(str, setup.choices.hidden))}
    parts |= {name: getattr(setup, name) for name in _REST}
    if source.key == "drawn":
        parts["points"] = ";".join(f"{x},{y},{pen}" for x, y, pen in source.points)
    parts |= {name: str(value).removesuffix(".0") for name, value in parts.items() if isinstance(value, float)}
    return urlencode({name: value for name, value in parts.items() if value is not None}, doseq=True, safe=",;")


def read(address: str) -> Setup:
    """Anyone can write an address. Selection and Choices hold it to the same limits as the page's controls."""
    given, options, readers = {}, dict[str, Any](), _SOURCE | _CHOICES | _REST
    for name, text in parse_qsl(address, keep_blank_values=True):
        if name in questions.OPTIONS:
            options = questions.answered(options, name, text)
            continue
        if name not in readers:
            raise InputError(f"The playground has no setting called {name[:40]!r}.")
        try:
            given[name] = readers[name](text)
        except (KeyError, ValueError):
            raise InputError(f"{text[:40]!r} is no value for {name}.") from None
    source, choices, rest = (
        {name: given[name] for name in group if name in given} for group in (_SOURCE, _CHOICES, _REST)
    )
    return Setup(Selection(source.pop("data", "spiral"), **source, options=options), Choices(**choices), **rest)
