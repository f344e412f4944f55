"""Training rows, in memory or in parts: checked, weighed, sampled and summed."""
