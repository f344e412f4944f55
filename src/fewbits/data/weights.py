"""What decides how many rows a weight stands for, as sums that add up over parts."""

import math
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats

_MOST_COUNTED = 1e9


class WeightSums(NamedTuple):
    """`total` and `squares` are of the weights over `largest`, so that neither can overflow."""

    rows: int
    least: float
    largest: float
    total: float
    squares: float
    are_whole: bool

    @classmethod
    def of(cls, weights: Floats | None, rows: int) -> "WeightSums":
        if not rows:
            return cls(0, math.inf, 0.0, 0.0, 0.0, True)
        if weights is None:
            return cls(rows, 1.0, 1.0, rows, rows, True)
        scaled = weights / (largest := weights.max())
        are_whole = bool((weights == np.rint(weights)).all())
        return cls(rows, weights.min(), largest, scaled.sum(), np.square(scaled).sum(), are_whole)

    @classmethod
    def added(cls, parts: list["WeightSums"]) -> "WeightSums":
        largest = max(part.largest for part in parts)
        held = [part for part in parts if part.rows]
        return cls(
            sum(part.rows for part in held),
            min(part.least for part in parts),
            largest,
            sum(part.total * (part.largest / largest) for part in held),
            sum(part.squares * (part.largest / largest) ** 2 for part in held),
            all(part.are_whole for part in held),
        )

    @property
    def are_ones(self) -> bool:
        return self.least == self.largest == 1

    def as_rows(self, weights: Floats | None, rows: int) -> Floats | None:
        """The weights of some `rows`, in units of one row. None stands for ones, in and out.

        Whole numbers count repeated rows. Other weights have no natural unit, so they are scaled
        to Kish's effective sample size, and equal weights are as none.
        """
        if self.least == self.largest:
            return None
        if self.are_whole and self.largest <= _MOST_COUNTED / self.rows:
            return weights
        weights = np.ones(rows) if weights is None else weights
        return np.asarray(weights / self.largest * (self.total / self.squares))
