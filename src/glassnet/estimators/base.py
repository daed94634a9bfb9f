"""What the classifier and the regressor share: scikit-learn's conventions around a fitted Model."""

import dataclasses
import secrets
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from glassnet.errors import InputError, warn_of
from glassnet.estimators.seeing_inside import SeeingInside
from glassnet.export import write_onnx
from glassnet.files.atomic import PathLike
from glassnet.model.continuing import start_model, train_further
from glassnet.model.file import save_model
from glassnet.model.fitted import Model
from glassnet.model.fitting import fit_model
from glassnet.model.metrics import Metrics
from glassnet.model.problem import Names, Problem, labelled_rows, pose, split_target
from glassnet.model.scoring import evaluate
from glassnet.model.settings import Settings
from glassnet.model.targets.target_kind import Task
from glassnet.nn.history import History
from glassnet.nn.network import Network


@dataclasses.dataclass(repr=False, eq=False)
class Estimator(SeeingInside, BaseEstimator):
    """The settings of both estimators. Whatever is None is chosen for the table."""

    hidden: Sequence[int] | int | None = None
    _: dataclasses.KW_ONLY
    activation: str | None = None
    dropout: float | None = None
    optimizer: str | None = None
    rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    weight_decay: float | None = None
    width: int | None = None
    depth: int | None = None
    members: int | None = None
    ignore: Names = None
    categories: Names = None
    keep: Names = None
    text: Names = None
    n_jobs: int | None = None
    random_state: Any = None

    _task: ClassVar[Task]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        validation: tuple[Any, ...] | None = None,
        record: bool = False,
    ) -> Self:
        """Learn the column handling and train the networks.

        Args:
            X: An array, a list of rows, or a pandas or Polars data frame.
            y: A label for each row, or the name of a column of `X`. Rows without a label are left out.
            sample_weight: How much each row counts.
            groups: A column's name, or a value for each row. A group is never split between training and validation.
            times: A column's name, or a date or number for each row; by default, a column that dates the rows.
                Later rows decide how far a trend goes on.
            validation: `(X, y)` or `(X, y, weights)` to watch, in place of rows held out from `X`.
            record: Keep each layer's statistics, for `gn.plot.activations`, `gradients` and `dead_units`.
        """
        if validation is not None and not (isinstance(validation, tuple | list) and len(validation) in (2, 3)):
            raise InputError("validation must be (X, y) or (X, y, weights).")
        settings, seed = self._settings(), self._seed()
        problem = self._pose(X, y, weights=sample_weight, groups=groups, times=times)
        self.model_ = fit_model(problem, settings, seed=seed, validation=validation, n_jobs=self.n_jobs, record=record)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A prediction for each row. The columns of a data frame are matched by name."""
        model = self._fitted()
        return model.target.decide(model.outputs(X))

    def save(self, path: PathLike) -> None:
        """Write a model file, which `gn.load` and the command line open."""
        save_model(self._fitted(), path)

    def to_onnx(self, path: PathLike, interval: float | None = None) -> None:
        """Write the whole model as ONNX, with the ends of a range if `interval` is given. Needs the `onnx` extra."""
        write_onnx(self._fitted(), path, interval)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around `model`, with the settings that it was trained with."""
        estimator = cls(**dataclasses.asdict(model.asked), random_state=model.seed)
        estimator.model_ = model
        return estimator

    @property
    def networks_(self) -> list[Network]:
        """The networks, which take `model_.encoding.encode(X)`. Any linear members are in `model_.lines`."""
        return self._fitted().networks

    @property
    def histories_(self) -> list[History]:
        return self._fitted().histories

    @property
    def loss_curve_(self) -> list[float]:
        """The training loss of each epoch, averaged over the networks."""
        return _mean_curve([history.train_loss for history in self.histories_])

    @property
    def validation_loss_curve_(self) -> list[float]:
        """The validation loss of each epoch, averaged over the networks. Empty if no rows were watched."""
        return _mean_curve([history.validation_loss for history in self.histories_])

    @property
    def columns_(self) -> dict[str, str]:
        """How each input column is used: number, category, date, text or ignored."""
        return self._fitted().encoding.kinds

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().encoding.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        encoding = self._fitted().encoding
        if not encoding.named:
            raise AttributeError("The training table had no column names.")
        return np.array(encoding.names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Settings)})

    def _seed(self) -> int:
        state = self.random_state
        if state is None:
            return secrets.randbits(32)
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(4))
        if not isinstance(state, Integral) or int(state) < 0:
            raise InputError(f"random_state must be a whole number from 0, a NumPy generator or None, not {state!r}.")
        return int(state)

    def _pose(self, X: Any, y: Any, **options: Any) -> Problem:
        problem = pose(
            X, y, self._task, ignore=self.ignore, categories=self.categories, keep=self.keep, text=self.text, **options
        )
        warn_of(problem.notes)
        return problem

    def _partial_fit(self, X: Any, y: Any, weights: Any, **options: Any) -> Self:
        if "model_" in vars(self):
            problem = labelled_rows(*split_target(X, y), self.model_.target, weights, self.model_.encoding.conventions)
            warn_of(problem.notes)
            train_further(self.model_, problem)
        else:
            problem = self._pose(X, y, weights=weights, more_to_come=True, **options)
            self.model_ = start_model(problem, self._settings(), self._seed())
        return self

    def _metrics(self, X: Any, y: Any, weights: Any) -> Metrics:
        result = evaluate(self._fitted(), X, y, weights)
        warn_of(result.rows.notes)
        return result.score.metrics


def _mean_curve(curves: list[list[float]]) -> list[float]:
    """The mean at each epoch, over the curves that get that far."""
    epochs = range(max(map(len, curves)))
    return [float(np.mean([curve[epoch] for curve in curves if epoch < len(curve)])) for epoch in epochs]
