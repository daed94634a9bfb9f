"""`glassnet explain`: how much each column pushed one prediction."""

from pathlib import Path

import click

from glassnet.cli import terminal
from glassnet.cli.arguments import JSON, MODEL, TABLE, Reading, command, new_rows, option, reads_table
from glassnet.errors import InputError
from glassnet.notes import counted

_LINES = 20
_BAR = 12


@command
@MODEL
@TABLE
@option("--row N", "The row to explain. The first data row is 1.", int, required=True)
@click.option("--class", "label", metavar="NAME", help="Explain this class, not the positive or the predicted one.")
@JSON
@reads_table
def explain(model_file: Path, file: Path, row: int, label: str | None, json: bool, reading: Reading) -> None:
    """Show how much each column pushed one row's prediction away from the average.

    \b
    Examples:
      glassnet explain penguins.glassnet penguins.csv --row 3
      glassnet explain churn.glassnet customers.xlsx --row 120 --class no
    """
    from glassnet.cli.summary import show_table
    from glassnet.insight import explanation
    from glassnet.model.file import load_model

    model = load_model(model_file)
    with terminal.progress(f"Explaining row {row}"):
        table = new_rows(file, model.wanted(), reading).table()
        if not 1 <= row <= table.height:
            raise InputError(f"There is no row {row}: {file} has {counted(table.height)}, and the first is 1.")
        found = explanation.explain(model, table, row - 1, label=label)
    if json:
        terminal.print_json({"row": row} | vars(found))
        return

    predicted = f'"{found.prediction}"' if model.task == "classify" else found.spell(found.prediction)
    terminal.say(f"Row {row:,} of {file}: the prediction is {predicted}.")
    terminal.say(f"{found.headline}\n")
    lines = found.largest(_LINES)
    longest = max((abs(push) for *_, push in lines), default=0) or 1
    pushes = [
        (
            name,
            cell if len(cell) <= 40 else f"{cell[:37]}...",
            found.spell(push, signed=True),
            "-+"[push > 0] * round(abs(push) / longest * _BAR),
        )
        for name, cell, push in lines
    ]
    total = ("in all", "", found.spell(found.value - found.average, signed=True), "")
    show_table([("column", "cell", "push", ""), *pushes, total], right=(2,))
    for sentence in found.on_words:
        terminal.say(f"\n{sentence}")
