"""Offer detectors near one design, for held-out negatives to choose among.

A few bits give only a few thresholds, and none need lie near the rate that is wanted. Shifting
all the cuts together fills the gaps between them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fewbits.arrays import Bytes, Floats
from fewbits.search.fusion.rules import Rule
from fewbits.search.joint.budget import Maps, cuts_of
from fewbits.search.network.network import Network

_SHIFTS = np.sinh(np.arange(-45, 46) / 11) / 10  # in log-odds of the share below a cut
_STEP = 0.2
_SCORE_DECIMALS = 7  # closer scores are one, since a model rounds them


class Detector(NamedTuple):
    """A detector: an alarm is a score above `threshold`, with the cuts moved by `shift`."""

    shift: float
    threshold: float


class _Roc(NamedTuple):
    """The distinct scores, falling, and each class's share of rows in the first so many."""

    scores: Floats
    false_alarms: Floats
    detections: Floats

    def above(self, threshold: float) -> int:
        return len(self.scores) - int(self.scores[::-1].searchsorted(threshold, side="right"))

    def threshold(self, above: int) -> float:
        return float(self.scores[above - 1 : above + 1].mean()) if above else math.inf


@dataclass(frozen=True)
class Ladder:
    """Detectors near one design, with their rates on its sample."""

    network: Network
    rule: Rule
    rate: float

    @cached_property
    def is_coarse(self) -> bool:
        """Whether the thresholds leave a gap near the rate, for shifts to fill."""
        reached = self._roc(0.0).false_alarms / self.rate
        return bool(np.diff(reached.clip(0.5, 1.5)).max() > self.network.sample.settings.widest_gap)

    @cached_property
    def aimed(self) -> Detector:
        """The best detector within the rate."""

        def best(shift: float) -> tuple[float, Detector]:
            roc = self._rocs[shift]
            within = roc.detections[:-1][roc.false_alarms[:-1] <= self.rate]
            worth = within[-1] * (1 - self.network.sample.settings.shift_price * shift**2)
            return worth, Detector(shift, roc.threshold(int(within.argmax())))

        return max(map(best, sorted(self._rocs, key=abs)), key=itemgetter(0))[1]

    @property
    def detection(self) -> float:
        """The aimed detector's."""
        return float(self.rates(self.aimed)[1])

    def rates(self, detector: Detector) -> Floats:
        """The shares of false alarms and of detections."""
        roc = self._rocs[detector.shift]
        above = roc.above(detector.threshold)
        return np.array([roc.false_alarms[above], roc.detections[above]])

    @property
    def price(self) -> float:
        """The detection rate that a shift buys with a unit of false-alarm rate, at the aim."""
        rates = []
        for roc in (self._roc(self.aimed.shift + step) for step in (-_STEP, _STEP)):
            above = roc.above(self.aimed.threshold)
            rates.append(np.array([roc.false_alarms[above], roc.detections[above]]))
        false_alarms, detections = np.abs(rates[1] - rates[0]) + 1e-9
        return float(detections / false_alarms)

    def detectors(self) -> Iterator[Detector]:
        """From the quietest detector, through the aimed one, to the loudest.

        Each raises the alarms of the one before, or nearly, so few fail a test by chance alone.
        """
        return chain(reversed([*self._walk(-1)]), [self.aimed], self._walk(1))

    def shifted(self) -> Network:
        """The network with the cuts of the aimed detector."""
        return replace(self.network, maps=self.maps(self.aimed.shift))

    def maps(self, shift: float) -> Maps:
        """Every cut moved towards more alarms, or towards fewer if `shift` is negative."""
        return {j: bearing.shifted(shift) for j, bearing in self._bearings.items()}

    def _walk(self, step: int) -> Iterator[Detector]:
        """Move the threshold where that is a small step, and shift the cuts where it is not."""
        detector, shifts = self.aimed, list(self._rocs)[::step]
        ahead = iter(shifts[shifts.index(detector.shift) + 1 :])
        while True:
            roc = self._rocs[detector.shift]
            here = roc.above(detector.threshold)
            can_move = 0 <= here + step < len(roc.scores)
            gap = abs(roc.false_alarms[here + step] - roc.false_alarms[here]) if can_move else 1.0
            if (
                gap > self.network.sample.settings.widest_gap * self.rate
                and (shift := next(ahead, None)) is not None
            ):
                shifted = Detector(shift, detector.threshold)
                # Where sensors interact, a shift can work the wrong way.
                if (step * (self.rates(shifted) - self.rates(detector)) < 0).any():
                    continue
                detector = shifted
            elif can_move:
                detector = Detector(detector.shift, roc.threshold(here + step))
            else:
                return
            yield detector

    @cached_property
    def _rocs(self) -> dict[float, _Roc]:
        return {
            shift: self._roc(shift) for shift in (_SHIFTS.tolist() if self.is_coarse else [0.0])
        }

    def _roc(self, shift: float) -> _Roc:
        patterns = replace(self.network, maps=self.maps(shift)).patterns
        scores = self.rule(patterns.codes)[0].round(_SCORE_DECIMALS)
        rising, which = np.unique(-scores, return_inverse=True)
        shares = (np.append(0, np.cumsum(np.bincount(which, m))) / m.sum() for m in patterns.masses)
        return _Roc(-rising, *shares)

    @cached_property
    def _bearings(self) -> dict[int, "_Bearing"]:
        sample, patterns, bearings = self.network.sample, self.network.patterns, {}
        weights = sample.weights * (np.array([0.9, 0.1]) / sample.totals)[sample.labels]
        for i, (j, level_of) in enumerate(self.network.maps.items()):
            masses = np.bincount(sample.ranks[j], weights, sample.sizes[j])[:-1] + 1e-12
            codes, alarm = patterns.codes.copy(), np.empty(patterns.levels[i])
            for level in range(len(alarm)):
                codes[:, i] = level
                # In probability, or patterns far from any alarm would set the way.
                alarm[level] = expit(self.rule(codes)[0]) @ patterns.masses[1]
            below, cuts = np.append(0, np.cumsum(masses)) / masses.sum(), cuts_of(level_of)
            runs = level_of[[0, *cuts, -1]]
            bearings[j] = _Bearing(
                runs, below, logit(below[cuts]), np.sign(np.diff(alarm[runs[:-1]]))
            )
        return bearings


class _Bearing(NamedTuple):
    """Where one sensor's cuts stand, and which way each leads to more alarms."""

    runs: Bytes  # the level between each two cuts, then that of missing
    below: Floats  # the share of rows below each interval
    places: Floats  # the log-odds of that share, at each cut
    signs: Floats

    def shifted(self, shift: float) -> Bytes:
        size, shares = len(self.below), expit(self.places - shift * self.signs)
        nearest = np.interp(shares, self.below, np.arange(size)).round().tolist()
        ends = [
            *accumulate((int(min(max(cut, 1), size - 2)) for cut in nearest), max),
            size - 1,
            size,
        ]
        return self.runs.repeat([stop - start for start, stop in pairwise([0, *ends])])
