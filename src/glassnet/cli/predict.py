"""`glassnet predict`: a file's rows, with a model's answers beside them."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    INTERVAL,
    MODEL,
    TABLE,
    Reading,
    command,
    new_rows,
    option,
    reads_table,
)
from glassnet.errors import InputError
from glassnet.notes import counted

if TYPE_CHECKING:
    import polars as pl

    from glassnet.files.streaming import NewRows
    from glassnet.files.writing import Outgoing
    from glassnet.insight.reasons import Reasons
    from glassnet.model.fitted import Model


@command
@MODEL
@TABLE
@option("--out -o FILE", "Write .csv, .tsv, .csv.gz, .xlsx or .parquet, not to the screen.", Path)
@option("--threshold P", "Of two classes, predict the positive one from this probability up.", float)
@INTERVAL
@option("--reasons N", "Add the N columns that pushed each row's prediction most.", int)
@reads_table
def predict(
    model_file: Path, file: Path, out: Path | None, threshold: float | None, interval: float | None,
    reasons: int | None, reading: Reading,
) -> None:  # fmt: skip
    """Predict each row of a table.

    The result has the table's own rows and columns, then `prediction`, and for classes each one's probability.

    \b
    Examples:
      glassnet predict penguins.glassnet new.csv
      glassnet predict sales.glassnet next-month.csv --interval 0.9
      glassnet predict churn.glassnet may.xlsx --threshold 0.2 --reasons 3 -o calls.xlsx
    """
    from glassnet.files.atomic import check_output
    from glassnet.files.writing import csv_blocks, write_table
    from glassnet.model.file import load_model

    if out is not None:
        check_output(out, file, model_file)
    model = load_model(model_file)
    if threshold is not None:
        check_threshold(model, threshold)
    why = None if reasons is None else _reasons(model, reasons)

    def answer(table: "pl.DataFrame", unseen: Counter[str]) -> list["pl.Series"]:
        return [*predictions(table, unseen), *(why.of(table, Counter()) if why else [])]

    def predictions(table: "pl.DataFrame", unseen: Counter[str]) -> list["pl.Series"]:
        if interval is None:
            return model.target.answer_columns(model.outputs(table, unseen), threshold)
        found = model.intervals(table, interval, unseen)
        columns = [model.target.answer_columns(found[:, :, at], None) for at in range(3)]
        named = zip(("prediction", "low", "high"), columns, strict=True)
        return [each.alias(each.name.replace("prediction", name)) for name, series in named for each in series]

    rows = new_rows(file, model.wanted(), reading)
    if out is None:
        for block in csv_blocks(_answered(model, rows, answer, lambda fraction: None)):
            terminal.write_data(block)
        return
    with terminal.progress("Predicting") as update:
        write_table(_answered(model, rows, answer, update), out)
    terminal.note(f"Wrote {counted(rows.count)} to {out}")


def check_threshold(model: "Model", threshold: float) -> None:
    from glassnet.model.targets.classes import Classes

    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1, so it cannot be {threshold:g}.")
    if not isinstance(model.target, Classes) or model.target.outputs != 2:
        raise InputError(f"--threshold needs a model of two classes, and this one predicts {model.target.in_words}.")
    terminal.note(f'Predicting "{model.target.labels[model.target.positive]}" from a probability of {threshold:g} up.')


def _reasons(model: "Model", count: int) -> "Reasons":
    from glassnet.insight.reasons import Reasons

    reasons = Reasons(model, count)
    terminal.note(reasons.meaning)
    return reasons


def _answered(
    model: "Model", rows: "NewRows", answer: Callable[..., list["pl.Series"]], update: Callable[[float], None]
) -> Iterator["Outgoing"]:
    from glassnet.data.encoding import warn_of_unseen
    from glassnet.insight.findings.drift import DriftWatch

    unseen: Counter[str] = Counter()
    watch = DriftWatch(model, categories=False)
    for chunk in rows.every_row():
        watch.add(chunk.table)
        yield rows.with_answers(chunk, answer(chunk.table, unseen))
        update(rows.file.fraction_read)
    warn_of_unseen(unseen)
    if drift := watch.finding():
        terminal.warn(str(drift))
