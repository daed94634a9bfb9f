"""Bytes to tables and back: CSV, xlsx and Parquet."""
