"""The top of the report: the score beside a linear model and guessing, and which rows each comes from."""

from dataclasses import dataclass

from glassnet.insight.linear import linear_metrics
from glassnet.insight.scored import Scored
from glassnet.model import scoring
from glassnet.model.fitted import Model
from glassnet.model.metrics import Metrics, spell_measure
from glassnet.model.scoring import usual_ranges
from glassnet.notes import counted


@dataclass(frozen=True)
class Verdict:
    """`scores` has the metrics of the model, then of what it is compared with."""

    scores: dict[str, Metrics]
    badge: str
    """In a word or two, which rows the model's score comes from."""
    flattering: bool
    basis: list[str]
    """The same in full, for every score."""
    pictured: str
    """Which rows the pictures of predictions show."""


def judge(scored: Scored, source: str | None) -> Verdict:
    """`source` names the file that the rows came from."""
    model, truth = scored.model, scored.predicted.truth
    here, guessing = (score := scored.score).metrics, score.guessing
    rows = counted(len(truth)) + (f" of {source}" if source else "")
    also: dict[str, Metrics] = {}
    if scored.origin == "held-out" and model.score:
        badge, guessing = "held-out rows", model.score.guessing
        basis = f"Scored on {model.score.split}. They had no part in the fit that predicted them."
        pictured = f"These show the {len(truth):,} held-out rows."
    elif scored.origin == "other":
        badge = "the rows given"
        basis = (
            f"Scored on {rows}. They are not the whole training table, but whether some were in it is not known. "
            "The score is a fair test only if none were."
        )
        pictured = f"These show the {rows}."
    elif scored.origin == "validation":
        badge = "validation rows"
        basis = (
            f"Scored on {len(truth):,} rows of the training table, each predicted by one network that did not "
            "train on it. Those rows chose when to stop, so this is a rough guide: for a fair test, give new rows."
        )
        pictured = "These show the training table, each row predicted by one network that did not train on it."
    else:
        pictured = "These show training rows, which flatter the model. For a fair view, make a report on new rows."
        badge = "training rows"
        basis = (
            f"Scored on the {rows} that the model was trained on, which flatters it. For a fair test, give new rows."
        )
        if model.score:
            also, here, guessing = {"on its training rows": here}, model.score.metrics, model.score.guessing
            badge = "held-out rows"
            basis = (
                f"Scored during training, on {model.score.split}. The last column is for the {rows} that the model "
                "was trained on, and flatters it."
            )

    if model.score and scored.origin != "other":
        basis = f"{basis} {model.score.on_ranges}".strip()
    elif scored.origin == "other":
        ranges = usual_ranges(model, scored.predicted.table)
        basis = (
            f"{basis} {scoring.score(model.target, scored.predicted, scored.outputs, ranges=ranges).on_ranges}".strip()
        )
    if not scored.splits:
        basis = " ".join([basis, *(note.text for note in scored.labelled.notes)])

    linear = linear_metrics(scored)
    kind, guess = model.target.baseline_words
    how = "fitted and scored on the same split" if scored.splits else "cross-validated within these rows, at random"
    others = (
        f"The linear model is {kind} regression, {how}." if linear else "A linear model needs more rows or columns."
    )
    scores = {"this model": here, "linear model": linear or {}, "guessing": guessing} | also
    basis_lines = [basis, f"{others} Guessing always answers with {guess}."]
    return Verdict(scores, badge, badge == "training rows", basis_lines, pictured)


def score_table(model: Model, scores: dict[str, Metrics]) -> list[tuple[str, str, list[str]]]:
    """For each measure, most telling first: its name, a hint, and its value in each of `scores`."""
    return [
        (name, hint, [spell_measure(key, metrics.get(key)) for metrics in scores.values()])
        for key, (name, hint) in model.target.measures.items()
    ]
