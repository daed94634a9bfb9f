"""What glassnet tells its user, as data. Each interface words the options in its own way."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Voice = Callable[[str, Any], str | None]
"""Spells an option, given its name in Python and a value or None. It gives None for one that the interface lacks."""

_LISTS = ("missing", "ignore", "keep", "categories", "text")


def in_python(option: str, value: Any) -> str | None:
    """`date_order="dmy"`, or `keep=["id"]`."""
    if option == "threshold":
        return None
    if option == "task":
        return "gn.Regressor" if value == "regress" else "gn.Classifier"
    if value is None:
        return f"`{option}=`"
    spelled = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
    return f"{option}=[{spelled if value != '' else ''}]" if option in _LISTS else f"{option}={spelled}"


def on_command_line(option: str, value: Any) -> str:
    """`--date-order dmy`, or `--no-header`."""
    flag = {"categories": "category", "groups": "group", "times": "time"}.get(option, option).replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {value}" if str(value).replace("_", "").replace(".", "").isalnum() else f'--{flag} "{value}"'


@dataclass(frozen=True)
class Advice:
    """A sentence with `{}` where the option goes. Several values are a choice among them."""

    sentence: str
    option: str
    values: tuple[Any, ...] = (None,)


@dataclass(frozen=True)
class Note:
    """Plain sentences, and the option that would change what they tell of."""

    text: str
    advice: Advice | None = None
    doubtful: bool = False
    """Whether it tells of a decision that changed cells or could have gone another way, and so is worth a warning."""

    def worded(self, voice: Voice) -> str:
        if self.advice is None:
            return self.text
        spelled = [words for value in self.advice.values if (words := voice(self.advice.option, value))]
        return f"{self.text} {self.advice.sentence.format(' or '.join(spelled))}" if spelled else self.text

    def __str__(self) -> str:
        return self.worded(in_python)


def doubt(text: str, advice: Advice | None = None) -> Note:
    return Note(text, advice, doubtful=True)


def counted(count: int, noun: str = "row") -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
