"""`glassnet check`: a saved model's backpropagation against finite differences, on real rows."""

import sys
from pathlib import Path

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    ANSWERS,
    JSON,
    MODEL,
    TABLE,
    Reading,
    command,
    read_labelled,
    reads_table,
)

FAILED = 1


@command
@MODEL
@TABLE
@ANSWERS
@JSON
@reads_table
def check(model_file: Path, file: Path, target: str | None, json: bool, reading: Reading) -> None:
    """Verify a model's gradients on rows that have the answers. A failed check exits with status 1.

    Example:  glassnet check penguins.glassnet penguins.csv
    """
    from glassnet.insight.gradient_check import CHECKED_ROWS, check_networks
    from glassnet.insight.tabular import model_subject
    from glassnet.model.file import load_model

    model = load_model(model_file)
    results = []
    with terminal.progress("Checking") as update:
        subject = model_subject(model, *read_labelled(model, file, reading, target)[:2])
        for result in check_networks(subject):
            results.append(result)
            update(len(results) / len(model.members))

    rows = min(CHECKED_ROWS, len(subject.matrix))
    if json:
        networks = [{"passed": r.passed, "summary": r.headline, "faulty": r.faulty} for r in results]
        terminal.print_json({"passed": all(results), "rows": rows, "networks": networks})
    else:
        shown = next((place for place, result in enumerate(results) if not result), 0)
        terminal.say(f"Backpropagation against finite differences, on {rows} of the rows of {file}.\n")
        terminal.say((f"Network {shown + 1} of {len(results)}. " if len(results) > 1 else "") + repr(results[shown]))
        if len(results) > 1:
            terminal.say()
            for number, result in enumerate(results, start=1):
                terminal.say(f"Network {number}: {result.headline}")
    if not all(results):
        sys.exit(FAILED)
