"""The record of a search, as an Optuna study: in memory, or in an SQLite file from which the search can go on.

A trial is written once, when it ends, so a search that is killed leaves nothing half done.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from glassnet.errors import InputError
from glassnet.files.atomic import PathLike, check_output
from glassnet.tuning.space import Point, Space

NAME = "glassnet"
RANDOM_TRIALS = 8
"""So many trials, the defaults included, come before the sampler learns from results."""

_SMALLEST_DATABASE = 512
_MISMATCHES = {
    "data": "other data (the rows or their order, the columns, the target, the weights, groups or times differ)",
    "seed": "another seed",
    "settings": "other fixed settings",
}


@dataclass(frozen=True)
class Trial:
    """One point's loss on each fold. Trial 0 is the defaults."""

    number: int
    point: Point
    losses: list[float] | None
    """None if training diverged."""
    outdated: bool = False
    """Whether another version of glassnet ran it. Its losses then guide the search, but cannot make it the winner."""

    @property
    def loss(self) -> float:
        return np.inf if self.losses is None else float(np.mean(self.losses))


class Study:
    """`trials` holds the finished trials, by number."""

    def __init__(self, stored: optuna.Study, space: Space, seed: int, recipe: str) -> None:
        self._stored, self._space, self._seed, self._recipe = stored, space, seed, recipe
        self._frozen = {t.user_attrs["number"]: t for t in stored.get_trials() if "number" in t.user_attrs}
        self.trials = {
            number: Trial(number, each.params, each.user_attrs["losses"], each.user_attrs.get("recipe") != recipe)
            for number, each in self._frozen.items()
        }

    def to_repeat(self) -> list[int]:
        """The defaults and the leader of another version's trials, until this version has run them again."""
        first_runs = [each for each in self._stored.get_trials() if each.user_attrs.get("recipe") != self._recipe]
        finished = [each for each in first_runs if each.value is not None and "number" in each.user_attrs]
        leaders = [min(finished, key=lambda each: each.value or 0).user_attrs["number"]] if finished else []
        return [number for number in sorted({0, *leaders}) if number in self.trials and self.trials[number].outdated]

    def propose(self, number: int, lag: int) -> Point | None:
        """The point for a trial, or None while it must wait for earlier ones.

        It is drawn from the trials that are at least `lag` before it and from no others. So the search does not
        depend on which worker was quickest, or on whether it was interrupted.
        """
        if number == 0:
            return self._space.origin
        earlier = range(0 if number < RANDOM_TRIALS else number - lag + 1)
        if not all(each in self.trials for each in earlier):
            return None
        seed = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0])
        sampler = optuna.samplers.TPESampler(n_startup_trials=3, seed=seed)
        draft = optuna.create_study(sampler=sampler)
        draft.add_trials(self._for_sampler(each) for each in earlier)
        return draft.ask(self._space.distributions).params

    def add(self, trial: Trial) -> None:
        frozen = self._freeze(trial, None if trial.losses is None else trial.loss)
        self._stored.add_trial(frozen)
        self._frozen[trial.number], self.trials[trial.number] = frozen, trial

    def recheck_of(self, number: int) -> Trial | None:
        """A trial's losses as a whole model on fresh folds, if they have been measured."""
        found = self._stored.user_attrs.get(f"recheck {number}")
        current = found and found.get("recipe") == self._recipe
        return Trial(number, self.trials[number].point, found["losses"]) if found and current else None

    def add_recheck(self, trial: Trial) -> None:
        self._stored.set_user_attr(f"recheck {trial.number}", {"losses": trial.losses, "recipe": self._recipe})

    def _for_sampler(self, number: int) -> FrozenTrial:
        """Samplers ignore failed trials. Shown as the worst, they steer it away."""
        trial = self.trials[number]
        return self._freeze(trial, np.inf) if trial.losses is None else self._frozen[number]

    def _freeze(self, trial: Trial, value: float | None) -> FrozenTrial:
        return optuna.trial.create_trial(
            state=TrialState.FAIL if value is None else TrialState.COMPLETE,
            value=value,
            params=trial.point,
            distributions=self._space.distributions,
            user_attrs={"number": trial.number, "losses": trial.losses, "recipe": self._recipe},
        )


@contextmanager
def open_study(path: PathLike | None, space: Space, seed: int, identity: dict[str, list[str]]) -> Iterator[Study]:
    """The study in a file, or a new one.

    `identity` has a text for each thing that the trials depend on, then any that earlier releases gave the same thing.
    """
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        stored = optuna.create_study(
            storage=None if path is None else stack.enter_context(_storage(path)), study_name=NAME, load_if_exists=True
        )
        if "made for" not in stored.user_attrs and not stored.get_trials():
            stored.set_user_attr("made for", {key: texts[0] for key, texts in identity.items()})
        made_for = stored.user_attrs.get("made for", {})
        for key, cause in _MISMATCHES.items():
            if made_for.get(key) not in (
                identity[key][:1] if made_for.get("recipe") in identity["recipe"] else identity[key]
            ):
                raise InputError(f"The study {path} was made for {cause}. Give this search a new study file.")
        yield Study(stored, space, seed, identity["recipe"][0])


@contextmanager
def _storage(path: PathLike) -> Iterator[Any]:
    import sqlalchemy

    check_output(path)
    file = Path(path).expanduser().resolve()
    try:
        if not _is_ours(file):
            raise InputError(f"{path} is not a study that glassnet made. Give this search a new study file.")
        # Opened by a function, since a path may hold characters that mean something in a URL.
        storage = optuna.storages.RDBStorage(
            "sqlite://", engine_kwargs={"creator": lambda: sqlite3.connect(file, timeout=30)}
        )
        try:
            yield storage
        finally:
            storage.remove_session()
            storage.engine.dispose()
    except (sqlite3.Error, sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause = getattr(error.__cause__, "orig", None) or getattr(error, "orig", error)
        raise InputError(f"Cannot use {path} as a study: {cause}.") from error


def _is_ours(file: Path) -> bool:
    """Optuna would add its tables to any database, and SQLite would overwrite a very short file."""
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return True
    if not file.is_file() or file.stat().st_size < _SMALLEST_DATABASE:
        return False
    with closing(sqlite3.connect(file, timeout=30)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if "studies" not in tables:
            return not tables
        names = {name for (name,) in database.execute("SELECT study_name FROM studies")}
    return not names or NAME in names
