"""The errors and warnings that glassnet raises on purpose."""

import importlib
import sys
import warnings
from collections.abc import Iterable

from glassnet.notes import Advice, Note


class _Noted(Exception):
    """Holds a Note, so that each interface can word its advice. As a string, it speaks Python."""

    def __init__(self, text: str, advice: Advice | None = None) -> None:
        self.note = Note(text, advice)
        super().__init__(str(self.note))


class InputError(_Noted, ValueError):
    """A mistake in the caller's data or arguments. The message names the cause."""


class DivergedError(InputError):
    """The loss stopped being finite during training."""


class DataWarning(_Noted, UserWarning):
    """Something about the data that the user should know, though the work went on."""


class MissingExtraError(InputError, ImportError):
    """A feature needs a library that is installed only on request."""


def warn_of(notes: Iterable[Note]) -> None:
    """Raise a DataWarning for each doubtful note, at the line of the user's code that led to it."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("glassnet."):
        frame, level = frame.f_back, level + 1
    for note in notes:
        if note.doubtful:
            warnings.warn(DataWarning(note.text, note.advice), stacklevel=level)


def require_extra(module: str, extra: str, feature: str) -> None:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        message = f'{feature} needs the "{extra}" extra. In the glassnet checkout, run: pip install ".[{extra}]"'
        raise MissingExtraError(message) from error
