"""Random numbers for choosing rows."""

import zlib
from collections.abc import Iterable

import numpy as np

from fewbits.arrays import Array


def stream(purpose: str, *seeds: int | tuple[int, ...]) -> np.random.Generator:
    """A seeded generator that shares its numbers with no other purpose, and with no user.

    People simulate data with `default_rng(0)` and fit it with `random_state=0`. Rows drawn with
    the numbers that made their labels would be a sample of one class.
    """
    key = [zlib.crc32(purpose.encode())]
    return np.random.default_rng(np.random.SeedSequence(np.hstack(seeds).tolist(), spawn_key=key))


def row_hashes(columns: Iterable[Array], rows: int, seed: int) -> Array:
    """A random 64-bit number for each row of unsigned integers, the same wherever it is listed."""
    hashes = np.full(rows, seed + 1, np.uint64)
    for column in columns:
        hashes ^= column
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
