"""How much the playground takes on. Larger jobs belong to `glassnet train`."""

MOST_UPLOAD_BYTES = 100 * 2**20
MOST_ROWS = 1_000_000
MOST_INPUTS = 2_000
MOST_CELLS = 100_000_000  # Rows times inputs.
MOST_CLASSES = 50
MOST_DRAWN_POINTS = 3_000
MOST_LAYERS = 8
MOST_UNITS = 128
MOST_BATCH = 1024
MOST_EPOCHS = 500_000
MOST_TABS = 16

SHOWN_UNITS = 32  # Of each layer. More would be too small to see.
