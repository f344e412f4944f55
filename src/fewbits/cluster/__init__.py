"""Passes over rows on Dask. This is the only package that imports it."""
