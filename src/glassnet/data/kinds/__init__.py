"""One file for each kind of column. `column.py` says what a kind owns."""
