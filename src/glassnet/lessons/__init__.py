"""The two textbook lessons that glassnet grows from, each a short example of the public API."""
