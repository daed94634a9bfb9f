"""The two estimators for tables."""

import dataclasses
import warnings
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning

from glassnet.errors import InputError
from glassnet.estimators.base import Estimator
from glassnet.model.fitted import Model
from glassnet.model.problem import Problem
from glassnet.model.targets.classes import Classes


@dataclasses.dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, Estimator):
    """Predicts classes from a table of numbers, free text, categories, booleans and dates, gaps and all.

    With no settings, it averages several small networks that are sized for the table.

    Args:
        hidden: The widths of one plain network's layers, such as `(25, 25)`, in place of the default recipe.
        activation: Such as "relu", "tanh" or "gelu".
        dropout: The share of units dropped in training.
        optimizer: "adam", "sgd", "adagrad" or "rmsprop".
        rate: The learning rate.
        epochs: Passes over the training rows.
        batch_size: Rows in each step.
        weight_decay: How strongly the weights are drawn towards zero.
        width: Units in each layer of the default recipe.
        depth: Layers in the default recipe.
        members: The most networks to train. Those of a style that does not help are dropped, and the rest averaged.
        ignore: Columns to leave out, by name or by position from 0.
        categories: Columns to use as categories, though they hold numbers.
        keep: Columns to use, though they look like identifiers. A regressor's target keeps values that look mistyped.
        text: Columns to read as free text, word by word; by default, those that look like it. Words that two rows or
            more hold become part of the model.
        n_jobs: The most cores to use; by default all. The result is the same.
        random_state: A seed, for a result that can be repeated.
        class_weight: "balanced", or a dictionary of labels and weights.

    >>> import glassnet as gn
    >>> from glassnet.examples import PENGUINS
    >>> table = gn.read_table(PENGUINS)
    >>> model = gn.Classifier(random_state=0).fit(table.drop("species"), table["species"])
    >>> model.predict(table.tail(1)).tolist()
    ['Chinstrap']
    """

    class_weight: str | dict[Any, float] | None = dataclasses.field(default=None, kw_only=True)

    _task = "classify"

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return cast(Classes, self._fitted().target).classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): each class's probability."""
        return self._fitted().outputs(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._fitted().outputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        return self._metrics(X, y, sample_weight)["accuracy"] or 0.0

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows. A first call learns the column handling, and needs all the `classes`."""
        if "model_" not in vars(self):
            if classes is None:
                raise InputError("The first call of partial_fit needs `classes`: every label that will ever come.")
            if self.class_weight == "balanced":
                raise InputError('partial_fit cannot count the classes for "balanced". Give a dictionary of weights.')
        elif classes is not None and set(self.model_.truth(classes).tolist()) != set(range(len(self.classes_))):
            raise InputError(f"`classes` must stay as they were first given: {self.classes_.tolist()[:20]}.")
        return self._partial_fit(X, y, sample_weight, classes=classes)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        estimator = super().from_model(model)
        if isinstance(model.target, Classes) and model.target.weights is not None:
            estimator.class_weight = dict(zip(model.target.labels, model.target.weights, strict=True))
        return estimator

    def _pose(self, X: Any, y: Any, **options: Any) -> Problem:
        if getattr(y, "shape", ())[1:] == (1,):  # scikit-learn asks for this warning, in these words
            message = "A column-vector y was passed when a 1d array was expected. It is read as one."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return super()._pose(X, y, class_weight=self.class_weight, **options)


class Regressor(RegressorMixin, Estimator):
    """Predicts one or more numbers from a table. Its settings are those of `Classifier`, without `class_weight`.

    `predict` gives the mean, and `predict_interval` a range. A target that was never negative gets no negative
    prediction, and one that is plainly mistyped is set aside with a warning.

    >>> import glassnet as gn
    >>> from glassnet.examples import IRIS
    >>> table = gn.read_table(IRIS)
    >>> x, y = table.drop("petal_length_cm"), table["petal_length_cm"]
    >>> gn.Regressor(random_state=0).fit(x, y).score(x, y) > 0.9
    True
    """

    _task = "regress"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared on the rows that have a label. If those are all alike, it is 1 for no error and otherwise 0."""
        metrics = self._metrics(X, y, sample_weight)
        return float(metrics["rmse"] == 0) if metrics["r2"] is None else metrics["r2"]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2): the low and the high end of a range that holds this share of true values.

        With several targets, it is (rows, targets, 2). The share holds over all rows that are like the training rows,
        not for each kind of row. `fit` learns the ranges, and `partial_fit` drops them.
        """
        ends = self._fitted().intervals(X, coverage)[:, :, 1:]
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows. A first call learns the column handling and the target's scale."""
        return self._partial_fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
