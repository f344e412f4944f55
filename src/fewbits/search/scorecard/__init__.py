"""A scorecard's search: exact rebinning of each column, under one additive model."""
