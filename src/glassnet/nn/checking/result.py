"""The result of a gradient check."""

from dataclasses import dataclass, field

from glassnet.printing import html_table, text_table


@dataclass(frozen=True)
class Comparison:
    """How one array's gradient fared, shown by its worst probe. `place` is set when one layer was checked alone."""

    name: str
    probes: int
    worst: str
    claimed: float
    numerical: float
    agrees: bool
    place: int | None = None
    slip: str = ""  # The likely cause of a disagreement, as a sentence.

    @property
    def error(self) -> float:
        """The difference as a share of the larger value."""
        return abs(self.claimed - self.numerical) / (max(abs(self.claimed), abs(self.numerical)) or 1)


@dataclass(frozen=True)
class Check:
    """True if the gradients agree. `doubt` says why nothing could be shown, if so.

    `faults` are what stopped the check before it could compare: each has the place of its layer, and a sentence.
    """

    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)
    doubt: str = ""
    faults: list[tuple[int | None, str]] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.doubt and not self.faults and all(comparison.agrees for comparison in self.comparisons)

    @property
    def faulty(self) -> list[int]:
        """The places of the layers to blame."""
        places = [c.place for c in self.comparisons if not c.agrees] + [place for place, _ in self.faults]
        return sorted({place for place in places if place is not None})

    def __bool__(self) -> bool:
        return self.passed

    @property
    def headline(self) -> str:
        if self.faults:
            return f"Gradient check FAILED. {' '.join(fault for _, fault in self.faults)}"
        wrong = [comparison for comparison in self.comparisons if not comparison.agrees]
        if wrong:
            # Comparisons run from the single layers to the whole network, so the first names the cause.
            first = next((comparison for comparison in wrong if comparison.place is not None), wrong[0])
            values = f"claimed {first.claimed:.8g}, numerical {first.numerical:.8g}"
            return f"Gradient check FAILED: {first.name}, {first.worst}: {values}. {first.slip}".rstrip()
        if self.doubt:
            return f"Gradient check INCONCLUSIVE: {self.doubt}"
        return f"Gradient check passed: {sum(c.probes for c in self.comparisons):,} comparisons agree."

    def rows(self) -> list[list[str]]:
        """The table, headings first."""
        headings = ["gradient of", "probes", "worst at", "claimed", "numerical", "error", ""]
        return [headings] + [
            [c.name, f"{c.probes:,}", c.worst, f"{c.claimed: .8g}", f"{c.numerical: .8g}", f"{c.error:.0e}",
             "ok" if c.agrees else "WRONG"]
            for c in self.comparisons
        ]  # fmt: skip

    def __repr__(self) -> str:
        return text_table(self.headline, self.rows(), self.notes)

    def _repr_html_(self) -> str:
        return html_table(self.headline, self.rows(), self.notes)
