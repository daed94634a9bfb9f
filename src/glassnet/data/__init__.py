"""Reading and writing files, typing columns, and encoding them as numbers."""
