"""Whole fits, from rows to a model: what lies between the data and the searches."""
