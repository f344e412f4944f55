"""The fusion's scores, and the exact distribution of their sum.

A word's score is its log-likelihood ratio, rounded to a step. While the sums can be listed the
step is the finest that a model can hold. Otherwise it is coarser, so that the sums fall on a
lattice of about a million points. Either way the distribution is that of the delivered model.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.detection.evidence import NOTHING, RatioLaw, log_ratio
from fewbits.model.fusion import MAX_SCORE, SCORE_STEP

MOST_SUMS = 2**20
_MOST_RANKED = 2**12
_FARTHEST_THRESHOLD = 745.0  # the log-odds of the most extreme prior that a double holds


@dataclass(frozen=True)
class Scores:
    """`by_sensor[j][word]` is a multiple of `step`, or infinite if the word is conclusive."""

    by_sensor: list[Floats]
    step: float
    on_lattice: bool

    @classmethod
    def of(cls, outputs: Sequence[Floats]) -> "Scores":
        ratios = [log_ratio(masses) for masses in outputs]
        return cls([], SCORE_STEP / model_scale(ratios), False).holding(ratios)

    def holding(self, tables: Sequence[Floats]) -> "Scores":
        """Other scores on the same step, or on a coarser one if their sums need it."""
        finite = [np.unique(scores[np.isfinite(scores)]) for scores in tables]
        kinds = Counter(tuple(scores) for scores in finite if len(scores))
        sums = math.prod(math.comb(len(kind) + n - 1, n) for kind, n in kinds.items())
        step = self.step
        if sums > MOST_SUMS:
            span = sum(n * (kind[-1] - kind[0]) for kind, n in kinds.items())
            room = MOST_SUMS * (2 if self.on_lattice else 1)  # rounding may have widened the span
            step = max(step, 2.0 ** math.ceil(math.log2(span / room)))
        return Scores([np.rint(scores / step) * step for scores in tables], step, sums > MOST_SUMS)

    def without_ties(self) -> "Scores":
        """Rank equally likely patterns by a hair, if few, so that a threshold can part them."""
        sizes = [len(scores) for scores in self.by_sensor]
        if math.prod(sizes) > _MOST_RANKED:
            return self
        strides = self.step * np.cumprod([1, *sizes[:-1]])
        ranked = [s + t * np.arange(len(s)) for s, t in zip(self.by_sensor, strides, strict=True)]
        return Scores(ranked, self.step, self.on_lattice)

    def summed(self, outputs: Sequence[Floats], without: int | None = None) -> RatioLaw:
        """The distribution of the sum, over every sensor or all but one."""
        parts = [
            part for j, part in enumerate(zip(self.by_sensor, outputs, strict=True)) if j != without
        ]
        if self.on_lattice:
            return _on_lattice(parts, self.step)
        total = NOTHING
        for scores, masses in parts:
            total = RatioLaw.merging(*total.crossed(scores, masses), tie=0.0)
        return total

    def upgraded(self, outputs: Sequence[Floats]) -> RatioLaw:
        """Evidence at least as good as the sensors', which bounds what any fusion can do."""
        parts = [split_onto(masses, self.step) for masses in outputs]
        return _on_lattice(parts, self.step)


def conclusive_score(by_sensor: Sequence[Floats]) -> float:
    """A finite score that outweighs all the inconclusive ones and any threshold."""
    reach = sum(np.max(np.abs(s), where=np.isfinite(s), initial=0.0) for s in by_sensor)
    return math.ceil(2 * reach + _FARTHEST_THRESHOLD)


def model_scale(by_sensor: Sequence[Floats]) -> float:
    """The power of two that brings every sum of scores within a model's range."""
    conclusive = sum(bool(np.isinf(scores).any()) for scores in by_sensor)
    reach = (conclusive + 2) * conclusive_score(by_sensor)
    return min(2.0 ** math.floor(math.log2(MAX_SCORE / reach)), 1.0)


def split_onto(masses: Floats, step: float) -> tuple[Floats, Floats]:
    """Split each cell into two whose ratios are the multiples of `step` on either side of its own.

    Merging them gives the cell back, so no test on the original can beat the best on these.
    """
    llr = log_ratio(masses)
    low = np.floor(llr / step) * step
    excess = np.where(np.isfinite(llr), llr - low, 0.0)
    share = np.expm1(excess) / np.expm1(step)
    upper = masses * np.minimum([share, share * np.exp(step - excess)], 1.0)
    return np.append(low, low + step), np.hstack([masses - upper, upper])


def _on_lattice(parts: Sequence[tuple[Floats, Floats]], step: float) -> RatioLaw:
    """Convolve by shifting and adding, which unlike an FFT keeps tiny tails accurate."""
    total, origin, conclusive = np.ones((2, 1)), 0, np.zeros(2)
    for scores, masses in sorted(parts, key=lambda part: np.ptp(_points(part[0], step))):
        finite, points = np.isfinite(scores), _points(scores, step)
        conclusive += total.sum(axis=1) * masses[:, ~finite].sum(axis=1)
        size, low = total.shape[1], points.min()
        longer, scratch = np.zeros((2, size + np.ptp(points))), np.empty_like(total)
        for point, mass in zip(points[finite] - low, masses.T[finite], strict=True):
            longer[:, point : point + size] += np.multiply(total, mass[:, None], out=scratch)
        total, origin = longer, origin + low
    llr = np.concatenate([[-np.inf], (origin + np.arange(total.shape[1])) * step, [np.inf]])
    masses = np.column_stack([[conclusive[0], 0.0], total, [0.0, conclusive[1]]])
    filled = masses[0] + masses[1] > 0
    return RatioLaw(llr[filled], masses.compress(filled, axis=1))


def _points(scores: Floats, step: float) -> Ints:
    return np.asarray(np.rint(np.where(np.isfinite(scores), scores, 0.0) / step).astype(np.intp))
