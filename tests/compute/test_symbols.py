import numpy as np
import pytest

from glassnet.compute import symbols
from glassnet.compute.compiler.downward import suits_downward_loops


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x.sum(axis=0).sum(axis=0),
        lambda x: suits_downward_loops({"y": (x - x.mean(axis=0)) / x.sum(axis=1, keepdims=True)}),
        lambda x: x.max(axis=0),
        lambda x: x.mean(axis=0, keepdims=True),
        lambda x: x.sum(axis=1),
        lambda x: x.sum(axis=-2, keepdims=True),
        lambda x: x[0],
        lambda x: x[:, 1],
        lambda x: np.stack([x, x], axis=1),
        lambda x: np.stack([x, x], 1),
    ],
)
def test_what_cannot_be_recorded_is_an_error(formula):
    with pytest.raises(TypeError):
        formula(symbols.batch("x"))


def test_clip_records_the_value_that_is_clipped():
    low = np.clip(symbols.batch("x"), symbols.batch("low"), 1).arguments[0]
    assert [each.arguments for each in low.arguments] == [("x",), ("low",)]
