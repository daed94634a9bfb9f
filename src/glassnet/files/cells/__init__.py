"""Text to values: numbers, dates and units."""
