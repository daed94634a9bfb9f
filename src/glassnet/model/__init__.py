"""The default recipe, the fitted model and its file."""
