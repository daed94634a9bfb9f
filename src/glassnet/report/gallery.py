"""Which pictures a report holds, how large each is, and how to read it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glassnet import plot
from glassnet.errors import InputError
from glassnet.insight import effects
from glassnet.insight.importance import Importance
from glassnet.insight.scored import Scored
from glassnet.insight.subject import Subject, Variable
from glassnet.insight.timeline import timeline
from glassnet.model.fitted import Model
from glassnet.notes import counted
from glassnet.plot.svg import Picture, as_svg

HALF = (4.4, 3.7)
"""Inches. Two of these fit across a page, and one across a phone. A picture grows to hold its names."""
TALL = (4.4, 4.6)
WIDEST_HALF = 4.9
WIDE = (9.6, 4.6)


@dataclass(frozen=True)
class Exhibit:
    picture: Picture
    reading: str

    @property
    def wide(self) -> bool:
        """Whether it takes the page's whole width, and scrolls where that would make it too small to read."""
        return self.picture.inches > WIDEST_HALF


def _exhibit(draw: Callable[..., Any], *arguments: Any, size: tuple[float, float] = HALF, reading: str) -> Exhibit:
    return Exhibit(as_svg(partial(draw, *arguments), size, titled=False), reading)


def over_time(scored: Scored) -> list[Exhibit]:
    with suppress(InputError):  # the rows are not in time
        reading = "Look for stretches where the prediction stays above or below the truth."
        return [_exhibit(plot.over_time, timeline(scored), size=(WIDE[0], 3.7), reading=reading)]
    return []


def predictions(subject: Subject) -> list[Exhibit]:
    if not subject.classes:
        return [
            _exhibit(plot.predictions, subject, reading="The nearer to the dotted line, the better."),
            _exhibit(
                plot.errors,
                subject,
                reading="A narrow heap at the dotted line is good. To its right are overestimates.",
            ),
        ]
    found = [
        _exhibit(plot.confusion, subject, reading=_confusion_reading(subject)),
        _exhibit(plot.calibration, subject, reading="On the dotted line, a chance of 10% comes true 10% of the time."),
    ]  # fmt: skip
    if len(subject.classes) > 8:
        found.insert(1, _exhibit(plot.recall, subject, reading="A class with few rows is often a hard one."))
    if np.ptp(subject.truth):
        found += [
            _exhibit(plot.roc, subject, reading="The top left corner is perfect, and the dotted line is guessing."),
            _exhibit(plot.precision_recall, subject, reading="The top right is perfect. AP is the average precision."),
        ]
    return found


def _confusion_reading(subject: Subject) -> str:
    reading = "Blue cells count right answers, and orange cells mistakes."
    return f"{reading} A row is predicted as the class that has over 50%." if len(subject.classes) == 2 else reading


def columns(subject: Subject, ranked: Importance, held_apart: set[str | None]) -> list[Exhibit]:
    """The time and the group are `held_apart` by the split, which hides their worth, so they are always drawn."""
    if not ranked.columns:
        return []
    reading = "Columns that say the same thing cover for each other, so each may look small."
    if noise := set(ranked.noise):
        reading = f"{counted(len(noise), 'column')} cannot be told from noise: grey marks that. {reading}"
    found = [_exhibit(plot.importance, ranked, reading=reading)]
    real = [name for name in ranked.columns if name not in noise]
    for names in (real, list(ranked.columns)):
        if len(telling := effects.most_telling(subject, names, 2)) == 2:
            reading = "The background is the prediction. Each dot is a row, coloured by its true answer."
            found.append(_exhibit(plot.surface, subject, None, None, telling, reading=reading + _doubt(telling, noise)))
            break
    variables = [subject.variables[name] for name in ranked.columns]
    drawable = [each for each in variables if not np.isnan(each.values).all()]
    drawn = [each for each in drawable[:4] if each.name not in noise] or drawable[:1]
    drawn += [each for each in drawable if each.name in held_apart and each.name not in [other.name for other in drawn]]
    for variable in drawn:
        found += _effects(subject, variable, noise)
    reading = "How much each word moves the prediction of a row that holds it."
    for name in [each.name for each in variables if each.axis == "words"][:3]:
        with suppress(InputError):  # its words say nothing
            found.append(_exhibit(plot.effect, subject, None, name, reading=reading + _doubt([name], noise)))
    return found


def _effects(subject: Subject, variable: Variable, noise: set[str]) -> list[Exhibit]:
    """The column's effect; or of a date, its level and, unless it may be noise, each of its cycles."""
    reading = "What the model says as this alone is changed. That is no proof of cause." + _doubt(
        [variable.name], noise
    )
    cycles = [None, *variable.cycles] if effects.has_level(variable) else variable.cycles
    return [
        _exhibit(partial(plot.effect, cycle=cycle), subject, None, variable.name, reading=reading)
        for cycle in ([None] if variable.name in noise else cycles)
    ]


def _doubt(names: list[str], noise: set[str]) -> str:
    return "".join(
        f' No effect of "{name}" was confirmed, so its shape may be chance.' for name in names if name in noise
    )


def inside(model: Model, subject: Subject) -> list[Exhibit]:
    found = losses(model, TALL)
    if len(subject.matrix) >= 4:
        reading = "The rows as each layer sees them, flattened to two directions. Rows with one answer should gather."
        found.append(_exhibit(plot.separation, subject, size=TALL, reading=reading))
    reading = "Blue weights are positive, and orange ones negative."
    return [*found, *_recorded(model), _exhibit(plot.network, subject, size=WIDE, reading=reading)]


def losses(model: Model, size: tuple[float, float] = HALF) -> list[Exhibit]:
    reading = "Both should fall and level off. A validation loss that rises again is overfitting."
    if getattr(model.networks[0].loss_function, "smoothing", 0):
        reading += " Label smoothing keeps both above the log-loss."
    if not model.histories[0].validation_loss:
        reading = "It should fall and level off. No rows were watched in training, so there is no validation loss."
    return [_exhibit(plot.losses, model, size=size, reading=reading)] if model.histories[0].train_loss else []


def _recorded(model: Model) -> list[Exhibit]:
    if not model.histories[0].statistics:
        return []
    return [
        _exhibit(plot.activations, model, reading="Sizes that explode or collapse call for a lower rate."),
        _exhibit(plot.gradients, model, reading="A layer whose gradient is far below the others barely learns."),
    ]
