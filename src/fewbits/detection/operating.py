"""The objective under a false-alarm target: the fewest misses with a fusion that never gambles."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from fewbits.arrays import Floats
from fewbits.detection.evidence import Evidence, log_ratio
from fewbits.detection.ladder import TIE, Tails
from fewbits.detection.objectives import CellSum, Mistakes, Objective

ROUNDING = 1 + 1e-12  # a rate may pass its target by this factor
_FAR = 700.0  # beyond every finite log-likelihood ratio that matters
_STIFFEST = 1e6


def normal_density(deviate: float | Floats) -> Floats:
    return np.asarray(np.exp(-np.square(deviate) / 2) / np.sqrt(2 * np.pi))


def interpolated_miss(evidence: Evidence, false_alarm: float) -> float:
    """The miss rate of a fusion that may toss a coin to meet the false-alarm rate."""
    below, above = evidence.tails
    last = _last_above(evidence, false_alarm)
    quiet = (above[0, last] - false_alarm) / evidence.masses[0, last]
    return float(below[1, last] + quiet * evidence.masses[1, last])


def _last_above(evidence: Evidence, false_alarm: float) -> int:
    """The atom within which the false alarms reach the target."""
    return max(int(np.count_nonzero(evidence.tails.above[0] > false_alarm)) - 1, 0)


@dataclass(frozen=True)
class Misses(Objective):
    """The miss rate at a false-alarm rate, in multiples of `unit`.

    A few sensors offer only a few thresholds, and the cuts must move to bring one onto the
    target. So each threshold is charged for its distance from the target, in normal deviates,
    by an augmented Lagrangian, and the cheapest is taken. With `stiffness` infinite, for cuts
    that cannot move smoothly, the target is a plain limit. Many sensors offer a threshold
    almost everywhere, and there the curve is interpolated.
    """

    is_smooth = False
    false_alarm: float
    unit: float = 1.0
    multiplier: float = 1.0
    stiffness: float = 4.0

    def total(self, received: Floats, rest: Evidence) -> Floats:
        if rest.exact:
            return np.asarray(self._thresholds(received, rest)[2].min(axis=-1))
        alternatives = np.moveaxis(received.reshape(2, -1, received.shape[-1]), 1, 0)
        misses = [interpolated_miss(rest.adding(one), self.false_alarm) for one in alternatives]
        return np.reshape(misses, received.shape[1:-1]) / self.unit

    def tangent(self, received: Floats, rest: Evidence) -> CellSum:
        threshold, deviate = self.choice(received, rest)
        if rest.exact and self.stiffness < np.inf:
            price = self._price(deviate) / max(float(normal_density(deviate)), 1e-300)
        else:
            price = np.exp(threshold) / self.unit
        return Mistakes((float(price), 1 / self.unit), threshold)

    def settled(self, received: Floats, rest: Evidence) -> Objective:
        if not rest.exact or self.stiffness > _STIFFEST:
            return self
        price = self._price(self.choice(received, rest)[1])
        if abs(price - self.multiplier) < 1e-7 * self.stiffness:
            return self
        return replace(self, multiplier=price, stiffness=5 * self.stiffness)

    def choice(self, received: Floats, rest: Evidence) -> tuple[float, float]:
        """The fusion's threshold, and its false-alarm rate as a normal deviate."""
        if not rest.exact:
            evidence = rest.adding(received)
            llr = evidence.llr[_last_above(evidence, self.false_alarm)]
            return float(np.clip(llr, -_FAR, _FAR)), float(ndtri(self.false_alarm))
        llr, deviates, values = self._thresholds(received, rest)
        best = int(values.argmin())
        sides = np.clip(np.concatenate([[-np.inf], llr, [np.inf]])[best : best + 2], -_FAR, _FAR)
        return float(sides.mean()), float(deviates[best])

    def _price(self, deviate: float) -> float:
        excess = deviate - float(ndtri(self.false_alarm))
        return max(self.multiplier + self.stiffness * excess, 0.0)

    def _thresholds(self, received: Floats, rest: Evidence) -> tuple[Floats, Floats, Floats]:
        """The cells' sorted ratios; and the deviate and value of each threshold around them."""
        llr, masses = rest.crossed(log_ratio(received), received)
        llr = np.where(masses[0] + masses[1] > 0, llr, np.inf)
        order = llr.argsort(axis=-1, kind="stable")
        llr = np.take_along_axis(llr, order, axis=-1)
        below, above = Tails.of(np.take_along_axis(masses, order[None], axis=-1))
        deviates = ndtri(np.clip(above[0], 1e-300, 1 - 1e-16))
        if self.stiffness == np.inf:
            charge = np.where(above[0] <= self.false_alarm * ROUNDING, 0.0, np.inf)
        else:
            excess = deviates - ndtri(self.false_alarm)
            excess = np.maximum(excess, -self.multiplier / self.stiffness)
            charge = excess * (self.multiplier + self.stiffness / 2 * excess)
        values = below[1] / self.unit + charge
        values[..., 1:-1][~(np.diff(llr, axis=-1) > TIE)] = np.inf
        return llr, deviates, values
