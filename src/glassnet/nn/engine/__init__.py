"""How a network runs: its formulas are recorded, compiled once, laid out as a plan, and looped over."""
