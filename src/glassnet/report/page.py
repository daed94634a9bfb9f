"""Puts the report together and writes it."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

import glassnet
from glassnet.files.atomic import PathLike, atomic_write, check_output
from glassnet.insight.findings.finding import Finding
from glassnet.insight.rivals import LINEAR, loss_of
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import Verdict, on_score, score_listing
from glassnet.model.fitted import Model
from glassnet.model.metrics import Metrics
from glassnet.notes import Voice, in_python
from glassnet.printing import text_table
from glassnet.report import gallery, listings
from glassnet.report.sections import sections


@dataclass(frozen=True)
class Report:
    """What a report says at its top."""

    path: Path
    verdict: Verdict
    gradients_agree: bool

    @property
    def findings(self) -> list[Finding]:
        return self.verdict.checkup.findings

    @property
    def scores(self) -> dict[str, Metrics]:
        """Of "this model", and of what it is compared with."""
        return self.verdict.scores

    @property
    def basis(self) -> str:
        """Which rows the score comes from."""
        return self.verdict.basis

    def __repr__(self) -> str:
        verdict = self.verdict
        below = [*on_score(verdict.target, verdict.score), *map(str, self.findings), *verdict.on_checks]
        listing = score_listing(verdict.target, verdict.score, verdict.also)
        return text_table(f"Wrote {self.path}. {self.basis}", listing, [*below, *map(str, verdict.notes)])

    def _repr_html_(self) -> str:
        return _render("notebook.html", path=self.path, check=None, **_verdict_parts(self.verdict, in_python))


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("glassnet.report")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _render(template: str, **parts: Any) -> str:
    return _templates().get_template(template).render(**parts)


def _verdict_parts(verdict: Verdict, voice: Voice) -> dict[str, Any]:
    rivals = verdict.score.rivals
    return {
        "verdict": verdict,
        "measures": score_listing(verdict.target, verdict.score, verdict.also),
        "best_rival": min(rivals, key=lambda name: loss_of(rivals[name]), default=LINEAR),
        "on_score": on_score(verdict.target, verdict.score),
        "findings": [finding.describe(voice) for finding in verdict.checkup.findings],
        "notes": [note.worded(voice) for note in verdict.notes],
    }


def write_report(
    scored: Scored, verdict: Verdict, path: PathLike, source: str | None = None, voice: Voice = in_python
) -> Report:
    """`source` names the file that the rows came from, and `voice` spells the options in its advice."""
    check_output(path)
    model, parts = scored.model, sections(scored) | _verdict_parts(verdict, voice)
    about = {"version": glassnet.__version__, "target": model.target.name, "about": listings.about(model)}
    page = _render("report.html", source=source, **about, **parts)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    return Report(Path(path), verdict, parts["check"].passed)


def summary_html(model: Model, title: str) -> str:
    """A fitted model, for a notebook."""
    return _render(
        "summary.html",
        title=title,
        about=listings.about(model),
        split=model.score and model.score.split,
        measures=model.score and score_listing(model.target, model.score),
        on_score=model.score and on_score(model.target, model.score),
        columns=listings.columns(model),
        losses=gallery.losses(model),
        settings=listings.settings(model),
    )
