"""The step-through: one row forward and back, worked out by hand."""
