"""One file for each kind of target. `target_kind.py` says what a kind owns."""
