"""Which pictures a report holds, how large each is, and how to read it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glassnet import plot
from glassnet.errors import InputError
from glassnet.insight import effects, performance
from glassnet.insight.effects import Importance
from glassnet.insight.subject import Subject
from glassnet.model.fitted import Model
from glassnet.plot.quality import confusion_size
from glassnet.plot.svg import Picture, as_svg

HALF = (4.8, 4.0)
"""Inches. Two of these fit across a page, and one across a phone."""
TALL = (4.8, 4.9)
WIDEST_HALF = 5.5
WIDE = (9.6, 4.6)


@dataclass(frozen=True)
class Exhibit:
    picture: Picture
    reading: str

    @property
    def wide(self) -> bool:
        return self.picture.inches > WIDEST_HALF

    @property
    def scrolls(self) -> bool:
        """Whether it would be too small to read if a phone showed all of it."""
        return self.picture.inches >= WIDE[0]


def _exhibit(draw: Callable[..., Any], *arguments: Any, size: tuple[float, float] = HALF, reading: str) -> Exhibit:
    return Exhibit(as_svg(partial(draw, *arguments), size, titled=False), reading)


def predictions(subject: Subject) -> list[Exhibit]:
    if not subject.classes:
        return [
            _exhibit(plot.predictions, subject, reading="The nearer to the dotted line, the better."),
            _exhibit(
                plot.errors, subject, reading="A narrow heap around 0 is good. Bars on the right are overestimates."
            ),
        ]
    width, height = confusion_size(performance.confusion(subject).classes)
    found = [
        _exhibit(
            plot.confusion, subject, size=(width, max(height, HALF[1])),
            reading="Blue cells count right answers, and orange cells mistakes.",
        ),
        _exhibit(plot.calibration, subject, reading="On the dotted line, a chance of 80% comes true 80% of the time."),
    ]  # fmt: skip
    if width > WIDEST_HALF:
        found.insert(1, _exhibit(plot.recall, subject, reading="A class with few rows is often a hard one."))
    if np.ptp(subject.truth):
        found += [
            _exhibit(plot.roc, subject, reading="The top left corner is perfect, and the dotted line is guessing."),
            _exhibit(plot.precision_recall, subject, reading="The top right is perfect. AP is the average precision."),
        ]
    return found


def columns(subject: Subject, ranked: Importance) -> list[Exhibit]:
    if not ranked.columns:
        return []
    reading = "Columns that say the same thing cover for each other, so each may look small."
    found = [_exhibit(plot.importance, ranked, reading=reading)]
    telling = effects.most_telling(subject, ranked, 2)
    if len(telling) == 2:
        reading = "The background is the prediction. Each dot is a row, coloured by its true answer."
        found.append(_exhibit(plot.surface, subject, None, None, telling, reading=reading))
    reading = "What the model says as this column alone is changed. That is no proof of cause."
    drawable = [name for name in ranked.columns if not np.isnan(subject.variables[name].values).all()]
    found += [_exhibit(plot.effect, subject, None, name, reading=reading) for name in drawable[:2]]
    reading = "How much each word moves the prediction of a row that holds it."
    for name in [name for name in ranked.columns if subject.variables[name].axis == "words"][:3]:
        with suppress(InputError):  # its words say nothing
            found.append(_exhibit(plot.effect, subject, None, name, reading=reading))
    return found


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
