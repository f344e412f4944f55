"""Random numbers for choosing rows."""

import zlib

import numpy as np


def stream(purpose: str, *seeds: int | tuple[int, ...]) -> np.random.Generator:
    """A seeded generator that shares its numbers with no other purpose, and with no user.

    People simulate data with `default_rng(0)` and fit it with `random_state=0`. Rows drawn with
    the numbers that made their labels would be a sample of one class.
    """
    key = [zlib.crc32(purpose.encode())]
    return np.random.default_rng(np.random.SeedSequence(np.hstack(seeds).tolist(), spawn_key=key))
