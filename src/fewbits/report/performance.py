"""How well a model decides on labelled rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Flags, Floats, Ints
from fewbits.report.sample import ReportRows

_RELIABILITY_BINS = 10


class ClassRoc(NamedTuple):
    """One class against the rest. Tied rows move together, along a slope."""

    false_alarm: Floats
    detection: Floats

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.detection, self.false_alarm))


class Reliability(NamedTuple):
    """For rows of like probability: its mean, how often it came true, and their share."""

    stated: Floats
    observed: Floats
    shares: Floats


@dataclass(frozen=True)
class ObservedPerformance:
    """`confusion[actual, decided]` is a share of all the weight."""

    confusion: Floats
    rocs: dict[int, ClassRoc]  # by class, where the rows hold both it and another
    reliability: Reliability
    effective_rows: float

    @classmethod
    def of(cls, sample: ReportRows, labels: Ints) -> "ObservedPerformance":
        classes, weights, stated = len(sample.model.classes), sample.weights, sample.probabilities
        confusion = sample.masses(sample.decided, classes).T
        present = np.flatnonzero(confusion.any(axis=1)).tolist()
        if classes == 2:
            rankings = {1: sample.scores[:, 0]}
            reliability = _reliability(stated[:, 1], labels == 1, weights)
        else:
            rankings = {k: stated[:, k] for k in present}
            reliability = _reliability(stated.max(axis=1), labels == sample.decided, weights)
        rocs = {k: _roc(r, labels == k, weights) for k, r in rankings.items() if len(present) > 1}
        return cls(confusion, rocs, reliability, sample.effective_rows)

    @property
    def error(self) -> float:
        return max(1 - float(self.confusion.trace()), 0.0)

    @property
    def error_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, for as many rows as these are worth."""
        error, z2n = self.error, 1.96**2 / self.effective_rows
        centre, half = error + z2n / 2, np.sqrt(z2n * error * (1 - error) + z2n**2 / 4)
        return max((centre - half) / (1 + z2n), 0.0), (centre + half) / (1 + z2n)

    @property
    def blind_error(self) -> float:
        """The error of always deciding the commonest class."""
        return max(1 - float(self.confusion.sum(axis=1).max()), 0.0)

    @property
    def area(self) -> float | None:
        return float(np.mean([roc.area for roc in self.rocs.values()])) if self.rocs else None

    def operating_point(self, k: int) -> tuple[float, float]:
        """The false-alarm and detection rates of the model's own decisions for class `k`."""
        own, decided = self.confusion[k].sum(), self.confusion[:, k].sum()
        rest = np.delete(self.confusion, k, axis=0).sum()
        return (decided - self.confusion[k, k]) / rest, self.confusion[k, k] / own


def information(masses: Floats) -> float:
    """The bits of information that a level holds about the class, from masses[level, class]."""
    joint = masses / masses.sum()
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
    held = joint > 0
    return max(float(joint[held] @ np.log2(joint[held] / apart[held])), 0.0)


def _roc(ranking: Floats, member: Flags, weights: Floats) -> ClassRoc:
    place = np.unique(-ranking, return_inverse=True)[1]
    passed = [np.r_[0, np.bincount(place, weights * side).cumsum()] for side in (~member, member)]
    return ClassRoc(*(total / total[-1] for total in passed))


def _reliability(stated: Floats, true: Flags, weights: Floats) -> Reliability:
    tenths = np.arange(1, _RELIABILITY_BINS) / _RELIABILITY_BINS
    cuts = np.quantile(stated, tenths, weights=weights, method="inverted_cdf")
    place = np.searchsorted(cuts, stated)
    shares, *sums = (np.bincount(place, weights * x).astype(float) for x in (1, stated, true))
    held = shares > 0
    return Reliability(sums[0][held] / shares[held], sums[1][held] / shares[held], shares[held])
