"""Searching for better settings than the default recipe's, on the local cores or on a Dask cluster."""
