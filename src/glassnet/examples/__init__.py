"""The example tables that ship with glassnet. CREDITS.md, beside them, says whose they are."""

from pathlib import Path

IRIS = Path(__file__).with_name("iris.csv")
PENGUINS = Path(__file__).with_name("penguins.csv")
