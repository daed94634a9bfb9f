"""The example data of the lessons. CREDITS.md, beside this file, says whose it is."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

IRIS = Path(__file__).with_name("iris.csv")
PENGUINS = Path(__file__).with_name("penguins.csv")

DIGITS_CREDIT = "Digits: E. Alpaydin and C. Kaynak (1998), UCI Machine Learning Repository, as scikit-learn ships them."


def digits() -> tuple[np.ndarray, np.ndarray]:
    """1,797 handwritten digits, each a row of 8 x 8 pixels from 0 (paper) to 1 (ink), and which digit each is."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return pixels / 16, labels
