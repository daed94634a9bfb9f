"""Opening a file's rows for a saved model, as every command of the form `glassnet COMMAND MODEL FILE` does."""

from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.cli.arguments import Reading
from glassnet.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from glassnet.files.streaming import NewRows
    from glassnet.model.fitted import Model


def input_rows(model: "Model", file: Path, reading: Reading) -> "NewRows":
    """The columns that the model uses, in chunks."""
    return _open(model, file, reading, labels=None)


def labelled_rows(
    model: "Model", file: Path, reading: Reading, target: str | None = None
) -> tuple["pl.DataFrame", "pl.Series"]:
    """The inputs and the labels of all the rows. `target` is the labels' column, if not named as in training."""
    if model.task == "regress" and model.target.outputs > 1:
        raise InputError(f"This model predicts {model.target.outputs} targets. Score it in Python, with `score`.")
    if model.target.name is None and target is None:
        raise InputError("This model does not know the name of its target column. Give it with --target.")
    name = model.target.name or "the target"
    table = _open(model, file, reading, labels=name, renamed={name: target} if target else {}).table()
    return table.drop(name), table[name]


def _open(
    model: "Model", file: Path, reading: Reading, labels: str | None, renamed: dict[str, str] | None = None
) -> "NewRows":
    from glassnet.files.streaming import NewRows, Wanted

    columns = model.encoding.columns
    kinds = {name: column.kind for name, column in columns.items()}
    known = {name: column.values for name, column in columns.items() if hasattr(column, "values")}
    if labels is not None and model.task == "classify":
        kinds[labels], known[labels] = "category", model.classes.tolist()
    elif labels is not None:
        kinds[labels] = "number"
    wanted = Wanted(kinds, model.encoding.names, known, renamed or {})
    return NewRows(file, wanted, model.encoding.conventions, **reading)
