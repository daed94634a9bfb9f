"""`glassnet evaluate`: how good a saved model is on a table whose answers are known."""

from glassnet.cli import terminal
from glassnet.cli.arguments import Answers, Json, ModelFile, Reading, TableArgument, read_labelled, reads_table
from glassnet.errors import warn_of
from glassnet.notes import counted


@reads_table
def evaluate(
    model_file: ModelFile,
    file: TableArgument,
    target: Answers = None,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Score a model on a table that has the answers, beside plain guessing.

    \b
    Examples:
      glassnet evaluate penguins.glassnet next-season.csv
      glassnet evaluate churn.glassnet march.xlsx --sheet Results --json
    """
    from glassnet.cli.summary import show_metrics
    from glassnet.model import scoring
    from glassnet.model.file import load_model

    model = load_model(model_file)
    with terminal.progress(f"Scoring {file.name}"):
        result = scoring.evaluate(model, *read_labelled(model, file, reading, target))
    rows, score = result.rows, result.score
    warn_of(rows.notes)
    if trained_on := model.fingerprint == model.fingerprint_of(rows.table, rows.truth):
        terminal.warn(
            "This is the table that the model was trained on, so the score flatters it. "
            "Go by the score that `train` printed, or evaluate on new rows."
        )

    if json:
        terminal.print_json(
            {
                "task": model.task,
                "rows": score.rows,
                "metrics": score.metrics,
                "guessing": score.guessing,
                "unlabelled_rows": rows.unlabelled,
                "unknown_class_rows": (~model.target.known(rows.truth)).sum(),
                "on_training_table": trained_on,
            }
        )
    else:
        terminal.say(f"Scored on {counted(score.rows)} of {file}.")
        show_metrics(model.target, score.metrics, score.guessing)
