"""Passes over rows on Dask. Nothing else imports it until handed a Dask collection."""
