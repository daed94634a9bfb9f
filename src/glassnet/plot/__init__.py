"""Pictures of a network or a fitted estimator. Each takes `ax=`, returns it, and never calls `show`.

A Network has no names of its own, so wherever one is drawn you may pass `names=` for its inputs and `classes=`.
"""

from glassnet.plot.columns import effect, explanation, importance
from glassnet.plot.curves import activations, dead_units, gradients
from glassnet.plot.diagram import flow, network
from glassnet.plot.images import mistakes, weights
from glassnet.plot.in_time import over_time
from glassnet.plot.inside import histograms, separation, slope
from glassnet.plot.quality import calibration, confusion, errors, precision_recall, predictions, recall, roc
from glassnet.plot.runs import accuracy, losses
from glassnet.plot.surfaces import surface

__all__ = [
    "accuracy",
    "activations",
    "calibration",
    "confusion",
    "dead_units",
    "effect",
    "errors",
    "explanation",
    "flow",
    "gradients",
    "histograms",
    "importance",
    "losses",
    "mistakes",
    "network",
    "over_time",
    "precision_recall",
    "predictions",
    "recall",
    "roc",
    "separation",
    "slope",
    "surface",
    "weights",
]
