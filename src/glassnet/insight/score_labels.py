"""How each measure is named and written, in the terminal and in the report."""

from glassnet.model.metrics import TOP_SHARE, rarer_class
from glassnet.model.target import Classes, Target

_MEASURES = {
    "accuracy": ("accuracy", "share of rows right"),
    "log_loss": ("log-loss", "lower is better"),
    "auc": ("AUC", "1 is a perfect ranking"),
    "average_precision": ("average precision", 'of "{positive}"'),
    "lift": ("lift", f'of "{{rarer}}" in the top {TOP_SHARE:.0%} of rows'),
    "r2": ("R squared", "1 is perfect"),
    "rmse": ("RMSE", "in the target's units"),
    "mae": ("mean error", "in the target's units"),
}


def name_measure(key: str, target: Target) -> tuple[str, str]:
    """A measure's name, and a hint on how to read it."""
    name, hint = _MEASURES[key]
    if isinstance(target, Classes):
        hint = hint.format(positive=target.labels[target.positive], rarer=target.labels[rarer_class(target)])
    return name, hint


def spell_measure(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    if key in ("rmse", "mae"):
        return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"
    return format(value, {"accuracy": ".1%", "lift": ".1f"}.get(key, "z.3f" if abs(value) < 1e6 else ".3g"))
