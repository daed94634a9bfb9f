"""Puts the report together and writes it."""

import functools
from dataclasses import dataclass
from pathlib import Path

import jinja2

import glassnet
from glassnet.files.atomic import PathLike, atomic_write, check_output
from glassnet.insight.findings.finding import Finding
from glassnet.insight.findings.of_models import scored_findings
from glassnet.insight.scored import Scored
from glassnet.model.fitted import Model
from glassnet.model.metrics import Metrics
from glassnet.notes import Voice, in_python
from glassnet.report import gallery, listings
from glassnet.report.sections import sections
from glassnet.report.verdict import judge, score_table


@dataclass(frozen=True)
class Report:
    """What a report says at its top. `scores` are by the headings of its table, and `basis` names their rows."""

    path: Path
    findings: list[Finding]
    scores: dict[str, Metrics]
    basis: str
    gradients_agree: bool

    def __repr__(self) -> str:
        return "\n".join(
            [f"Wrote {self.path}. {self.basis}", *([str(found) for found in self.findings] or ["No findings."])]
        )


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("glassnet.report")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def write_report(scored: Scored, path: PathLike, source: str | None = None, voice: Voice = in_python) -> Report:
    """`source` names the file that the rows came from, and `voice` spells the options in its advice."""
    check_output(path)
    model, below = scored.model, sections(scored)
    verdict, findings = judge(scored, source), scored_findings(scored)
    page = _templates().get_template("report.html").render(
        version=glassnet.__version__,
        target=model.target.name,
        source=source,
        about=listings.about(model),
        verdict=verdict,
        measures=score_table(model, verdict.scores),
        findings=[finding.describe(voice) for finding in findings],
        **below,
    )  # fmt: skip
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    return Report(Path(path), findings, verdict.scores, verdict.basis[0], below["check"].passed)


def summary_html(model: Model, title: str) -> str:
    """A fitted model, for a notebook."""
    scores = {"this model": model.score.metrics, "guessing": model.score.guessing} if model.score else {}
    return _templates().get_template("summary.html").render(
        title=title,
        about=listings.about(model),
        split=model.score and model.score.split,
        scores=scores,
        measures=score_table(model, scores),
        columns=listings.columns(model),
        losses=gallery.losses(model),
        settings=listings.settings(model),
    )  # fmt: skip
