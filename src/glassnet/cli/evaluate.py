"""`glassnet evaluate`: how good a saved model is on a table whose answers are known."""

from glassnet.cli import terminal
from glassnet.cli.arguments import Answers, Json, ModelFile, Reading, TableArgument, reads_table
from glassnet.cli.new_rows import labelled_rows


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
    from glassnet.files.layout import count_rows
    from glassnet.files.names import quoted
    from glassnet.model import metrics
    from glassnet.model.file import load_model

    model = load_model(model_file)
    with terminal.progress(f"Scoring {file.name}"):
        inputs, labels = labelled_rows(model, file, reading, target)
        result = metrics.evaluate(model, inputs, labels)

    if result.unknown:
        classes = quoted([str(label) for label in model.classes])
        terminal.warn(f"Counted as wrong: {count_rows(result.unknown)} of a class that is not among {classes}.")
    if result.unlabelled:
        terminal.warn(f"Left out {count_rows(result.unlabelled)} without a label.")
    if result.on_training_table:
        terminal.warn(
            "This is the table that the model was trained on, so the score flatters it. "
            "Go by the score that `train` printed, or evaluate on new rows."
        )

    if json:
        terminal.print_json(
            {
                "task": model.task,
                "rows": result.rows,
                "metrics": result.metrics,
                "guessing": result.guessing,
                "unlabelled_rows": result.unlabelled,
                "unknown_class_rows": result.unknown,
                "on_training_table": result.on_training_table,
            }
        )
    else:
        terminal.say(f"Scored on {count_rows(result.rows)} of {file}.")
        show_metrics(model.target, result.metrics, result.guessing)
