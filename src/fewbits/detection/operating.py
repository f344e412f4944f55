"""The objective under a false-alarm target: the fewest misses with a fusion that never gambles."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from fewbits.arrays import Floats
from fewbits.detection.evidence import RatioLaw, log_ratio
from fewbits.detection.ladder import TIE, Tails
from fewbits.detection.objectives import CellSum, DesignObjective, Mistakes

ROUNDING = 1 + 1e-12  # a rate may pass its target by this factor
_FAR = 700.0  # beyond every finite log-likelihood ratio that matters
_STIFFEST = 1e6


def _normal_density(deviate: float | Floats) -> Floats:
    return np.asarray(np.exp(-np.square(deviate) / 2) / np.sqrt(2 * np.pi))


def interpolated(evidence: RatioLaw, false_alarm: float) -> tuple[float, float]:
    """The miss and detection rates of a fusion that may toss a coin to meet the target."""
    below, above = evidence.tails
    last = _last_above(evidence, false_alarm)
    loud = min((false_alarm - above[0, last + 1]) / evidence.masses[0, last], 1.0)
    mass = evidence.masses[1, last]
    return float(below[1, last] + (1 - loud) * mass), float(above[1, last + 1] + loud * mass)


def _whole(received: Floats, rest: RatioLaw) -> RatioLaw:
    return RatioLaw.merging(*rest.crossed(log_ratio(received), received))


def _shortfall(miss: float | Floats, detection: float | Floats) -> Floats:
    """Minus the logarithm of the detection rate, accurate at both ends."""
    return np.where(miss < 0.5, -np.log1p(-miss), -np.log(np.maximum(detection, 1e-300)))


def _last_above(evidence: RatioLaw, false_alarm: float) -> int:
    """The atom within which the false alarms reach the target."""
    return max(int(np.count_nonzero(evidence.tails.above[0] > false_alarm)) - 1, 0)


@dataclass(frozen=True)
class Misses(DesignObjective):
    """Minus the log of the detection rate at a false-alarm rate, in multiples of `unit`.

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
    stiffness: float = 6.0

    def total(self, received: Floats, rest: RatioLaw) -> Floats:
        if rest.exact:
            return np.asarray(self._thresholds(received, rest)[-1].min(axis=-1))
        alternatives = np.moveaxis(received.reshape(2, -1, received.shape[-1]), 1, 0)
        rates = np.array(
            [interpolated(_whole(one, rest), self.false_alarm) for one in alternatives]
        )
        return _shortfall(*rates.T).reshape(received.shape[1:-1]) / self.unit

    def tangent(self, received: Floats, rest: RatioLaw) -> CellSum:
        threshold, deviate, detection = self._choice(received, rest)
        per_miss = 1 / max(self.unit * detection, 1e-300)
        if rest.exact and self.stiffness < np.inf:
            price = self._price(deviate) / max(float(_normal_density(deviate)), 1e-300)
        else:
            price = np.exp(min(threshold, 100.0)) * per_miss
        return Mistakes((float(price), per_miss), threshold)

    def settled(self, received: Floats, rest: RatioLaw) -> DesignObjective:
        if not rest.exact or self.stiffness > _STIFFEST:
            return self
        price = self._price(self._choice(received, rest)[1])
        if abs(price - self.multiplier) < 1e-7 * self.stiffness:
            return self
        return replace(self, multiplier=price, stiffness=5 * self.stiffness)

    def scaled_to(self, miss: float, detection: float) -> "Misses":
        """Choose the unit so that near these rates a deviate of false alarms is worth about one."""
        rarer = max(min(miss, detection), 1e-200)
        return replace(self, unit=float(_normal_density(ndtri(rarer)) / max(detection, 1e-200)))

    def _choice(self, received: Floats, rest: RatioLaw) -> tuple[float, float, float]:
        """The fusion's threshold, its false alarms as a normal deviate, and its detection rate."""
        if not rest.exact:
            evidence = _whole(received, rest)
            llr = evidence.llr[_last_above(evidence, self.false_alarm)]
            detection = interpolated(evidence, self.false_alarm)[1]
            return float(np.clip(llr, -_FAR, _FAR)), float(ndtri(self.false_alarm)), detection
        llr, deviates, detections, values = self._thresholds(received, rest)
        best = int(values.argmin())
        sides = np.clip(np.concatenate([[-np.inf], llr, [np.inf]])[best : best + 2], -_FAR, _FAR)
        return float(sides.mean()), float(deviates[best]), float(detections[best])

    def _price(self, deviate: float) -> float:
        excess = deviate - float(ndtri(self.false_alarm))
        return max(self.multiplier + self.stiffness * excess, 0.0)

    def _thresholds(self, received: Floats, rest: RatioLaw) -> tuple[Floats, ...]:
        """The cells' sorted ratios; and the deviate, detection and value of each threshold."""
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
        values = _shortfall(below[1], above[1]) / self.unit + charge
        values[..., 1:-1][~(np.diff(llr, axis=-1) > TIE)] = np.inf
        return llr, deviates, above[1], values
