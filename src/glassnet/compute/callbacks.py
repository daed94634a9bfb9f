"""Crossing between steps and Python: running steps from Python, and Python functions as steps."""

import ctypes
import signal
import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from glassnet.compute.steps import KERNEL, Step, step

Result = TypeVar("Result")

_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def run_from_python(steps: Sequence[Step], rows: int) -> bool:
    """Like `run_steps`, for callers that are not compiled."""
    return all(_KERNEL(step[KERNEL])((ctypes.c_int64 * len(step))(*step), 0, rows) for step in steps)


def _in_turn(functions: Sequence[Callable[[int, int], None]], first: int, last: int) -> None:
    for function in functions:
        function(first, last)


class Callbacks:
    """Python functions that compiled code calls. An exception cannot cross that code, so it waits here."""

    def __init__(self) -> None:
        self._functions: list[Any] = []
        self._by_address: dict[int, Callable[[int, int], None]] = {}
        self._errors: list[BaseException] = []

    def as_step(self, function: Callable[[int, int], None]) -> Step:
        """A step that calls `function(first, last)`."""
        errors = self._errors

        def guarded(_: Any, first: int, last: int) -> int:
            try:
                function(first, last)
            except BaseException as error:
                errors.append(error)
            return not errors

        self._functions.append(_KERNEL(guarded))
        address = ctypes.cast(self._functions[-1], ctypes.c_void_p).value or 0
        self._by_address[address] = function
        return step(address)

    def joined(self, steps: Sequence[Step]) -> list[Step]:
        """The same work, with each row of these functions as one step: a crossing costs as much as a small layer."""
        joined = []
        for in_python, row in groupby(steps, lambda step: step[KERNEL] in self._by_address):
            if in_python:
                joined.append(self.as_step(partial(_in_turn, [self._by_address[step[KERNEL]] for step in row])))
            else:
                joined += row
        return joined

    def around(self, run: Callable[..., Result], *arguments: Any) -> Result:
        """Call something that runs these steps, and then raise whatever they raised."""
        if not self._functions:
            return run(*arguments)
        # Ctrl-C could strike just outside `guarded`'s try, where ctypes would print it and carry on.
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        deferring = usual and threading.current_thread() is threading.main_thread()
        if deferring:
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            result = run(*arguments)
        finally:
            if deferring:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._errors:
            error = self._errors[0]
            self._errors.clear()
            raise error
        return result

    def _interrupt(self, *_: Any) -> None:
        if self._errors:  # A second Ctrl-C breaks into a function that does not return.
            raise KeyboardInterrupt
        self._errors.append(KeyboardInterrupt())
