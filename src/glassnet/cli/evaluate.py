"""`glassnet evaluate`: how good a saved model is on a table whose answers are known."""

from pathlib import Path

from glassnet.cli import terminal
from glassnet.cli.arguments import ANSWERS, JSON, MODEL, TABLE, Reading, command, option, read_labelled, reads_table
from glassnet.errors import warn_of
from glassnet.notes import counted


@command
@MODEL
@TABLE
@ANSWERS
@option("--threshold P", "Of two classes, score flagging the positive one from P up.", float)
@JSON
@reads_table
def evaluate(
    model_file: Path, file: Path, target: str | None, threshold: float | None, json: bool, reading: Reading
) -> None:
    """Score a model on a table that has the answers, beside plain guessing.

    \b
    Examples:
      glassnet evaluate penguins.glassnet next-season.csv
      glassnet evaluate churn.glassnet march.csv --threshold 0.2
      glassnet evaluate churn.glassnet march.xlsx --sheet Results --json
    """
    from glassnet.cli import summary
    from glassnet.cli.predict import check_threshold
    from glassnet.insight.decisions import HEADINGS, Decision
    from glassnet.insight.verdict import decisions_of, on_overlap
    from glassnet.model import scoring
    from glassnet.model.file import load_model
    from glassnet.model.recognition import NOTABLE_SHARE

    model = load_model(model_file)
    if threshold is not None:
        check_threshold(model, threshold)
    with terminal.progress(f"Scoring {file.name}"):
        result = scoring.evaluate(model, *read_labelled(model, file, reading, target)[:2])
        rows, outputs = result.rows, result.outputs
        score = scoring.score(model.target, rows, outputs, ranges=scoring.usual_ranges(model, rows.table))
        score = scoring.with_uncertainty(score, rows, outputs)
    warn_of(rows.notes)
    share = model.share_trained_on(rows.table, rows.truth)
    if trained_on := (share or 0) > NOTABLE_SHARE:
        whole = "This is the table that the model was trained on, so the score flatters it."
        said = whole if share == 1 and len(rows) == model.rows else on_overlap(share)
        terminal.warn(f"{said} Go by the score that `train` printed, or evaluate on new rows.")

    decisions, chosen = decisions_of(model.target, rows.truth, outputs), None
    if threshold is not None:
        positive = getattr(model.target, "positive", 0)
        chosen = Decision.at(threshold, rows.truth == positive, outputs[:, positive])
    if json:
        terminal.print_json(
            {
                "task": model.task,
                "rows": score.rows,
                "metrics": score.metrics,
                "uncertainty": score.uncertainty,
                "guessing": score.guessing,
                "coverage": score.coverage,
                "decisions": decisions and decisions.describe(),
                "at_threshold": chosen and chosen.describe(),
                "unlabelled_rows": rows.unlabelled,
                "unknown_class_rows": (~model.target.known(rows.truth)).sum(),
                "on_training_table": trained_on,
            }
        )
        return
    terminal.say(f"Scored on {counted(score.rows)} of {file}.")
    summary.show_metrics(model.target, score)
    if chosen:
        terminal.say()
        cells = [f"from {threshold:g}", *chosen.cells(), f"{chosen.describe()['accuracy']:.1%}"]
        summary.show_table([[*HEADINGS, "accuracy"], cells], right=(1, 2, 3, 4, 5, 6))
    else:
        summary.show_decisions(decisions)
