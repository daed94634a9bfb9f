"""The report: one HTML file that opens offline, and a fitted model's summary in a notebook."""
