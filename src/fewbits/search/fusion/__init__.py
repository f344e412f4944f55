"""Fusion rules and the losses that they are fitted under, for any design."""
