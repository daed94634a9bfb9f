"""For two classes: what comes of flagging the rows above a threshold, or the top share of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glassnet.model.metrics import ranked_counts

TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_MOST_THRESHOLDS = 6


class Decision(NamedTuple):
    """Rows are flagged from a probability of `threshold` up. Positive rows are `caught` or else `missed`."""

    threshold: float
    flagged: int
    caught: int
    missed: int
    rows: int

    @classmethod
    def at(cls, threshold: float, positive: np.ndarray, chances: np.ndarray) -> "Decision":
        flagged = chances >= threshold
        caught = int(np.sum(flagged & positive))
        return cls(threshold, int(flagged.sum()), caught, int(positive.sum()) - caught, len(chances))

    def describe(self) -> dict[str, Any]:
        positives, wrong = self.caught + self.missed, self.flagged - self.caught + self.missed
        return self._asdict() | {
            "precision": self.caught / self.flagged if self.flagged else None,
            "recall": self.caught / positives if positives else None,
            "f1": 2 * self.caught / (self.flagged + positives) if positives else None,
            "accuracy": 1 - wrong / self.rows,
        }

    def cells(self) -> list[str]:
        shares = (self.describe()[key] for key in ("precision", "recall"))
        counts = (f"{count:,}" for count in (self.flagged, self.caught, self.missed))
        return [*counts, *("-" if share is None else f"{share:.0%}" for share in shares)]


HEADINGS = ["flag", "flagged", "caught", "missed", "precision", "recall"]


@dataclass(frozen=True)
class Decisions:
    label: str
    suggested: float
    by_threshold: list[Decision]
    by_share: dict[float, Decision]

    @property
    def headline(self) -> str:
        first = self.by_threshold[0]
        return (
            f'Of these {first.rows:,} rows, {first.caught + first.missed:,} are "{self.label}". A threshold of '
            f"{self.suggested:g} balances precision (flags that are right) and recall (such rows that are caught)."
        )

    def listing(self) -> list[list[str]]:
        rows = [
            [f"from {each.threshold:g}" + (" (suggested)" if each.threshold == self.suggested else ""), *each.cells()]
            for each in self.by_threshold
        ]
        return [HEADINGS, *rows, *([f"top {share:.0%}", *each.cells()] for share, each in self.by_share.items())]

    def describe(self) -> dict[str, Any]:
        return {
            "positive": self.label,
            "suggested_threshold": self.suggested,
            "thresholds": [each.describe() for each in self.by_threshold],
            "top_shares": [{"share": share} | each.describe() for share, each in self.by_share.items()],
        }


def decisions_for(label: str, positive: np.ndarray, chances: np.ndarray) -> Decisions | None:
    """None unless the rows hold both classes."""
    if positive.all() or not positive.any():
        return None
    # With true probabilities, the threshold with the best F1 is half that F1. That is far steadier than the peak.
    hits, alarms = ranked_counts(positive, chances)
    f1 = 2 * hits / (hits + alarms + hits[-1])
    suggested = float(f"{f1.max() / 2:.2g}")
    if (Decision.at(suggested, positive, chances).describe()["f1"]) < 0.9 * f1.max():  # Class weights bend them.
        peak = np.unique(chances)[::-1][f1.argmax() - 1]
        step = 10.0 ** (np.floor(np.log10(max(peak, 1e-30))) - 1)
        suggested = float(f"{np.floor(peak / step) * step:.2g}")
    useful = [each for each in _THRESHOLDS if each < chances.max() and each >= positive.mean() / 4]
    thresholds = sorted({*useful[:_MOST_THRESHOLDS], 0.5, suggested}, reverse=True)
    falling = np.sort(chances)[::-1]
    by_share = {
        share: Decision.at(float(falling[count - 1]), positive, chances)
        for share in TOP_SHARES
        if (count := round(share * len(chances))) >= 5
    }
    return Decisions(label, suggested, [Decision.at(each, positive, chances) for each in thresholds], by_share)
