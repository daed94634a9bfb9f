"""Writes machine code. It is imported only when the cache has none for this processor."""
