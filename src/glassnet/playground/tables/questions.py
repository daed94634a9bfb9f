"""What the reader asks about a file, in the page's words, and the options that answer it."""

from collections.abc import Callable, Mapping
from typing import Any

from glassnet.errors import InputError
from glassnet.notes import Note

COLUMN_LISTS = ("ignore", "keep", "categories")
LISTS = (*COLUMN_LISTS, "missing")
OPTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "sheet": ("sheet", str),
    "encoding": ("encoding", str),
    "delimiter": ("delimiter", str),
    "header": ("first row", {"True": True, "False": False}.__getitem__),
    "header_row": ("row of names", int),
    "decimal": ("decimal mark", str),
    "date_order": ("date order", str),
    "missing": ("mark for missing", str),
    "ignore": ("column to leave out", str),
    "keep": ("column to keep", str),
    "categories": ("column of categories", str),
}
"""Each option's name on the page, and how its value is read from text."""
_MENUS = {
    "header": {"True": "names", "False": "data"},
    "decimal": {".": "point", ",": "comma"},
    "date_order": {"dmy": "day first", "mdy": "month first", "ymd": "year first"},
    "task": {"classify": "classes", "regress": "a number"},
}


def on_the_page(option: str, value: Any) -> str | None:
    """The page's voice. Advice on an option that it has no control for is dropped."""
    if option not in (*OPTIONS, "task"):
        return None
    name = OPTIONS[option][0] if option in OPTIONS else "kind of target"
    return f"the {name}" if value is None else f"the {name} “{_spelled(option, value)}”"


def _spelled(option: str, value: Any) -> str:
    return _MENUS.get(option, {}).get(str(value), str(value) or "none")


def question(note: Note) -> dict[str, Any]:
    """The note's words, and the answers that the page can offer. An answer of None is for the user to type."""
    described: dict[str, Any] = {"text": note.worded(on_the_page), "option": None, "answers": []}
    if (advice := note.advice) and (name := on_the_page(advice.option, None)):
        name = name.removeprefix("the ").capitalize()
        answers = [
            [None, name] if value is None else [str(value), f"{name}: {_spelled(advice.option, value)}"]
            for value in advice.values
        ]
        described |= {"option": advice.option, "answers": answers}
    return described


def form(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The controls for reading a file, with their present values."""
    return [
        {"option": option, "name": name, "menu": _MENUS.get(option), "value": str(options.get(option, ""))}
        for option, (name, _) in OPTIONS.items()
        if option not in LISTS
    ]


def answered(options: Mapping[str, Any], option: str, text: str | None) -> dict[str, Any]:
    """The options, with this answer set or added to its list. None takes the option away."""
    others = {name: value for name, value in options.items() if name != option}
    if text is None:
        return others
    try:
        value = OPTIONS[option][1](text)
    except (KeyError, ValueError):
        raise InputError(f"{text[:40]!r} is no answer for {on_the_page(option, None) or 'anything here'}.") from None
    return others | {option: [*dict.fromkeys([*options.get(option, ()), value])] if option in LISTS else value}


def with_column(options: Mapping[str, Any], name: str, used: bool) -> dict[str, Any]:
    """The options, with this column kept or left out."""
    undone = "ignore" if used else "keep"
    rest = [each for each in options.get(undone, ()) if each != name]
    options = answered(options, undone, None) | ({undone: rest} if rest else {})
    return answered(options, "keep" if used else "ignore", name)
