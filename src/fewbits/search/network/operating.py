"""Offer detectors near one design, for held-out negatives to choose among.

A few bits give only a few thresholds, and none need lie near the rate that is wanted. Shifting
all the cuts together fills the gaps between them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit

from fewbits.arrays import Bytes, Floats
from fewbits.search.joint.rules import Rule
from fewbits.search.joint.sample import Maps
from fewbits.search.network.network import Network

_ENOUGH_THRESHOLDS = 24  # within a factor of two of the rate; with fewer, cuts are shifted
_SHIFTS = np.sinh(np.linspace(-3.7, 3.7, 91)) / 10  # in log-odds of the share below a cut
_STEP = 0.2
_SHIFT_PRICE = 0.005  # in detection rate, for a shift of one
_SCORE_DECIMALS = 7  # closer scores are one, since a model rounds them


def negatives_needed(rate: float, confidence: float) -> int:
    """The fewest held-out negatives that prove a rate, if none of them raises an alarm."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate))


def highest_rate(alarms: float | Floats, negatives: float, confidence: float) -> Floats:
    """The Clopper-Pearson upper bound on the rate behind so many alarms."""
    return np.asarray(betaincinv(alarms + 1, np.maximum(negatives - alarms, 1e-9), confidence))


def less_threshold(rule: Rule, threshold: float) -> Rule:
    """The rule whose score is positive where this one's passes the threshold."""
    weights = rule.weights.copy()
    weights[:, -1] -= threshold
    return replace(rule, weights=weights)


class Rung(NamedTuple):
    """A detector: an alarm is a score above `threshold`, with the cuts moved by `shift`."""

    shift: float
    threshold: float
    false_alarm: float  # on the sample, as is the next
    detection: float


@dataclass(frozen=True)
class Ladder:
    """Detectors near one design, from the quietest to the loudest."""

    network: Network
    rule: Rule
    rate: float

    @cached_property
    def is_coarse(self) -> bool:
        """Whether too few thresholds lie near the rate to do without shifts."""
        rates = self._thresholds(0.0)[:, 2]
        return bool(np.sum((self.rate / 2 < rates) & (rates < 2 * self.rate)) < _ENOUGH_THRESHOLDS)

    @cached_property
    def rungs(self) -> list[Rung]:
        """The detectors that no quieter one beats. The first never raises an alarm."""
        found = np.vstack(
            [self._thresholds(shift) for shift in (_SHIFTS if self.is_coarse else [0])]
        )
        worth = found[:, 3] * (1 - _SHIFT_PRICE * found[:, 0] ** 2)
        order = np.lexsort((worth, found[:, 2]))
        best_before = np.maximum.accumulate(np.append(0.0, worth[order]))[:-1]
        silent = Rung(0.0, math.inf, 0.0, 0.0)
        return [silent, *map(Rung._make, found[order[worth[order] > best_before]].tolist())]

    @property
    def aimed(self) -> Rung:
        """The best detector within the rate on the sample."""
        return [rung for rung in self.rungs if rung.false_alarm <= self.rate][-1]

    @property
    def price(self) -> float:
        """The detection rate that a shift buys with a unit of false-alarm rate, at the aim."""
        rates = []
        for step in (-_STEP, _STEP):
            patterns = replace(self.network, maps=self.maps(self.aimed.shift + step)).patterns
            alarms = self.rule(patterns.codes)[0] > self.aimed.threshold
            rates.append(patterns.masses @ alarms / patterns.masses.sum(axis=1))
        false_alarms, detections = np.abs(rates[1] - rates[0]) + 1e-9
        return float(detections / false_alarms)

    def shifted(self) -> Network:
        """The network with the cuts of the aimed rung."""
        return replace(self.network, maps=self.maps(self.aimed.shift)).tidied()

    def maps(self, shift: float) -> Maps:
        """Every cut moved towards more alarms, or towards fewer if `shift` is negative."""
        return {
            j: _shifted(symbol_of, *self._bearings[j], shift)
            for j, symbol_of in self.network.maps.items()
        }

    def _thresholds(self, shift: float) -> Floats:
        """A row for each threshold, with the fields of a rung."""
        patterns = replace(self.network, maps=self.maps(shift)).patterns
        scores = self.rule(patterns.codes)[0].round(_SCORE_DECIMALS)
        falling, which = np.unique(-scores, return_inverse=True)
        rates = [np.cumsum(np.bincount(which, row))[:-1] / row.sum() for row in patterns.masses]
        between = -(falling[1:] + falling[:-1]) / 2
        return np.column_stack([np.full(len(between), shift), between, *rates])

    @cached_property
    def _bearings(self) -> dict[int, tuple[Floats, Floats]]:
        """For each sensor, the share of rows below each interval and each symbol's mean score."""
        sample, patterns, bearings = self.network.sample, self.network.patterns, {}
        weights = sample.weights * (np.array([0.9, 0.1]) / sample.totals)[sample.labels]
        for i, j in enumerate(self.network.maps):
            masses = np.bincount(sample.ranks[j], weights, sample.sizes[j])[:-1] + 1e-12
            codes, alarm = patterns.codes.copy(), np.empty(patterns.levels[i])
            for symbol in range(len(alarm)):
                codes[:, i] = symbol
                alarm[symbol] = self.rule(codes)[0] @ patterns.masses[1]
            bearings[j] = np.append(0, np.cumsum(masses)) / masses.sum(), alarm
        return bearings


def _shifted(symbol_of: Bytes, below: Floats, alarm: Floats, shift: float) -> Bytes:
    cuts = np.flatnonzero(symbol_of[1:-1] != symbol_of[:-2]) + 1
    runs = symbol_of[np.append(0, cuts)]
    shares = expit(logit(below[cuts]) - shift * np.sign(np.diff(alarm[runs])))
    nearest = np.rint(np.interp(shares, below, np.arange(len(below)))).astype(np.intp)
    cuts = np.maximum.accumulate(nearest.clip(1, max(len(below) - 2, 1)))
    return np.append(runs.repeat(np.diff([0, *cuts, len(below) - 1])), symbol_of[-1])
