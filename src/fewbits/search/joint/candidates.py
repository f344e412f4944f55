"""Rank a column once into candidate intervals, so that the search never sees a reading.

Categories are put in order of their class rates and then treated as intervals too. Since a level
may be a union of intervals, any grouping of them can still be reached.
"""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.search.intervals import intervals_of

_FEW_CATEGORIES = 32
_RARE_COUNT = 4


@dataclass(frozen=True)
class NumericCandidates:
    """The least and greatest reading seen in each interval. Rank `len(lows)` is missing."""

    lows: Floats
    highs: Floats

    @property
    def size(self) -> int:
        return len(self.lows) + 1

    def rank(self, readings: Array) -> Ints:
        with np.errstate(invalid="ignore"):
            middles = self.highs[:-1] / 2 + self.lows[1:] / 2
        edges = np.where(middles > self.highs[:-1], middles, self.lows[1:])
        return intervals_of(readings, edges, len(self.lows))


@dataclass(frozen=True)
class CategoryCandidates:
    """The rank of each category, then of missing. Rare categories share the rank `pooled`."""

    ranks: Ints
    pooled: int | None
    freedom: float  # how many class rates were read off these rows to set the order

    @property
    def size(self) -> int:
        return int(self.ranks[-1]) + 1


def numeric_candidates(readings: Array, weights: Floats | None, most: int) -> NumericCandidates:
    """Every distinct reading if there are at most `most`, else about that many quantiles."""
    if weights is None:
        ordered = np.sort(readings).astype(np.float64, copy=False)
    else:
        order = np.argsort(readings)
        ordered, weights = readings[order].astype(np.float64, copy=False), weights[order]
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered):
        return NumericCandidates(np.zeros(1), np.zeros(1))
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    values = ordered[starts]
    if weights is None:
        masses = np.diff(starts, append=len(ordered)).astype(np.float64)
    else:
        masses = np.add.reduceat(weights[: len(ordered)], starts)
    firsts = np.flatnonzero(_group_starts(masses, most))
    return NumericCandidates(values[firsts], values[np.append(firsts[1:], len(values)) - 1])


def category_candidates(masses: Floats, most: int, smoothing: float) -> CategoryCandidates:
    """Order categories by `masses[category, class]`, counted in rows."""
    totals = masses.sum(axis=1)
    rare = totals < (_RARE_COUNT if np.count_nonzero(totals) > _FEW_CATEGORIES else 1e-300)
    pool = masses[rare].sum(axis=0)
    kept = np.vstack([masses[~rare], pool]) if pool.any() else masses[~rare]
    if not len(kept):
        return CategoryCandidates(np.append(np.zeros(len(masses)), 1).astype(np.uint16), None, 0)
    order = np.lexsort((kept.sum(axis=1), _leaning(kept, smoothing)))
    rank_of = np.empty(len(kept), np.uint16)
    rank_of[order] = np.cumsum(_group_starts(kept.sum(axis=1)[order], most)) - 1
    ranks = np.full(len(masses) + 1, rank_of[-1])
    ranks[:-1][~rare] = rank_of[: np.count_nonzero(~rare)]
    ranks[-1] = rank_of.max() + 1
    return CategoryCandidates(ranks, int(rank_of[-1]) if pool.any() else None, len(kept) - 1)


def centres_of(masses: Floats) -> Floats:
    """Place intervals in [0, 1), half by weight and half by count.

    By weight alone, a column that is mostly zero would leave its other values too little room.
    """
    widths = masses / max(masses.sum(), 1e-300) + 1 / len(masses)
    return np.asarray((np.cumsum(widths) - widths / 2) / widths.sum())


def _group_starts(masses: Floats, most: int) -> Array:
    if len(masses) <= most:
        return np.ones(len(masses), dtype=bool)
    return np.diff((centres_of(masses) * most).astype(np.int64), prepend=-1) > 0


def _leaning(masses: Floats, smoothing: float) -> Floats:
    """Each category's class rates, projected on the direction in which they vary most."""
    totals = masses.sum(axis=1, keepdims=True)
    excess = (masses - totals * masses.sum(axis=0) / totals.sum()) / (totals + smoothing)
    if masses.shape[1] == 2:
        return np.asarray(excess[:, 1])
    direction = np.linalg.eigh((excess * totals).T @ excess)[1][:, -1]
    return np.asarray(excess @ direction * np.sign(direction[np.abs(direction).argmax()]))
