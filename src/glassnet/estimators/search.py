"""The search for settings, as a scikit-learn estimator."""

import dataclasses
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from glassnet.errors import InputError
from glassnet.estimators.base import Estimator
from glassnet.files.atomic import PathLike


def _offers(method: str) -> Any:
    return available_if(lambda search: hasattr(search.estimator, method))


@dataclasses.dataclass(repr=False, eq=False)
class Search(MetaEstimatorMixin, BaseEstimator):
    """Searches for better settings than the defaults by cross-validation, as `glassnet tune` does.

    The defaults are kept unless a trial beats them by more than one standard error.

    Args:
        estimator: A `Classifier` or a `Regressor`. The settings that it is given stay fixed, and its `random_state`
            seeds the search; None counts as 0 when there is a study, so that the search can go on.
        trials: How many trials there should be in all: by default 30, or as many as fit into `seconds`.
        seconds: When to stop the trials. The leader's check and the final fit come after that.
        study: An SQLite file that keeps each finished trial. Fitting again with it goes on from there.
        scheduler: The address of a Dask scheduler, or a Dask client, to run the trials on.
        n_jobs: The most local cores to use; by default the estimator's, or all.

    Attributes:
        best_estimator_: The estimator with the chosen settings, fitted to all the rows.
        best_params_: Those settings.
        metrics_: Its score on held-out rows that the search never saw.
        default_metrics_: The defaults' score on the same rows.
        trials_: A dictionary for each trial: its `number`, `settings`, `loss`, `fold_losses` and `failed`.

    >>> import glassnet as gn
    >>> from glassnet.examples import PENGUINS
    >>> table = gn.read_table(PENGUINS)
    >>> search = gn.Search(gn.Classifier(random_state=0), trials=3).fit(table.drop("species"), table["species"])
    >>> len(search.trials_), search.metrics_["accuracy"] > 0.9
    (3, True)
    """

    estimator: Estimator
    _: dataclasses.KW_ONLY
    trials: int | None = None
    seconds: float | None = None
    study: PathLike | None = None
    scheduler: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None) -> Self:
        """Search, and fit the winner to all the rows. The arguments are those of `Classifier.fit`."""
        from glassnet.tuning.choosing import tune

        if not isinstance(self.estimator, Estimator):
            raise InputError(f"estimator must be a gn.Classifier() or a gn.Regressor(), not {self.estimator!r}.")
        estimator = clone(self.estimator)
        seed = 0 if self.study is not None and estimator.random_state is None else estimator._seed()
        tuned = tune(
            estimator._pose(X, y, weights=sample_weight, groups=groups, times=times), estimator._settings(),
            trials=self.trials, seconds=self.seconds, study=self.study, scheduler=self.scheduler, seed=seed,
            n_jobs=estimator.n_jobs if self.n_jobs is None else self.n_jobs,
        )  # fmt: skip
        estimator.set_params(**vars(tuned.model.asked), random_state=seed).model_ = tuned.model
        self.best_estimator_, self.best_params_ = estimator, tuned.best
        self.metrics_, self.default_metrics_, self.trials_ = tuned.metrics, tuned.default_metrics, tuned.history()
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._best().predict(X)

    @_offers("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._best().predict_proba(X)

    @_offers("predict_log_proba")
    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._best().predict_log_proba(X)

    @_offers("predict_interval")
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        return self._best().predict_interval(X, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return self._best().score(X, y, sample_weight)

    def save(self, path: PathLike) -> None:
        """Write the best estimator as an ordinary model file."""
        self._best().save(path)

    def to_onnx(self, path: PathLike, interval: float | None = None) -> None:
        self._best().to_onnx(path, interval)

    @property
    def model_(self) -> Any:
        return self._best().model_

    @property
    def classes_(self) -> np.ndarray:
        return self._best().classes_

    @property
    def n_features_in_(self) -> int:
        return self._best().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self._best().feature_names_in_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def _best(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_
