"""Arguments and options that several commands share.

A command that reads a table takes all the reading options at once:

    @reads_table
    def evaluate(model: ModelFile, file: TableArgument, *, reading: Reading) -> None:
        source = read_source(file, **reading)
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from glassnet.cli import terminal
from glassnet.notes import Note, on_command_line

if TYPE_CHECKING:
    from glassnet.files.streaming import NewRows, Wanted
    from glassnet.model.fitted import Model

TableArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A table: CSV, TSV, .gz, xlsx or Parquet.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model saved by `glassnet train`.")]
Answers = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of answers, if it is not named as in training.")
]
Interval = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Add `low` and `high`: a range that holds this share, such as 0.9."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]

Reading = dict[str, Any]
"""The reading options that the user gave, as keyword arguments of `read_source`."""


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    panel = "Reading the file (each is worked out unless you give it)"
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_READING_OPTIONS = {
    "encoding": Annotated[str | None, _option(metavar="NAME", help="Such as utf-8, cp1252 or cp949.")],
    "delimiter": Annotated[str | None, _option(metavar="CHAR", help="Between cells: one character, tab or space.")],
    "sheet": Annotated[str | None, _option(metavar="NAME", help="A workbook's sheet, by name or number.")],
    "header": Annotated[bool | None, _option("--header/--no-header", help="Whether the columns have names.")],
    "header_row": Annotated[int | None, _option(metavar="N", help="The row that holds the names, counted from 1.")],
    "missing": Annotated[
        list[str] | None,
        _option(metavar="MARK", help='What a missing cell holds; may be repeated. With "", NA is a value.'),
    ],
    "decimal": Annotated[Literal[".", ","] | None, _option(help="The decimal mark.")],
    "date_order": Annotated[Literal["dmy", "mdy", "ymd"] | None, _option(help="How to read 03/04/05.")],
}


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It receives those that were given as its `reading` argument."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _READING_OPTIONS if (value := arguments.pop(name, None)) is not None}
        command(**arguments, reading=given)

    own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "reading"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING_OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
    return with_options


def new_rows(file: Path, wanted: "Wanted", reading: Reading) -> "NewRows":
    """A file's rows for a model. How the file was read is said on standard error."""
    from glassnet.files.streaming import NewRows

    return NewRows(file, wanted, tell=lambda note: terminal.note(note.worded(on_command_line)), **reading)


def read_labelled(model: "Model", file: Path, reading: Reading, target: str | None) -> tuple[Any, Any, list[Note]]:
    """A file's inputs, its labels, and the notes on reading it. `target` is the labels' column, if named anew."""
    wanted = model.wanted("yes", target)
    rows, name = new_rows(file, wanted, reading), [*wanted.kinds][-1]
    table = rows.table(whole=model.group_name in rows.file.layout.names)
    return table.drop(name), table[name], rows.notes
