"""Hold negatives out of a fit, and let them choose how readily its model raises an alarm."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.fitting.ranking import are_counts
from fewbits.randomness import stream
from fewbits.search.network.ladder import Detector, Ladder, highest_rate, negatives_needed
from fewbits.search.transmission import simulated

_LEAST_SHARE, _LARGEST_SHARE = 0.5, 0.75  # of the negatives, to hold out
_DESIGN_NEGATIVES = 3000  # beyond these, a negative does more to narrow the margin
_ENOUGH_ALARMS = 1000  # more negatives than yield this many would narrow the margin little
_FEWEST_DRAWN, _MOST_DRAWN = 100_000, 1_000_000  # to hold out, where there are that many
_ROUNDING = 1e-8  # a model's score may differ from its rule's by less than this


class Proof(NamedTuple):
    """The held-out negatives, and how many of them raised an alarm."""

    negatives: float
    alarms: float


@dataclass(frozen=True)
class Target:
    """A false-alarm rate, and the confidence with which it must hold."""

    rate: float
    confidence: float

    def __post_init__(self) -> None:
        for name, value in (("false_alarm", self.rate), ("confidence", self.confidence)):
            if isinstance(value, bool) or not isinstance(value, Real):
                raise TypeError(f"{name} must be a number, not {value!r}")
            if not 0 < value < 1:
                raise ValueError(f"{name} must be above 0 and below 1, not {value}")

    def split(self, source: Source, seed: int) -> tuple[Source, "HeldOut"]:
        """Rows to design on, and negatives that prove the rate."""
        if len(source.class_rows) != 2:
            raise ValueError(f"false_alarm needs two classes, and y has {len(source.class_rows)}")
        needed = negatives_needed(self.rate, self.confidence)
        most = max(min(max(_ENOUGH_ALARMS / self.rate, _FEWEST_DRAWN), _MOST_DRAWN), 2 * needed)
        # A sample keeps an eighth of its size for a rare class.
        per_negative = min(source.class_rows.sum() / source.class_rows[0], 8)
        rows = source.sample(int(min(2 * most * per_negative, 2**62)), seed)
        weights = np.ones(len(rows.labels)) if rows.weights is None else rows.weights
        repeats = are_counts(weights)
        copies = np.where(rows.labels == 0, np.minimum(weights, 2**40) if repeats else 1, 0)
        total = int(copies.sum())
        worth = total if repeats else _effective_size(weights[rows.labels == 0])
        count = max(
            min(max(total * _LEAST_SHARE, total - _DESIGN_NEGATIVES), most), needed * total / worth
        )
        count = min(math.ceil(count), int(total * _LARGEST_SHARE))
        drawn = stream("negatives", seed).choice(total, count, replace=False)
        held = np.cumsum(copies).searchsorted(np.sort(drawn), side="right")
        held_out = HeldOut(self, _some(rows, held, None if repeats else weights[held]), seed)
        if not count or held_out.size < needed:
            raise ValueError(
                f"too few negatives (class {rows.classes[0]!r}) for false_alarm={self.rate:g} at "
                f"confidence={self.confidence:g}: it takes at least "
                f"{math.ceil(needed / _LARGEST_SHARE):,}, of which {needed:,} are held out, and "
                + (f"there are {total:,}" if repeats else f"their weights are worth {worth:,.0f}")
            )
        left = weights - np.bincount(held, minlength=len(weights)) * (1 if repeats else weights)
        kept = np.flatnonzero(left)
        design = _some(rows, kept, None if rows.weights is None else left[kept])
        return InMemory(replace(design, class_weights=np.ones(2))), held_out


@dataclass(frozen=True)
class HeldOut:
    target: Target
    rows: Training
    seed: int

    @cached_property
    def size(self) -> float:
        weights = self.rows.weights
        return len(self.rows.labels) if weights is None else _effective_size(weights)

    @property
    def aim(self) -> float:
        """The rate that a detector which just passes will typically have."""
        return float(highest_rate(self._most_alarms, self.size, 0.5))

    def choose(self, ladder: Ladder, encode: Callable[[float], Bytes]) -> tuple[Detector, Proof]:
        """The loudest detector that is proven. `encode` gives these rows' symbols under a shift.

        Rungs are tested in a fixed order up to the first failure, which costs no confidence.
        """
        weights = np.ones(len(self.rows.labels)) if self.rows.weights is None else self.rows.weights

        @cache
        def tail(shift: float) -> tuple[Floats, Floats]:
            rng = stream("threshold", self.seed)
            arrived = simulated(encode(shift), ladder.network.matrices, rng)
            scores, which = np.unique(
                -ladder.rule(arrived.astype(np.uint8))[0], return_inverse=True
            )
            masses = np.bincount(which, weights * (self.size / weights.sum()))
            return scores, np.append(0.0, np.cumsum(masses))

        best, proof = Detector(0.0, math.inf), Proof(self.size, 0)
        for detector in ladder.detectors():
            scores, above = tail(detector.shift)
            alarms = float(above[scores.searchsorted(_ROUNDING - detector.threshold)])
            if highest_rate(alarms, self.size, self.target.confidence) > self.target.rate:
                break
            best, proof = detector, Proof(self.size, alarms)
        return best, proof

    @property
    def _most_alarms(self) -> int:
        alarms = np.arange(1.0, self.target.rate * self.size + 1)
        bounds = highest_rate(alarms, self.size, self.target.confidence)
        return int(np.count_nonzero(bounds <= self.target.rate))


def _effective_size(weights: Floats) -> float:
    """Kish's: how many equal rows would give as steady a mean."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / np.sum(relative**2))


def _some(rows: Training, chosen: Ints, weights: Floats | None) -> Training:
    kept = chosen if rows.kept is None else rows.kept[chosen]
    return replace(rows, labels=rows.labels[chosen], weights=weights, kept=kept)
