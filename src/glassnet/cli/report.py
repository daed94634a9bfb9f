"""`glassnet report`: one HTML file that shows what a model learned, and what is wrong with it."""

from pathlib import Path

from glassnet.cli import terminal
from glassnet.cli.arguments import (
    ANSWERS,
    JSON,
    MODEL,
    TABLE,
    Reading,
    command,
    option,
    read_labelled,
    reads_table,
)
from glassnet.notes import on_command_line


@command
@MODEL
@TABLE
@option("--out -o FILE.html", "Where to write the report.", Path, required=True)
@ANSWERS
@JSON
@reads_table
def report(model_file: Path, file: Path, out: Path, target: str | None, json: bool, reading: Reading) -> None:
    """Write a report on a model: its score, findings and pictures, in one HTML file.

    The table needs the answers. Rows that the model was not trained on give the fairest report.

    Example:  glassnet report penguins.glassnet next-season.csv --out report.html
    """
    from glassnet.cli.summary import describe_score, show_decisions, show_findings, show_metrics
    from glassnet.files.atomic import check_output
    from glassnet.insight.scored import Scored
    from glassnet.insight.verdict import judge
    from glassnet.model.file import load_model

    check_output(out, file, model_file)
    model = load_model(model_file)
    with terminal.progress("Making the report"):
        x, y, notes = read_labelled(model, file, reading, target)
        scored = Scored.of(model, x, y)
        verdict = judge(scored, file.name, notes)

        from glassnet.report.page import write_report

        written = write_report(scored, verdict, out, file.name, on_command_line)
    if json:
        terminal.print_json(
            {
                "report": str(out),
                **verdict.describe(on_command_line),
                **describe_score(model.target, verdict.score),
                "basis": written.basis,
                "on_training_table": verdict.on_training_table,
                "gradients_agree": written.gradients_agree,
            }
        )
    else:
        terminal.say(written.basis)
        show_metrics(model.target, verdict.score, verdict.also)
        show_decisions(verdict.decisions)
        show_findings(verdict)
        terminal.say(f"\nWrote {out}")
