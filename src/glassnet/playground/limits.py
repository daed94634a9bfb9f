"""How much the playground takes on. Larger jobs belong to `glassnet train`."""

from typing import Any

from glassnet.errors import InputError
from glassnet.nn.component import require_number

MOST_UPLOAD_BYTES = 100 * 2**20
MOST_NOTEBOOK_UPLOAD_BYTES = 9 * 2**20  # Jupyter drops the connection at a message of 10 MB.
MOST_ROWS = 1_000_000
MOST_INPUTS = 2_000
MOST_CELLS = 100_000_000  # Rows times inputs.
MOST_CLASSES = 50
MOST_DRAWN_POINTS = 3_000
MOST_POINTS = 20_000
MOST_NOISE = 1
MOST_RATE = 100
MOST_DROPOUT = 0.7
MOST_DECAY = 1
MOST_LAYERS = 8
MOST_UNITS = 128
MOST_BATCH = 1024
MOST_EPOCHS = 500_000
MOST_TABS = 16
MOST_PINS = 6
MOST_UNDOS = 50

SHOWN_UNITS = 32  # Of each layer. More would be too small to see.


def require_within(name: str, value: Any, most: float) -> None:
    require_number(name, value)
    if value > most:
        raise InputError(f"{name} goes up to {most:g} in the playground, not {value:g}.")
