"""The textbook lessons that `glassnet demo` runs, each a short example of the public API."""
