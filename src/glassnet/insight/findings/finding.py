"""One thing that is wrong with a model, in plain sentences."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from glassnet.notes import Note, Voice, in_python

FindingKind = Literal[
    "leak", "drift", "shift", "diverging", "dead-units", "overfitting", "vanishing-gradients", "undertrained",
    "no-signal", "ignored-class", "outdone",
]  # fmt: skip
"""Causes come before what they can cause."""

_SYMPTOMS: dict[FindingKind, set[FindingKind]] = {
    "drift": {"shift"},
    "shift": {"no-signal"},
    "diverging": {"overfitting", "vanishing-gradients", "undertrained", "no-signal", "ignored-class"},
    "dead-units": {"vanishing-gradients", "undertrained"},
    "overfitting": {"vanishing-gradients", "undertrained", "no-signal"},
    "vanishing-gradients": {"undertrained", "no-signal", "ignored-class"},
    "undertrained": {"ignored-class"},
}


@dataclass(frozen=True)
class Finding:
    """What is wrong, how that is known, and what to try next. The sentences hold users' names as plain text."""

    kind: FindingKind
    summary: str
    evidence: str
    remedy: Note
    columns: list[str] = field(default_factory=list)
    """The columns at fault, if any are."""

    @property
    def advice(self) -> str:
        return str(self.remedy)

    def describe(self, voice: Voice = in_python) -> dict[str, Any]:
        sentences = {"summary": self.summary, "evidence": self.evidence, "advice": self.remedy.worded(voice)}
        return {"kind": self.kind, **sentences, "columns": self.columns}

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary} {self.evidence} {self.advice}"


def causes_first(candidates: Iterable[object]) -> list[Finding]:
    """The findings among these, in order, without any that an earlier one explains."""
    found = [each for each in candidates if isinstance(each, Finding)]
    kept: list[Finding] = []
    for finding in sorted(found, key=lambda each: get_args(FindingKind).index(each.kind)):
        if not any(finding.kind in _SYMPTOMS.get(cause.kind, ()) for cause in kept):
            kept.append(finding)
    return kept
