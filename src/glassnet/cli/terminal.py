"""What every command prints with: results on standard output, progress and warnings on standard error."""

import errno
import io
import json
import math
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rich.console import Console


class _Console(Console):
    """Prints users' text as text: no markup, no emoji codes, and control characters made visible."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        self.pipe_closed = False

    def render_str(self, text: str, **options: Any) -> Any:
        return super().render_str(plain(text), **options)

    def print(self, *things: Any, **options: Any) -> None:
        try:
            super().print(*things, **options)
        except OSError as error:
            if not is_closed_pipe(error):
                raise
            self.on_broken_pipe()

    def on_broken_pipe(self) -> None:
        """Whoever read the messages has left, as `head` does. The work goes on, so that its files are saved."""
        self.pipe_closed = True
        drop_output(self.file)


out = _Console(stderr=False)
err = _Console(stderr=True)


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to a closed pipe an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return on_windows or isinstance(error, BrokenPipeError)


def drop_output(stream: IO[str]) -> None:
    """Send the rest of a stream to nowhere. Python flushes it again as it exits, which must not fail a second time."""
    with suppress(io.UnsupportedOperation), Path(os.devnull).open("wb") as nowhere:  # it may be no real file
        os.dup2(nowhere.fileno(), stream.fileno())


def pasteable(path: Path) -> str:
    """A file's name as it must be typed in a command. Windows' cmd.exe knows only double quotation marks."""
    name = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    if sys.platform != "win32":
        return shlex.quote(name)
    return name if re.fullmatch(r"[\w.:\\/-]+", name) else f'"{name}"'


def plain(text: object) -> str:
    """`text` with the characters that would steer a terminal spelled out, as in `\\x1b`."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], str(text))


def say(text: str = "", *, style: str | None = None) -> None:
    """Print one line of the result. The terminal wraps it, so a file name in it is never split."""
    out.print(text, style=style, soft_wrap=True)


def note(text: str, *, style: str | None = None) -> None:
    """Print one line on standard error."""
    err.print(text, style=style, soft_wrap=True)


def warn(text: str) -> None:
    """Print one warning on standard error."""
    note(f"Warning: {text}", style="yellow")


def write_data(text: str) -> None:
    """Send a piece of a data file to standard output: as UTF-8 to a file or a pipe, as safe text to a screen."""
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(plain(text))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())


def print_json(result: Mapping[str, Any]) -> None:
    """Print one object as strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    sys.stdout.write(json.dumps(_json_ready(result)) + "\n")


def _json_ready(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_ready(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


@contextmanager
def progress(description: str) -> Iterator[Callable[..., None]]:
    """Show a bar on standard error, if that is a terminal. Yields `update(fraction_done, detail="")`."""
    if not err.is_terminal:
        yield lambda fraction_done, detail="": None
        return

    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    with Progress(*columns, console=err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(plain(description), total=None, detail="")

        def update(fraction_done: float | None, detail: str = "") -> None:
            bar.update(task, total=None if fraction_done is None else 1, completed=fraction_done, detail=plain(detail))

        yield update
