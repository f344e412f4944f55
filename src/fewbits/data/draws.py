"""Hold rows out, in a way that depends on what they hold and never on how they were listed."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewbits.arrays import Array, Ints, summed
from fewbits.data.training import Training
from fewbits.data.weights import kish_unit
from fewbits.model import Categories
from fewbits.randomness import row_hashes

_MOST_DRAWS = 5e8  # that NumPy deals among


@dataclass(frozen=True)
class Draws:
    """Rows, and how many independent draws each one is. Parts of them are given as such counts."""

    rows: Training
    counts: Ints
    are_counts: bool

    @classmethod
    def of(cls, rows: Training, are_counts: bool, seed: int) -> "Draws":
        """Unless weights `are_counts`, a row is one draw, and so are all its unweighted copies."""
        contents = (_bits(rows.readings(name)) for name in rows.frame.names)
        keys = row_hashes(contents, len(rows.labels), seed) << np.uint64(8) | rows.labels
        if rows.weights is not None and not are_counts:
            return cls(
                rows.subset(np.lexsort((rows.weights, keys))), np.ones(len(keys), int), False
            )
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        weights = summed(which, rows.weights)
        counts = np.rint(weights * are_counts * min(_MOST_DRAWS / weights.sum(), 1)).clip(min=1)
        return cls(replace(rows.subset(first), weights=weights), counts.astype(int), are_counts)

    @property
    def by_class(self) -> Ints:
        return summed(self.rows.labels, self.counts).astype(int)

    def pick(self, among: Ints, wanted: Sequence[int] | Ints, rng: np.random.Generator) -> Ints:
        """So many draws of each class, at random."""
        picked = np.zeros_like(among)
        for label, count in enumerate(wanted):
            own = np.flatnonzero(self.rows.labels == label)
            picked[own] = rng.multivariate_hypergeometric(among[own], count)
        return picked

    def part(self, counts: Ints) -> Training:
        assert self.rows.weights is not None
        kept = np.flatnonzero(counts)
        weights = self.rows.weights[kept] / self.counts[kept] * counts[kept]
        return replace(self.rows.subset(kept), weights=None if (weights == 1).all() else weights)

    def worth(self, counts: Ints) -> float:
        """How many equal, independent rows a part is worth."""
        if self.are_counts or (weights := self.part(counts).weights) is None:
            return float(counts.sum())
        return round(float(weights.sum() / kish_unit(weights)), 6)


def _bits(column: Array | Categories) -> Array:
    if isinstance(column, Categories):
        sums = [zlib.crc32(ascii(value).encode()) for value in column.values]
        return np.array([*sums, 0], np.uint64).take(column.indices)
    bits = np.where(np.isnan(column), np.nan, column.astype(np.float64) + 0.0).view(np.uint64)
    return bits ^ bits >> np.uint64(32)  # whole numbers differ only in their high bits
