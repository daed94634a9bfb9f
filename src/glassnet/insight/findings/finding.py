"""One thing that is wrong with a model, in plain sentences."""

from dataclasses import dataclass, field
from typing import Any, Literal

from glassnet.notes import Note, Voice, in_python

FindingKind = Literal[
    "leak", "drift", "no-signal", "overfitting", "undertrained", "dead-units", "vanishing-gradients", "ignored-class"
]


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
