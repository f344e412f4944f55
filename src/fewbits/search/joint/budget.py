"""How many levels each sensor may have, and how many bits all of them together."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Bytes, Ints

MAX_SENSOR_BITS = 8

# A design: for each sensor in use, the map from its candidate intervals to its levels.
Maps: TypeAlias = dict[int, Bytes]


def levels_of(level_of: Bytes) -> int:
    return int(level_of.max()) + 1


def cuts_of(level_of: Bytes) -> Ints:
    """The intervals that lie just above a cut. The last interval, missing, has no order."""
    return np.flatnonzero(level_of[1:-1] != level_of[:-2]) + 1


def renumbered(level_of: Bytes) -> Bytes:
    """The same map, with its levels numbered in order of appearance."""
    _, firsts, which = np.unique(level_of, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort().astype(np.uint8)[which])


def bits_of(level_of: Bytes) -> int:
    return int(level_of.max()).bit_length()


def bits_spent(maps: Maps) -> int:
    return sum(map(bits_of, maps.values()))


@dataclass(frozen=True)
class Budget:
    levels: tuple[int, ...]
    total: int
    grows: bool = False  # whether held-out rows are to choose a total, up to this one

    @property
    def is_shared(self) -> bool:
        """Whether the sensors compete for bits."""
        return self.total < sum((levels - 1).bit_length() for levels in self.levels)

    def levels_for(self, column: int, bits: int) -> int:
        return min(self.levels[column], 1 << bits)

    def capped(self, total: int) -> "Budget":
        return replace(self, total=min(self.total, total))
