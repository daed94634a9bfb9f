"""What the report shows below its verdict."""

from typing import Any

from glassnet.insight.fair_importance import fair_importance
from glassnet.insight.gradient_check import CHECKED_ROWS, check_networks
from glassnet.insight.scored import Scored
from glassnet.insight.tabular import labelled_subject, scored_subject
from glassnet.report import gallery, listings


def sections(scored: Scored) -> dict[str, Any]:
    """By the names that the page's template uses."""
    model, subject = scored.model, scored_subject(scored)
    ranked = fair_importance(scored)
    whole = subject if len(scored.rows) == len(scored.labelled) else labelled_subject(model, scored.labelled)[0]
    return {
        "trained_on": scored.origin != "other",
        "on_training_rows": scored.origin == "training",
        "columns": listings.columns(model),
        "predictions": [*gallery.over_time(scored), *gallery.predictions(subject)],
        "effects": gallery.columns(whole, ranked, {model.time_name, model.group_name}),
        "inside": gallery.inside(model, subject),
        "layers": listings.layers(subject),
        "settings": listings.settings(model),
        "worst": listings.worst_rows(scored, list(ranked.columns)[:3]),
        "check": next(check_networks(subject)),
        "checked_rows": min(CHECKED_ROWS, len(subject.matrix)),
        "networks": len(model.networks),
    }
