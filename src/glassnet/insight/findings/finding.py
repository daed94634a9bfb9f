"""One thing that is wrong with a model, in plain sentences."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FindingKind = Literal[
    "leak", "drift", "no-signal", "overfitting", "undertrained", "dead-units", "vanishing-gradients", "ignored-class"
]


@dataclass(frozen=True)
class Finding:
    """What is wrong, how that is known, and what to try next. The sentences hold users' names as plain text."""

    kind: FindingKind
    summary: str
    evidence: str
    advice: str
    columns: list[str] = field(default_factory=list)
    """The columns at fault, if any are."""

    def describe(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary} {self.evidence} {self.advice}"


def listed(items: Sequence[str], most: int = 4) -> str:
    """Phrases joined as in a sentence, with a count of those that are left off."""
    shown = [*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def figure(value: float) -> str:
    """A number as people write it: about four digits, and no exponent unless it is huge or tiny."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"
