"""The distribution of the summed log-likelihood ratios of independent sensors.

That sum is all that the best fusion needs, so a network is evaluated by convolution and its
patterns of codes are never listed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.arrays import Floats
from fewbits.detection.ladder import TIE, Tails

SEARCH_ATOMS = 1024
_FINE_RANGE = 4.0  # pooling is finest for ratios within about this of zero


def log_ratio(masses: Floats) -> Floats:
    """Each cell's log-likelihood ratio, or zero if it is empty."""
    llr = np.log(masses[1]) - np.log(masses[0])
    return np.where(np.isnan(llr), 0.0, llr)


@dataclass(frozen=True, eq=False)
class RatioLaw:
    """Atoms with rising `llr`. Unless `exact`, atoms with nearly equal ratios were pooled."""

    llr: Floats
    masses: Floats
    exact: bool = True

    @classmethod
    def merging(cls, llr: Floats, masses: Floats, tie: float = TIE) -> "RatioLaw":
        """Sort atoms, drop the empty ones and merge those with equal ratios."""
        filled = np.flatnonzero(masses[0] + masses[1] > 0)
        order = filled[np.argsort(llr[filled], kind="stable")]
        llr = llr[order]
        starts = np.flatnonzero(np.concatenate([[True], llr[1:] - llr[:-1] > tie]))
        return cls(llr[starts], np.add.reduceat(masses.take(order, axis=1), starts, axis=1))

    @classmethod
    def pooling(cls, llr: Floats, masses: Floats, atoms: int) -> "RatioLaw":
        """Pool into about so many atoms. The information lost is of second order in their width."""
        place = np.arcsinh(llr / _FINE_RANGE)
        reach = np.max(np.abs(place), where=np.isfinite(place), initial=TIE)
        # An odd number of bins keeps a mirror image a mirror image; certainty has the outer two.
        half = atoms // 2
        bins = np.fmax(np.fmin(place * (half / reach), half + 1), -half - 1) + (half + 1.5)
        index = bins.astype(np.intp)
        pooled = np.array([np.bincount(index, row) for row in masses])
        pooled = pooled.compress(pooled[0] + pooled[1] > 0, axis=1)
        return cls(np.maximum.accumulate(log_ratio(pooled)), pooled, exact=False)

    @cached_property
    def tails(self) -> Tails:
        return Tails.of(self.masses)

    def crossed(self, llr: Floats, masses: Floats) -> tuple[Floats, Floats]:
        """The ratio and masses of every pair of another sensor's cell and one of these atoms."""
        alternatives = masses.shape[1:-1]
        own = self.masses.reshape(2, *[1] * (masses.ndim - 1), -1)
        return (
            (llr[..., None] + self.llr).reshape(*alternatives, -1),
            (masses[..., None] * own).reshape(2, *alternatives, -1),
        )

    def adding(self, masses: Floats, copies: int = 1, atoms: int = SEARCH_ATOMS) -> "RatioLaw":
        """The evidence with more sensors, each of whose codes have these masses."""
        total, llr = self, log_ratio(masses)
        for _ in range(copies):
            cells = total.crossed(llr, masses)
            if total.exact:
                total = RatioLaw.merging(*cells)
                cells = total.llr, total.masses
            if not total.exact or len(total.llr) > atoms:
                total = RatioLaw.pooling(*cells, atoms)
        return total

    def coarse(self, atoms: int) -> "RatioLaw":
        """This evidence in no more than about so many atoms."""
        return self if len(self.llr) <= atoms else RatioLaw.pooling(self.llr, self.masses, atoms)


NOTHING = RatioLaw(np.zeros(1), np.ones((2, 1)))


def combined(outputs: Sequence[Floats], atoms: int = SEARCH_ATOMS) -> RatioLaw:
    """The evidence of sensors whose codes have these masses."""
    total = NOTHING
    for masses in outputs:
        total = total.adding(masses, atoms=atoms)
    return total


def each_rest(outputs: Sequence[Floats], copies: Sequence[int] | None = None) -> Iterator[RatioLaw]:
    """For each sensor in turn, the evidence of all the others, in n log n convolutions in all.

    `outputs[j]` stands for `copies[j]` like sensors. It is read as late as possible, so a caller
    may replace it on its turn, and later sensors see the change.
    """
    counts = copies or [1] * len(outputs)

    def adding(rest: RatioLaw, sensors: range) -> RatioLaw:
        for j in sensors:
            rest = rest.adding(outputs[j], counts[j])
        return rest

    def visit(sensors: range, outside: RatioLaw) -> Iterator[RatioLaw]:
        if len(sensors) == 1:
            yield outside.adding(outputs[sensors[0]], counts[sensors[0]] - 1)
            return
        first, second = sensors[: len(sensors) // 2], sensors[len(sensors) // 2 :]
        yield from visit(first, adding(outside, second))
        yield from visit(second, adding(outside, first))

    return visit(range(len(outputs)), NOTHING)
