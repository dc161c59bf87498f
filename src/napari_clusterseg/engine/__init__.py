"""Fit and segment: tiles, threads, dask and the result."""
