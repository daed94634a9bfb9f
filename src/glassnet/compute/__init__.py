"""Turns NumPy formulas into vector machine code. Knows nothing about networks."""
