"""What one sensor observes: two laws, divided into atoms whose masses are exact."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats
from fewbits.detection.grid import grid_of
from fewbits.detection.ladder import RatioLadder, Tails
from fewbits.detection.laws import Continuous, Discrete, Law

_TINY = 1e-300  # stands for a mass that is positive but underflows
_NOTABLE_GAIN = 1e-8  # in squared Hellinger distance
_NEGLIGIBLE_GAIN = 1e-10
_UNDRAWN = 0.02  # of each tail


class Densities(NamedTuple):
    """Each class's density at some readings, or its probabilities if `discrete`."""

    readings: Floats
    heights: Floats
    discrete: bool


class SlicedReading(ABC):
    """Atom `i` is the readings from `edges[i - 1]` up to `edges[i]`."""

    edges: Floats
    masses: Floats
    llr: Floats

    @cached_property
    def ladder(self) -> RatioLadder:
        return RatioLadder(self.edges, self.masses, self.llr)

    @abstractmethod
    def interval_masses(self, cuts: Floats) -> Floats:
        """The exact mass of each interval that sorted cuts leave."""

    @abstractmethod
    def split_at(self, cuts: Floats) -> "SlicedReading":
        """The same reading with these cuts among its edges."""

    @abstractmethod
    def finest_masses(self) -> Floats:
        """The masses, in any order, of atoms that lose next to nothing of the information."""

    @abstractmethod
    def densities(self, cuts: Floats) -> Densities:
        """The distributions over a range that holds these cuts and most of each class."""

    def _bulk(self, cuts: Floats) -> tuple[float, float]:
        below, above = Tails.of(self.masses)
        inside = self.edges[(np.minimum(below, above)[:, 1:-1] > _UNDRAWN).any(axis=0)]
        shown = np.concatenate([inside, cuts]) if len(inside) else np.append(self.edges, 0.0)
        return float(shown.min()), float(shown.max())


class DiscreteReading(SlicedReading):
    """An atom for each of the `values` that either class can give."""

    def __init__(self, negative: Discrete, positive: Discrete) -> None:
        laws = (negative, positive)
        values = np.union1d(negative.values, positive.values)
        logs = np.array([law.logpmf(values) for law in laws])
        possible = logs.max(axis=0) > -np.inf
        self.values, logs = values[possible], logs[:, possible]
        self.edges = self.values[:-1] / 2 + self.values[1:] / 2
        self.llr = logs[1] - logs[0]
        self.masses = np.where(logs > -np.inf, np.maximum(np.exp(logs), _TINY), 0.0)
        for masses, law in zip(self.masses, laws, strict=True):
            # What the other law's values reach of this one's tails is already counted.
            masses[0] += max(law.below - masses[self.values < law.values[0]].sum(), 0.0)
            masses[-1] += max(law.above - masses[self.values > law.values[-1]].sum(), 0.0)
            masses /= masses.sum()

    def interval_masses(self, cuts: Floats) -> Floats:
        return np.add.reduceat(self.masses, np.append(0, self.values.searchsorted(cuts)), axis=1)

    def split_at(self, cuts: Floats) -> SlicedReading:
        return self

    def finest_masses(self) -> Floats:
        return self.masses

    def densities(self, cuts: Floats) -> Densities:
        first, last = self.edges.searchsorted(self._bulk(cuts))
        return Densities(self.values[first : last + 2], self.masses[:, first : last + 2], True)


class ContinuousReading(SlicedReading):
    """Atoms between the quantiles of both classes. `ends` are where a density stops or jumps."""

    def __init__(self, laws: tuple[Continuous, Continuous], edges: Floats, ends: Floats) -> None:
        self.laws, self.edges, self.ends = laws, edges, ends
        self._tails = self.tails(np.concatenate([[-np.inf], self.edges, [np.inf]]))
        self.masses = self._tails.between(slice(-1), slice(1, None))
        # Densities order the atoms, since a ratio of tiny differences is mostly rounding.
        logs = self.log_densities(self.edges[:-1] / 2 + self.edges[1:] / 2)
        self.llr = _filled(np.pad(logs[1] - logs[0], 1, constant_values=np.nan))
        inner = self.masses[:, 1:-1]
        vanished = (inner == 0) & np.isfinite(logs)
        inner[vanished] = np.clip(np.exp(logs) * np.diff(self.edges), _TINY, 1e-16)[vanished]

    def tails(self, points: Floats) -> Tails:
        """Both classes' mass below and above each point."""
        finite = np.isfinite(points)
        below = np.tile((points > 0).astype(np.float64), (2, 1))
        above = 1 - below
        if finite.any():
            below[:, finite] = [law.cdf(points[finite]) for law in self.laws]
            above[:, finite] = [law.sf(points[finite]) for law in self.laws]
        return Tails(below.clip(0, 1), above.clip(0, 1))

    def log_densities(self, points: Floats) -> Floats:
        return np.array([law.logpdf(points) for law in self.laws])

    def interval_masses(self, cuts: Floats) -> Floats:
        tails = self.tails(np.concatenate([[-np.inf], cuts, [np.inf]]))
        return tails.between(slice(-1), slice(1, None))

    def split_at(self, cuts: Floats) -> SlicedReading:
        return ContinuousReading(self.laws, np.union1d(self.edges, cuts), self.ends)

    def scales(self, cuts: Floats) -> Floats:
        """For each cut, a distance over which the distributions change markedly."""
        mixture = Tails(*(tail.mean(axis=0)[1:-1] for tail in self._tails))
        places = np.maximum.accumulate(mixture.deviates())
        here = np.interp(cuts, self.edges, places)
        reach = np.abs([np.interp(here + step, places, self.edges) - cuts for step in (-0.2, 0.2)])
        return np.asarray(5 * np.where(reach > 0, reach, reach.max(axis=0)).min(axis=0))

    def finest_masses(self) -> Floats:
        settled = self._quartered(self.edges[:-1], self.edges[1:], _NEGLIGIBLE_GAIN)[1]
        return np.hstack([self.masses[:, [0, -1]], *settled])

    def sharpened(self) -> SlicedReading:
        """The reading with finer atoms around features that are narrower than its own."""
        pairs = np.stack([self.masses[:, :-1], self.masses[:, 1:]], axis=2)
        abrupt = _gains(pairs) > 100 * _NOTABLE_GAIN
        atoms = abrupt[:-1] | abrupt[1:]
        added = self._quartered(self.edges[:-1][atoms], self.edges[1:][atoms], _NOTABLE_GAIN)[0]
        return self.split_at(added) if len(added) else self

    def _quartered(self, lows: Floats, highs: Floats, gain: float) -> tuple[Floats, list[Floats]]:
        """Quarter intervals for as long as that gains; give the new edges and the last quarters."""
        added, settled = np.empty(0), []
        while len(lows):
            points = np.linspace(lows, highs, 5, axis=1)
            starts = np.arange(points.size).reshape(points.shape)[:, :-1]
            parts = self.tails(points.ravel()).between(starts, starts + 1)
            going = _gains(parts) > gain
            settled.append(parts[:, ~going].reshape(2, -1))
            lows, highs = points[going, :-1].ravel(), points[going, 1:].ravel()
            added = np.append(added, lows)
        return added, settled

    def densities(self, cuts: Floats) -> Densities:
        low, high = self._bulk(cuts)
        margin = (high - low) / 8
        near = self.edges[(low - margin < self.edges) & (self.edges < high + margin)]
        points = np.union1d(np.linspace(low - margin, high + margin, 400), near[::4])
        return Densities(points, np.exp(self.log_densities(points)), False)


def reading_of(negative: Law, positive: Law, sensor: str) -> SlicedReading:
    """The reading of a sensor whose classes follow these laws."""
    if isinstance(negative, Discrete) and isinstance(positive, Discrete):
        return DiscreteReading(negative, positive)
    if isinstance(negative, Discrete) or isinstance(positive, Discrete):
        raise ValueError(
            f"negative and positive must both be continuous or both discrete, but sensor {sensor} "
            "has one of each"
        )
    reading = ContinuousReading((negative, positive), *grid_of(negative, positive))
    for name, total in zip(("negative", "positive"), reading.masses.sum(axis=1), strict=True):
        if not abs(total - 1) < 1e-6:
            raise ValueError(f"the cdf of {name} does not rise from 0 to 1 for sensor {sensor}")
    return reading.sharpened()


def _gains(parts: Floats) -> Floats:
    """What telling apart the parts along the last axis adds to the squared Hellinger distance."""
    whole = np.sqrt(parts.sum(axis=-1).prod(axis=0))
    return np.asarray(whole - np.sqrt(parts.prod(axis=0)).sum(axis=-1))


def _filled(llr: Floats) -> Floats:
    """Give an atom that neither class reaches its neighbour's ratio, so that it needs no cut."""
    known = ~np.isnan(llr)
    return llr[np.maximum.accumulate(np.where(known, np.arange(len(llr)), known.argmax()))]
