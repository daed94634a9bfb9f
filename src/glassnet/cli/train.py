"""`glassnet train`: from a table to a scored, saved model."""

import itertools
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    JSON,
    SEED,
    TABLE,
    Reading,
    command,
    option,
    reads_table,
    together,
)
from glassnet.errors import InputError
from glassnet.notes import on_command_line

if TYPE_CHECKING:
    from glassnet.files.reading import Source
    from glassnet.model.fitted import Model
    from glassnet.model.problem import Problem

_column = partial(option, section="Using the columns (each is worked out unless you give it)")
_setting = partial(option, section="The network (each is chosen for the table unless you give it)")

TARGET = option("--target COLUMN", "The column to predict, by name or by number from 1.", required=True)
OUT = option("--out MODEL", "Where to save the model. By default, a new file named like FILE.", Path)
JOBS = option("--jobs --n-jobs N", "The most cores to use. By default, all.", int)
COLUMNS = together(
    _column("--task", "Predict classes, or a quantity.", ["classify", "regress"]),
    _column("--group COLUMN", "Keep rows with one value here together in every split."),
    _column("--time COLUMN", "Score on the latest rows by this date or number."),
    _column("--no-group", "Keep no rows together, even of one subject.", bool),
    _column("--no-time", "Score on rows at random, even if they are dated.", bool),
    _column("--ignore COLUMN", "Leave a column out; may be repeated.", list),
    _column("--category --categories COLUMN", "Use numbers as categories; may be repeated.", list),
    _column("--keep COLUMN", "Use what looks like an identifier; may be repeated.", list),
    _column("--text COLUMN", "Read as free text, word by word; may be repeated.", list),
    _column("--class-weight", "Make each class count equally.", ["balanced"]),
)
_SETTINGS = {
    "hidden": _setting("--hidden N,N", "One plain network with these layers, as in 25,25."),
    "activation": _setting("--activation NAME", "Such as relu, tanh or gelu."),
    "dropout": _setting("--dropout P", "The share of units dropped in training.", float),
    "optimizer": _setting("--optimizer NAME", "adam, sgd, adagrad or rmsprop."),
    "rate": _setting("--rate R", "The learning rate.", float),
    "epochs": _setting("--epochs N", "Passes over the training rows.", int),
    "batch_size": _setting("--batch-size N", "Rows in each step.", int),
    "weight_decay": _setting("--weight-decay R", "The pull of the weights towards zero.", float),
    "width": _setting("--width N", "Units in each layer of the default recipe.", int),
    "depth": _setting("--depth N", "Layers in the default recipe.", int),
    "members": _setting("--members N", "The most networks to train and average.", int),
}


@command
@TABLE
@TARGET
@OUT
@option("--report FILE.html", "Also write a report on the held-out rows.", Path)
@SEED
@JOBS
@JSON
@COLUMNS
@together(*_SETTINGS.values())
@reads_table
def train(
    file: Path, target: str, out: Path | None, report: Path | None, seed: int, jobs: int | None, json: bool,
    reading: Reading, **options: Any,
) -> None:  # fmt: skip
    """Train a model on a table, score it on rows that it has not seen, and save it.

    FILE is CSV, TSV, .gz, xlsx or Parquet.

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

    given = {name: options.pop(name) for name in _SETTINGS}
    settings = Settings(**given | {"hidden": _widths(given["hidden"])})
    check_output(out or unused_name(file), file)
    if report is not None:
        check_output(report, file)
        if report.expanduser().resolve() == (out or unused_name(file)).expanduser().resolve():
            raise InputError(f"{report} cannot hold both the model and the report. Give them different names.")
    source, problem = read_problem(file, target, reading, **options)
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


def read_problem(file: Path, target: str, reading: Reading, **options: Any) -> tuple["Source", "Problem"]:
    """Read a table, and decide how to use it. The options are those of COLUMNS."""
    from glassnet.files.reading import read_source
    from glassnet.model.problem import pose_source

    for name in ("group", "time"):
        column, refused = options.pop(name), options.pop(f"no_{name}")
        if refused and column is not None:
            raise InputError(f"Give --{name} or --no-{name}, not both.")
        options[f"{name}s"] = False if refused else column
    task, options["categories"] = options.pop("task"), options.pop("category")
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
