"""What to try, in terms of a table model's own options. The rules' advice is for networks that are built by hand."""

from dataclasses import replace

from glassnet.insight.findings.finding import Finding
from glassnet.model.fitted import Model
from glassnet.notes import Advice, Note


def with_remedy(finding: Finding, model: Model, threshold: float | None) -> Finding:
    """`threshold` is the suggested one, for two classes."""
    return replace(finding, remedy=_remedy(finding, model, threshold) or finding.remedy)


def _remedy(finding: Finding, model: Model, threshold: float | None) -> Note | None:
    used, asked = model.settings, model.asked
    slower = Advice("Train again with {}.", "rate", (float(f"{used.rate / 10:.1g}"),))
    match finding.kind:
        case "diverging":
            return Note("The rate is too high.", slower)
        case "dead-units":
            return Note("A rate that is too high is the usual cause.", slower)
        case "vanishing-gradients" if used.activation in ("sigmoid", "tanh"):
            return Note(f"Each {used.activation} layer shrinks it.", Advice("Give {}.", "activation", ("relu",)))
        case "vanishing-gradients":
            return Note("Use fewer layers.")
        case "undertrained":
            return Note("It needs more steps.", Advice("Train again with {}.", "epochs", (5 * used.epochs,)))
        case "overfitting" if asked.hidden is not None:
            stops = Advice("Train for fewer epochs, or leave out {} to get a model that stops in time.", "hidden")
            return Note("A plain network trains for all its epochs.", stops)
        case "overfitting":
            drop = Advice("To leave out one that is unlikely to matter, give {}.", "ignore")
            return Note("It already guards against this in training, so it needs more rows or fewer columns.", drop)
        case "ignored-class":
            return _for_ignored_class(model, threshold)
    return None


def _for_ignored_class(model: Model, threshold: float | None) -> Note:
    target = model.target
    if target.outputs > 2 and all(name.removesuffix(".0").isdecimal() for name in target.class_names):
        return Note(
            "The classes are all numbers.", Advice("If they are counts or grades, use {}.", "task", ("regress",))
        )
    if threshold is not None:
        lower = Advice("To flag more of them, predict with {}.", "threshold", (threshold,))
        return Note("A rare class is seldom the likelier one, so go by its probability.", lower)
    if getattr(target, "weights", None) is not None:
        return Note("Go by the probabilities, or collect more such rows.")
    weigh = Advice("To have every class predicted, train with {}.", "class_weight", ("balanced",))
    return Note("Go by the probabilities, or collect more such rows.", weigh)
