"""The `glassnet` command: its list of commands, and how every one of them ends."""

import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

import glassnet
from glassnet.cli import terminal
from glassnet.errors import DataWarning, InputError
from glassnet.notes import on_command_line

# In the order of `--help`. Each has a file of its name, which is imported only if it is asked for.
COMMANDS = ["train", "predict", "evaluate", "report", "explain", "check", "tune", "export", "play", "demo"]

USERS_MISTAKE = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> Any:
        return getattr(importlib.import_module(f"glassnet.cli.{name}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:  # Click would end both with status 1, which here means a failed check.
            return super().invoke(ctx)
        except BrokenPipeError:
            terminal.drop_output(sys.stdout)
            sys.exit(PIPE_CLOSED)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=dict.fromkeys(COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(glassnet.__version__, message="glassnet %(version)s", help="Print the version.")
def _glassnet() -> None:
    """Small neural networks that you can see through, verify and train in a blink.

    Start with:  glassnet train penguins.csv --target species
    """


def run(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. A user's mistake ends in a message and status 2, never in a traceback."""
    _prepare_streams()
    try:
        with warnings.catch_warnings(), _tidy_when_stopped():
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = _show_warning
            try:
                # On Windows, Click would take the name `keep[1].csv` for a pattern, and hand on `keep1.csv`.
                _glassnet(arguments, prog_name="glassnet", windows_expand_args=False)
            except SystemExit as ended:
                sys.exit(ended.code or (PIPE_CLOSED if terminal.out.pipe_closed else 0))
            finally:
                sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except InputError as error:
        _fail(error.note.worded(on_command_line))
    except MemoryError:
        _fail("There is not enough memory for this job. Try it on fewer rows or columns.")
    except OSError as error:
        if error.filename is None:
            terminal.drop_output(sys.stdout)
        if terminal.is_closed_pipe(error):
            sys.exit(PIPE_CLOSED)
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _prepare_streams() -> None:
    if (real := sys.__stdout__) is sys.stdout and real and isinstance(real.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write that is cut short raises nothing. A buffer writes all of it, or raises.
        sys.stdout = os.fdopen(real.fileno(), "w", buffering=1, encoding=real.encoding, closefd=False)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cp1252 console cannot show every name


@contextmanager
def _tidy_when_stopped() -> Iterator[None]:
    """Make `kill` and a closed terminal end the command by an exception, so that half-written files are removed."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        sys.exit(128 + number)

    known = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    fatal = [each for each in known if signal.getsignal(each) == signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    terminal.warn(message.note.worded(on_command_line) if isinstance(message, DataWarning) else str(message))


def _fail(message: str) -> None:
    terminal.note(f"Error: {message}", style="red")
    sys.exit(USERS_MISTAKE)
