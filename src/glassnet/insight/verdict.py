"""The one verdict that the terminal, the report and the notebook all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassnet.insight.decisions import Decisions, decisions_for
from glassnet.insight.findings.drift import find_drift
from glassnet.insight.findings.finding import Finding
from glassnet.insight.findings.of_models import Checkup, check_model
from glassnet.insight.linear import MOST_ROWS, linear_outputs
from glassnet.insight.rivals import LINEAR, loss_of
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.model.fitted import Model, Score
from glassnet.model.metrics import Metrics, spell_measure, spell_range
from glassnet.model.recognition import NOTABLE_SHARE
from glassnet.model.scoring import score, usual_ranges, with_uncertainty
from glassnet.model.splits import FOLDS
from glassnet.model.targets.classes import Classes
from glassnet.model.targets.target_kind import Target
from glassnet.notes import Note, Voice, counted
from glassnet.printing import listed

_TESTED_FOR = {
    "leak": "a leak",
    "drift": "drift",
    "shift": "a shift in level",
    "no-signal": "a lack of signal",
    "diverging": "divergence",
    "undertrained": "too little training",
    "dead-units": "dead units",
    "vanishing-gradients": "vanishing gradients",
    "ignored-class": "an ignored class",
}


@dataclass(frozen=True)
class Verdict:
    target: Target
    score: Score
    checkup: Checkup
    decisions: Decisions | None
    notes: list[Note]
    """From reading the file, and from choosing how to use it."""
    badge: str
    """In a word or two, which rows the score comes from."""
    basis: str
    """The same in full."""
    pictured: str
    """Which rows the pictures of predictions show."""
    flattering: bool = False
    on_training_table: bool = False
    also: dict[str, Metrics] = field(default_factory=dict)

    @property
    def scores(self) -> dict[str, Metrics]:
        found = self.score
        return {"this model": found.metrics, LINEAR: {}, **found.rivals, "guessing": found.guessing, **self.also}

    @property
    def on_checks(self) -> list[str]:
        """What was tested for and not found, and what could not be tested for."""
        checkup, sentences = self.checkup, []
        if not checkup.findings and checkup.clear:
            clear = [_TESTED_FOR.get(kind, kind) for kind in checkup.clear]
            sentences.append(f"There is no sign of {' or '.join(filter(None, [', '.join(clear[:-1]), clear[-1]]))}.")
        if checkup.unchecked:
            needs = [f"{kind} (needs {words})" for kind, words in checkup.unchecked.items()]
            sentences.append(f"Unchecked: {listed(needs, 10)}.")
        return sentences

    @property
    def on_method(self) -> str:
        """What the other columns of the table of scores are."""
        kind, guess = self.target.baseline_words
        how = "on the same split" if self.score.split else "cross-validated within these rows"
        rivals = self.score.rivals
        sentences = [
            f"The linear model is {kind} regression, {how}." if LINEAR in rivals else "A linear model needs more rows."
        ]
        if naive := [f"the {name}" for name in rivals if name != LINEAR]:
            sentences.append(f"Only the earlier rows give {listed(naive)}, as they give the model.")
        return " ".join([*sentences, f"Guessing always answers with {guess}."])

    def describe(self, voice: Voice) -> dict[str, Any]:
        """For `--json`."""
        return {
            "findings": [finding.describe(voice) for finding in self.checkup.findings],
            "unchecked": list(self.checkup.unchecked),
            "decisions": self.decisions and self.decisions.describe(),
        }


def judge(scored: Scored, source: str | None = None, notes: Sequence[Note] = ()) -> Verdict:
    """`source` names the file that the rows came from, and `notes` tell how it was read."""
    model, count = scored.model, len(scored.rows)
    rows, also = counted(count) + (f" of {source}" if source else ""), {}
    share = model.share_trained_on(scored.predicted.table, scored.predicted.truth) if scored.origin == "other" else None
    flattered = scored.origin == "training" or (share or 0) > NOTABLE_SHARE
    if scored.origin == "held-out" and model.score:
        found, badge, pictured = model.score, "held-out rows", f"These show the {count:,} held-out rows."
        basis = f"Scored on {found.split}."
    elif scored.origin == "other":
        found, badge, pictured = _score_here(scored), "the rows given", f"These show the {rows}."
        basis = f"Scored on {rows}. {on_overlap(share)}"
    elif scored.origin == "validation":
        found, badge = _score_here(scored), "validation rows"
        basis = (
            f"Scored on {count:,} rows of the training table, each predicted by one network before it "
            "learned that row. Those rows chose when to stop, so this is a rough guide: for a fair test, give new rows."
        )
        if scored.labelled.times is not None:
            basis += " They lie among the training rows in time, so this shows only how well gaps are filled."
        pictured = "These show the training table, each row predicted by one network before it learned that row."
    else:
        pictured = "These show training rows, which flatter the model. For a fair view, make a report on new rows."
        if model.score:
            found, badge, also = model.score, "held-out rows", {"on its training rows": scored.score.metrics}
            basis = (
                f"Scored during training, on {found.split}. The last column is for the {rows} that the model "
                "was trained on, and flatters it."
            )
        else:
            found, badge = _score_here(scored), "training rows"
            basis = f"Scored on the {rows} that the model was trained on, which flatters it. New rows are a fair test."

    decisions = None if flattered else decisions_of(model.target, scored.predicted.truth, scored.outputs)
    checkup = check_model(scored, found, flattered, decisions.suggested if decisions else None)
    return Verdict(
        model.target, found, checkup, decisions, [*notes, *scored.labelled.notes], badge, basis, pictured,
        flattered and not also, scored.origin != "other" or flattered, also,
    )  # fmt: skip


def model_findings(model: Model, x: Any, y: Any = None) -> list[Finding]:
    """The findings on a fitted model and some rows. Without labels, only drift can be found."""
    return list(filter(None, [find_drift(model, x)])) if y is None else judge(Scored.of(model, x, y)).checkup.findings


def on_overlap(share: float | None) -> str:
    """What to say of rows that are not the whole training table, given the share of them that were in it."""
    if share is None:
        return "Whether the model was trained on some of them is not known. The score is fair only if it was not."
    if share > NOTABLE_SHARE:
        return f"The model was trained on about {share:.0%} of them, so the score flatters it."
    return "Few or none of them were in the training table."


def decisions_of(target: Target, truth: np.ndarray, outputs: np.ndarray) -> Decisions | None:
    if not isinstance(target, Classes) or target.outputs != 2:
        return None
    return decisions_for(target.class_names[target.positive], truth == target.positive, outputs[:, target.positive])


def score_listing(target: Target, found: Score, also: Mapping[str, Metrics] = {}) -> list[list[str]]:
    """Headings, and then a line for each measure, most telling first. Each line ends with a hint on reading it."""
    others = {**found.rivals, "guessing": found.guessing, **also}
    lines = [["", "model", "95% range", *others, ""]]
    for key, (name, hint) in target.measures.items():
        ends = found.uncertainty.get(key)
        own, *rest = (spell_measure(key, each.get(key), ends) for each in (found.metrics, *others.values()))
        lines.append([name, own, spell_range(key, ends), *rest, hint])
    return lines


def on_score(target: Target, found: Score) -> list[str]:
    """What a reader of the table of scores should know."""
    ahead = [f"the {name}" for name, each in found.rivals.items() if loss_of(each) < loss_of(found.metrics)]
    loss = target.measures["log_loss" if target.class_names else "rmse"][0]
    close = f"By {loss}, the model does no better here than {listed(ahead)}." if ahead else ""
    return [sentence for sentence in (target.caution, close, found.on_ranges) if sentence]


def _score_here(scored: Scored) -> Score:
    """The linear model has to learn from these same rows, so it is cross-validated, and can claim no clear win."""
    model, rows = scored.model, scored.predicted
    ranges = usual_ranges(model, rows.table) if scored.origin == "other" else None
    found = with_uncertainty(score(model.target, rows, scored.outputs, ranges=ranges), rows, scored.outputs)
    known = np.flatnonzero(model.target.known(rows.truth))
    sample = replace(rows.subset(known[sample_rows(len(known), MOST_ROWS)]), times=None)
    splits = sample.splitter.cross_validation(FOLDS, 0)
    if (linear := linear_outputs(model, sample, splits)) is None:
        return found
    held = sample.subset(np.concatenate([split.held_out for split in splits]))
    return replace(found, rivals={LINEAR: model.target.measure(held.truth, linear)})
