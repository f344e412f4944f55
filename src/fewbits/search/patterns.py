"""All that a fusion rule can learn from: the weight of each class behind each pattern of codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, summed
from fewbits.search.joint.budget import levels_of
from fewbits.search.joint.sample import Maps, Sample, row_hashes


@dataclass(frozen=True)
class Patterns:
    codes: Bytes  # (patterns, sensors)
    levels: tuple[int, ...]
    masses: Floats  # (classes, patterns)

    @cached_property
    def starts(self) -> Ints:
        """Where each sensor's levels begin in one list of all levels, then that list's length."""
        return np.cumsum([0, *self.levels])

    @cached_property
    def prior(self) -> Floats:
        totals = self.masses.sum(axis=1) + 1e-9
        return np.asarray(totals / totals.sum())

    def weighted(self, masses: Floats) -> "Patterns":
        """The patterns that have weight under other masses."""
        kept = np.flatnonzero(masses.any(axis=0))
        return Patterns(self.codes[kept], self.levels, masses.take(kept, axis=1))


def patterns_of(sample: Sample, maps: Maps) -> Patterns:
    levels, codes = tuple(map(levels_of, maps.values())), codes_of(sample, maps)
    keys = row_hashes(list(codes.T), sample.rows, 0)
    distinct, cells = np.unique(keys, return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[cells] = np.arange(sample.rows)
    places = sample.labels.astype(np.intp) * len(distinct) + cells
    masses = summed(places, sample.weights, sample.classes * len(distinct))
    return Patterns(codes.take(example, axis=0), levels, masses.reshape(sample.classes, -1))


def codes_of(sample: Sample, maps: Maps, rows: Ints | slice = slice(None)) -> Bytes:
    """Shape (rows, sensors)."""
    codes = np.empty((len(sample.labels[rows]), len(maps)), np.uint8)
    for i, (column, level_of) in enumerate(maps.items()):
        codes[:, i] = level_of.take(sample.ranks[column, rows])
    return codes
