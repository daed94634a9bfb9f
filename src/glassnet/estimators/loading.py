"""Opening a model file."""

from typing import Any

from glassnet.files.atomic import PathLike
from glassnet.model.file import load_file
from glassnet.nn.network import Network


def load(path: PathLike) -> Any:
    """The fitted Classifier, Regressor or Network in a model file. Loading never runs code from the file."""
    model = load_file(path)
    if isinstance(model, Network):
        return model

    from glassnet.estimators.tables import Classifier, Regressor

    return (Classifier if model.task == "classify" else Regressor).from_model(model)
