"""Thin a column's values to the candidate intervals among which a search may cut."""

from typing import NamedTuple

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.search.intervals import intervals_of


class Gaps(NamedTuple):
    """The readings on both sides of each candidate cut."""

    below: Floats
    above: Floats

    def middles(self) -> Floats:
        with np.errstate(invalid="ignore"):
            middles = self.below / 2 + self.above / 2
        return np.where(middles > self.below, middles, self.above)

    def rank(self, readings: Array) -> Ints:
        """Each reading's interval, with one more for missing."""
        return intervals_of(readings, self.middles(), len(self.below) + 1)


def candidate_edges(sums: Floats, count: int) -> Ints:
    """About `count` intervals among the positions of running sums of class weights.

    They are spaced by rows, with every class counting equally, and also by distinct values, since
    those of a mostly constant column matter.
    """
    if len(sums) <= count + 1:
        return np.arange(len(sums))
    reached = np.zeros(len(sums))
    for running, total in zip(sums.T, sums[-1], strict=True):
        reached += running * (1 / max(total, 1e-300))
    # Off the simple fractions, so that rounding error never decides between two positions.
    steps = count * 3 // 4
    by_rows = reached.searchsorted((np.arange(1, steps) - 1e-6) * reached[-1] / steps)
    is_heavy = reached[by_rows] - reached[by_rows - 1] > reached[-1] / steps / 2
    by_value = np.arange(count // 4 + 1) * (len(sums) - 1) // (count // 4)
    is_edge = np.zeros(len(sums), np.bool_)
    is_edge[by_rows] = is_edge[by_rows - is_heavy] = is_edge[by_value] = True
    return np.flatnonzero(is_edge)


def leaning(masses: Floats, smoothing: float) -> Floats:
    """Each category's class rates, projected on the direction in which they vary most."""
    totals = masses.sum(axis=1, keepdims=True)
    excess = (masses - totals * masses.sum(axis=0) / totals.sum()) / (totals + smoothing)
    if masses.shape[1] == 2:
        return np.asarray(excess[:, 1])
    direction = np.linalg.eigh((excess * totals).T @ excess)[1][:, -1]
    return np.asarray(excess @ direction * np.sign(direction[np.abs(direction).argmax()]))
