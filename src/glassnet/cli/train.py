"""`glassnet train`: from a table to a scored, saved model."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from glassnet.cli import terminal
from glassnet.cli.arguments import Json, Reading, Seed, TableArgument, reads_table
from glassnet.errors import InputError
from glassnet.notes import on_command_line

if TYPE_CHECKING:
    from glassnet.files.reading import Source
    from glassnet.model.fitted import Model
    from glassnet.model.problem import Problem

_COLUMNS = "Using the columns (each is worked out unless you give it)"
_SETTINGS = "The network (each is chosen for the table unless you give it)"


def _option(panel: str | None, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


TargetOption = Annotated[str, _option(None, "COLUMN", "The column to predict, by name or by number from 1.")]
Out = Annotated[Path | None, _option(None, "MODEL", "Where to save the model. By default, a new file named like FILE.")]
Jobs = Annotated[int | None, _option(None, "N", "The most cores to use. By default, all.", "--jobs", "--n-jobs")]
TaskOption = Annotated[
    Literal["classify", "regress"] | None, _option(_COLUMNS, None, "Predict classes, or a quantity.")
]
Group = Annotated[str | None, _option(_COLUMNS, "COLUMN", "Keep rows with one value here together in every split.")]
Time = Annotated[str | None, _option(_COLUMNS, "COLUMN", "Score on the latest rows by this date or number.")]
NoGroup = Annotated[bool, _option(_COLUMNS, None, "Keep no rows together, even of one subject.", "--no-group")]
NoTime = Annotated[bool, _option(_COLUMNS, None, "Score on rows at random, even if they are dated.", "--no-time")]
Ignore = Annotated[list[str] | None, _option(_COLUMNS, "COLUMN", "Leave a column out; may be repeated.")]
Categories = Annotated[
    list[str] | None,
    _option(_COLUMNS, "COLUMN", "Use numbers as categories; may be repeated.", "--category", "--categories"),
]
Keep = Annotated[list[str] | None, _option(_COLUMNS, "COLUMN", "Use what looks like an identifier; may be repeated.")]
FreeText = Annotated[list[str] | None, _option(_COLUMNS, "COLUMN", "Read as free text, word by word; may be repeated.")]
ClassWeight = Annotated[Literal["balanced"] | None, _option(_SETTINGS, None, "Make each class count equally.")]


@reads_table
def train(
    file: TableArgument,
    target: TargetOption,
    out: Out = None,
    report: Annotated[Path | None, _option(None, "FILE.html", "Also write a report on the held-out rows.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    json: Json = False,
    task: TaskOption = None,
    group: Group = None,
    time: Time = None,
    no_group: NoGroup = False,
    no_time: NoTime = False,
    ignore: Ignore = None,
    categories: Categories = None,
    keep: Keep = None,
    text: FreeText = None,
    hidden: Annotated[
        str | None, _option(_SETTINGS, "N,N", "One plain network with these layers, as in 25,25.")
    ] = None,
    activation: Annotated[str | None, _option(_SETTINGS, "NAME", "Such as relu, tanh or gelu.")] = None,
    dropout: Annotated[float | None, _option(_SETTINGS, "P", "The share of units dropped in training.")] = None,
    optimizer: Annotated[str | None, _option(_SETTINGS, "NAME", "adam, sgd, adagrad or rmsprop.")] = None,
    rate: Annotated[float | None, _option(_SETTINGS, "R", "The learning rate.")] = None,
    epochs: Annotated[int | None, _option(_SETTINGS, "N", "Passes over the training rows.")] = None,
    batch_size: Annotated[int | None, _option(_SETTINGS, "N", "Rows in each step.")] = None,
    weight_decay: Annotated[float | None, _option(_SETTINGS, "R", "The pull of the weights towards zero.")] = None,
    width: Annotated[int | None, _option(_SETTINGS, "N", "Units in each layer of the default recipe.")] = None,
    depth: Annotated[int | None, _option(_SETTINGS, "N", "Layers in the default recipe.")] = None,
    members: Annotated[int | None, _option(_SETTINGS, "N", "How many networks to train and average.")] = None,
    class_weight: ClassWeight = None,
    *,
    reading: Reading,
) -> None:
    """Train a model on a table, score it on rows that it has not seen, and save it.

    \b
    Examples:
      glassnet train penguins.csv --target species
      glassnet train sales.xlsx --target revenue --time date --out sales.glassnet
      glassnet train visits.csv --target outcome --group patient --ignore notes
      glassnet train iris.csv --target 5 --hidden 25,25 --dropout 0.5
    """
    from glassnet.cli import summary
    from glassnet.files.atomic import check_output
    from glassnet.insight.holdout import train_and_score
    from glassnet.insight.scored import Scored
    from glassnet.insight.verdict import judge
    from glassnet.model.settings import Settings

    settings = Settings(
        hidden=_widths(hidden), activation=activation, dropout=dropout, optimizer=optimizer, rate=rate, epochs=epochs,
        batch_size=batch_size, weight_decay=weight_decay, width=width, depth=depth, members=members,
    )  # fmt: skip
    check_output(out or unused_name(file), file)
    if report is not None:
        check_output(report, file)
        if report.expanduser().resolve() == (out or unused_name(file)).expanduser().resolve():
            raise InputError(f"{report} cannot hold both the model and the report. Give them different names.")
    source, problem = read_problem(
        file, target, task, reading, **splitting(group, time, no_group, no_time), ignore=ignore,
        categories=categories, keep=keep, text=text, class_weight=class_weight,
    )  # fmt: skip
    summary.show_problem(file, source, problem, quiet=json)

    with terminal.progress("Training") as progress:
        scored = Scored.of_training(train_and_score(problem, settings, seed=seed, n_jobs=jobs, progress=progress))
    model = scored.model
    saved = save(model, out, file)
    verdict = judge(scored, file.name, source.notes)
    if not json:
        summary.show_score(model)
        summary.show_decisions(verdict.decisions)
        summary.show_findings(verdict)
    if report is not None:
        with terminal.progress("Making the report"):
            from glassnet.report.page import write_report

            write_report(scored, verdict, report, file.name, on_command_line)

    if json:
        made = verdict.describe(on_command_line) | {"model": str(saved), "report": report}
        terminal.print_json(summary.describe(file, source, problem, model) | made)
    else:
        show_saved(saved)
        if report is not None:
            terminal.say(f"Wrote {report}")


def splitting(group: str | None, time: str | None, no_group: bool, no_time: bool) -> dict[str, Any]:
    """The options of `pose` that say how rows are split."""
    for name, column, refused in [("group", group, no_group), ("time", time, no_time)]:
        if refused and column is not None:
            raise InputError(f"Give --{name} or --no-{name}, not both.")
    return {"groups": False if no_group else group, "times": False if no_time else time}


def read_problem(file: Path, target: str, task: Any, reading: Reading, **options: Any) -> tuple["Source", "Problem"]:
    """Read a table, and decide how to use it. The options are those of `pose`."""
    from glassnet.files.reading import read_source
    from glassnet.model.problem import pose_source

    with terminal.progress(f"Reading {file.name}"):
        kept_as_text = [*(options["categories"] or ()), *(options["text"] or ())]
        source = read_source(
            file, target=target, categories=kept_as_text, ignore=options.get("ignore") or (), **reading
        )
        return source, pose_source(source, task, **options)


def unused_name(table: Path) -> Path:
    """A name like the table's, in the current folder, that no file has."""
    stem = Path(table.name.removesuffix(".gz")).stem[:50].lstrip("-.") or "model"
    names = (Path(f"{stem}-{number}.glassnet" if number > 1 else f"{stem}.glassnet") for number in itertools.count(1))
    return next(name for name in names if not name.exists() and not name.is_symlink())


def save(model: "Model", out: Path | None, table: Path) -> Path:
    """Save where the user said, or else under a new name."""
    from glassnet.model.file import save_model

    if out is not None:
        save_model(model, out)
        return out
    while True:
        try:
            (name := unused_name(table)).touch(exist_ok=False)  # claimed first: another run may want the same name
            break
        except FileExistsError:
            continue
    try:
        save_model(model, name)
    except BaseException:
        name.unlink()
        raise
    return name


def show_saved(saved: Path) -> None:
    terminal.say(f"\nSaved {saved}. To use it: glassnet predict {terminal.pasteable(saved)} NEW_ROWS.csv")


def _widths(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return tuple(int(width) for width in text.strip("()[] ").replace(",", " ").replace("x", " ").split())
    except ValueError:
        raise InputError(f'--hidden takes the widths of the layers, as in 25,25, not "{text}".') from None
