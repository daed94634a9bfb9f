"""`glassnet demo`: runs a lesson, and tells its story."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.cli.arguments import JSON, SEED, option
from glassnet.cli.terminal import print_json, say

if TYPE_CHECKING:
    from collections.abc import Callable

_NAMES = ("training", "test")
_SHADES = " .:+#"
_SHOWN_MISTAKES = 4


@click.group(no_args_is_help=True)
def demo() -> None:
    """Run one of the three textbook lessons."""


@demo.command()
@option("--optimizer", "How to step.", click.Choice(["adagrad", "sgd"], False), default="adagrad", show_default=True)
@SEED
@option("--plot FILE", "Save both loss curves here (.png, .svg or .pdf).", Path)
@JSON
def iris(optimizer: str, seed: int, plot: Path | None, json: bool) -> None:
    """Train a 4-25-25-3 network on Fisher's irises.

    Example:  glassnet demo iris --optimizer sgd --plot loss.png
    """
    from glassnet.lessons.iris import NEW_FLOWERS, OPTIMIZERS, run

    lesson = run(optimizer, seed)
    if plot:
        from glassnet.plot import losses as draw

        title = f"Iris, trained with {OPTIMIZERS[optimizer].label}"
        _save(plot, (7, 4), lambda ax: draw(lesson.history, ax=ax, names=_NAMES).set_title(title, loc="left"))
    history = lesson.history
    guesses = [lesson.species[best] for best in lesson.probabilities.argmax(axis=1)]
    if json:
        losses = {"train_loss": history.train_loss, "test_loss": history.validation_loss}
        accuracies = {"train_accuracy": lesson.train_accuracy, "test_accuracy": lesson.test_accuracy}
        print_json(losses | accuracies | {"samples": guesses, "probabilities": lesson.probabilities})
        return

    say(f"{lesson.net}\n")
    say(f"Training on 75 flowers with {OPTIMIZERS[optimizer].label}, and testing on the other 75.")
    say("Losses are measured with dropout off.\n")
    say("  epoch  train loss  test loss", style="bold")
    for epoch in [1, *range(100, len(history.train_loss) + 1, 100)]:
        say(f"  {epoch:>5}  {history.train_loss[epoch - 1]:>10.4f}  {history.validation_loss[epoch - 1]:>9.4f}")
    say(f"\nAccuracy: {lesson.train_accuracy:.1%} in training, {lesson.test_accuracy:.1%} on the test flowers.\n")
    say(f"  {'a new flower':<22}" + "".join(f"{name:>12}" for name in lesson.species), style="bold")
    for flower, chances, guess in zip(NEW_FLOWERS, lesson.probabilities, guesses, strict=True):
        say(f"  {flower!s:<22}" + "".join(f"{chance:>12.3f}" for chance in chances) + f"   {guess}")
    say("\nThe last is unlike any real iris, so its answer depends on the seed.")
    if plot:
        say(f"Saved the loss curves to {plot}")


@demo.command()
@SEED
@option("--plot FILE", "Save pictures of the mistakes here (.png, .svg or .pdf).", Path)
@JSON
def digits(seed: int, plot: Path | None, json: bool) -> None:
    """Read 8 x 8 handwritten digits, with batch normalisation and a residual block.

    Example:  glassnet demo digits --plot mistakes.png
    """
    from glassnet.examples import DIGITS_CREDIT
    from glassnet.lessons.digits import OPTIMIZER, SHAPE, run

    lesson = run(seed)
    history, (x, y) = lesson.history, lesson.test
    wrong = (lesson.guesses != y).nonzero()[0].tolist()
    if plot:
        from glassnet.plot import mistakes

        _save(plot, (6.6, 3.6), lambda ax: mistakes(lesson.net, x, y, SHAPE, ax=ax))
    if json:
        losses = {"train_loss": history.train_loss, "test_loss": history.validation_loss}
        accuracies = {"train_accuracy": history.train_accuracy[-1], "test_accuracy": history.validation_accuracy[-1]}
        missed = [{"row": row, "digit": int(y[row]), "said": int(lesson.guesses[row])} for row in wrong]
        print_json(losses | accuracies | {"mistakes": missed, "credit": DIGITS_CREDIT})
        return

    say(f"{lesson.net}\n")
    say(f"Training with {OPTIMIZER.label} on three pictures in four, and testing on the other {len(y)}.\n")
    say("  epoch  train loss  test loss  train accuracy  test accuracy", style="bold")
    for at in [0, *range(4, len(history.train_loss), 5)]:
        both_losses = f"{history.train_loss[at]:>10.4f}  {history.validation_loss[at]:>9.4f}"
        both_accuracies = f"{history.train_accuracy[at]:>14.1%}  {history.validation_accuracy[at]:>13.1%}"
        say(f"  {at + 1:>5}  {both_losses}  {both_accuracies}")
    say(f"\nIt reads {len(y) - len(wrong)} of the {len(y)} test pictures correctly.")
    if shown := wrong[:_SHOWN_MISTAKES]:
        say("Some that it does not:\n")
        for line in range(SHAPE[0]):
            say("  " + "  ".join(_ink(x[row].reshape(SHAPE)[line]) for row in shown))
        say("  " + "  ".join(f"is {y[row]}, said {lesson.guesses[row]}".center(2 * SHAPE[1]) for row in shown))
    say(f"\n{DIGITS_CREDIT}")
    if plot:
        say(f"Saved the mistakes to {plot}")


def _ink(pixels: Any) -> str:
    return "".join(2 * _SHADES[round(pixel * (len(_SHADES) - 1))] for pixel in pixels)


def _save(path: Path, inches: tuple[float, float], draw: Callable[[Any], object]) -> None:
    from matplotlib.figure import Figure

    from glassnet.errors import InputError
    from glassnet.files.atomic import atomic_write

    figure = Figure(figsize=inches, layout="constrained")
    kind = path.suffix.lower().removeprefix(".") or "png"
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"A plot cannot be saved as .{kind}. Use .png, .svg or .pdf.")
    draw(figure.subplots())
    with atomic_write(path) as file:
        figure.savefig(file, format=kind)


@demo.command()
@JSON
def gradient(json: bool) -> None:
    """See what a gradient means, on one 2 x 3 matrix of weights."""
    from glassnet.lessons.gradient import RATE, TARGET, WEIGHTS, X, run

    lesson = run()
    if json:
        print_json({"weights": WEIGHTS} | vars(lesson))
        return

    _show("The weights W (wij joins input i to class j)", WEIGHTS)
    _show("The input x", X)
    _show("The target t (the right class is the third)", TARGET)
    _show("The scores, x @ W", [lesson.scores])
    _show("The probabilities, softmax(scores)", [lesson.probabilities])
    _show("The loss, -log(the right class's probability)", [[lesson.loss]])
    _show("The numerical gradient: (loss(w + h) - loss(w - h)) / 2h for each weight, with h = 0.0001", lesson.numerical)
    _show("The gradient by backpropagation: x.T @ (probabilities - t)", lesson.backprop)
    say(f"The two differ by at most {abs(lesson.numerical - lesson.backprop).max():.0e}.\n")

    say("What it means", style="bold")
    slopes = {f"w{i}{j}": slope for i, row in enumerate(lesson.backprop, 1) for j, slope in enumerate(row, 1)}
    for name, slope in slopes.items():
        effect, move = ("raises", "down") if slope > 0 else ("lowers", "up")
        say(f"  Raising {name} by h {effect} the loss by about {abs(slope):.2f} h, so {name} should go {move}.")
    ranked = sorted(slopes, key=lambda name: abs(slopes[name]))
    say(f"  The sign gives the way, and the size says how much it matters: {ranked[-1]} most, {ranked[0]} least.\n")

    say(f"Gradient descent follows those signs: W -= {RATE} * gradient", style="bold")
    say("  step      loss  probability of the right class")
    for step, (loss, chance) in enumerate([(lesson.loss, lesson.probabilities[2]), *lesson.descent]):
        say(f"  {step:>4}  {loss:>8.6f}  {chance:.3f} {'#' * round(40 * chance)}")


def _show(title: str, rows: Any) -> None:
    say(title, style="bold")
    for row in rows:
        say("".join(f"{value:>14.8f}" for value in row))
    say()
