"""Optimisers and their Numba kernels: arrays in, arrays out."""
