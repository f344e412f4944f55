"""Passes over rows on Dask. Imported only once a Dask collection or scheduler is in use."""
