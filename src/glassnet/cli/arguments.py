"""Arguments and options that several commands share, as decorators.

A command that reads a table takes all the reading options at once:

    @command
    @MODEL
    @TABLE
    @reads_table
    def evaluate(model_file: Path, file: Path, reading: Reading) -> None:
        source = read_source(file, **reading)
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.cli import terminal
from glassnet.notes import Note, on_command_line

if TYPE_CHECKING:
    from glassnet.files.streaming import NewRows, Wanted
    from glassnet.model.fitted import Model

Decorator = Callable[[Any], Any]
Reading = dict[str, Any]
"""The reading options that the user gave, as keyword arguments of `read_source`."""


class _Option(click.Option):
    def __init__(self, *arguments: Any, section: str, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.section = section


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def command(function: Callable[..., None]) -> click.Command:
    """The first line of its docstring stands for it in the list of commands."""
    return click.command(cls=_Command, short_help=str(function.__doc__).partition("\n")[0])(function)


def option(names: str, help: str, kind: Any = str, section: str = "Options", **more: Any) -> Decorator:
    """`names` are as in `--out -o FILE`. The kind is a type, a list of choices, or `list` if it may be repeated."""
    flags, metavar = [name for name in names.split() if name[0] == "-"], names.split()[-1]
    more |= {} if metavar in flags else {"metavar": metavar}
    if kind is list:
        more |= {"multiple": True, "callback": lambda _, __, values: list(values) or None}
    elif kind is bool:
        more |= {"is_flag": True}
    else:
        more |= {"type": click.Choice(kind) if isinstance(kind, list) else PATH if kind is Path else kind}
    return click.option(*flags, cls=_Option, section=section, help=help, **more)


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda decorated, each: each(decorated), reversed(decorators), function)


PATH = click.Path(path_type=Path)
TABLE = click.argument("file", type=PATH)
MODEL = click.argument("model_file", type=PATH, metavar="MODEL")
ANSWERS = option("--target COLUMN", "The column of answers, if it is not named as in training.")
INTERVAL = option("--interval SHARE", "Add `low` and `high`: a range that holds this share, such as 0.9.", float)
JSON = option("--json", "Print the result as one JSON object.", bool)
SEED = option("--seed N", "The same seed gives the same result.", click.IntRange(0), default=0, show_default=True)

_reading = functools.partial(option, section="Reading the file (each is worked out unless you give it)")
_READING = {
    "encoding": _reading("--encoding NAME", "Such as utf-8, cp1252 or cp949."),
    "delimiter": _reading("--delimiter CHAR", "Between cells: one character, tab or space."),
    "sheet": _reading("--sheet NAME", "A workbook's sheet, by name or number."),
    "header": _reading("--header/--no-header", "Whether the columns have names.", bool, default=None),
    "header_row": _reading("--header-row N", "The row that holds the names, counted from 1.", int),
    "missing": _reading("--missing MARK", 'What a missing cell holds; may be repeated. With "", NA is a value.', list),
    "decimal": _reading("--decimal", "The decimal mark.", [".", ","]),
    "date_order": _reading("--date-order", "How to read 03/04/05.", ["dmy", "mdy", "ymd"]),
}


def reads_table(function: Callable[..., None]) -> Any:
    """Give a command the reading options. It receives those that were given as its `reading` argument."""

    @functools.wraps(function)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _READING if (value := arguments.pop(name)) is not None}
        function(**arguments, reading=given)

    return together(*_READING.values())(with_options)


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
