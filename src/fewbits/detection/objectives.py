"""What a design minimises, as a function of one sensor's output and the evidence of the rest.

The fusion is always the best one for the quantizers, so it is never a variable of the search.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from fewbits.arrays import Floats
from fewbits.detection.evidence import RatioLaw, log_ratio
from fewbits.theory import Divergence, Loss

_NUDGE = 1e-5
_UNBOUNDED = 1e6  # stands for infinity, per unit mass, so that more of such a cell is better
_SKETCH_ATOMS = 16
_SHARPNESS = 10.0


class DesignObjective(ABC):
    """Lower is better. `received` has shape (2, any alternatives, words)."""

    # Whether the objective has few local minima, so that few starts are enough.
    is_smooth: ClassVar[bool] = True

    @abstractmethod
    def total(self, received: Floats, rest: RatioLaw) -> Floats:
        """The value for each alternative."""

    @abstractmethod
    def tangent(self, received: Floats, rest: RatioLaw) -> "CellSum":
        """A sum over cells that has the same gradient here, up to a positive factor."""

    def settled(self, received: Floats, rest: RatioLaw) -> "DesignObjective":
        """The objective for another round of the search, or itself if no more is needed."""
        return self


class CellSum(DesignObjective):
    """An objective to which each word that a sensor delivers adds its own cost."""

    @abstractmethod
    def cells(self, masses: Floats, rest: RatioLaw) -> Floats:
        """The cost of words with these masses. It is homogeneous of degree one."""

    def sketch(self, masses: Floats, rest: RatioLaw) -> Floats:
        """Nearly `cells`, and quick enough for a whole table of candidates."""
        return self.cells(masses, rest.coarse(_SKETCH_ATOMS))

    def slopes(self, masses: Floats, rest: RatioLaw) -> Floats:
        """The derivative of each word's cost by each of its two masses."""
        nudges = 1 + _NUDGE * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
        costs = self.cells(masses[:, None] * nudges[..., None], rest)
        return np.where(masses > 0, (costs[::2] - costs[1::2]) / (2 * _NUDGE * masses), 0.0)

    def total(self, received: Floats, rest: RatioLaw) -> Floats:
        return np.asarray(self.cells(received, rest).sum(axis=-1))

    def tangent(self, received: Floats, rest: RatioLaw) -> "CellSum":
        return self


@dataclass(frozen=True)
class Mistakes(CellSum):
    """The priced false alarms and misses of a fusion that alarms above a log-likelihood ratio."""

    is_smooth = False
    prices: tuple[float, float]
    threshold: float

    @classmethod
    def at_prior(cls, prior: float) -> "Mistakes":
        """The least error."""
        return cls((1 - prior, prior), float(np.log1p(-prior) - np.log(prior)))

    def slopes(self, masses: Floats, rest: RatioLaw) -> Floats:
        quiet = rest.llr.searchsorted(self.threshold - log_ratio(masses), side="right")
        below, above = rest.tails
        return np.array([self.prices[0] * above[0, quiet], self.prices[1] * below[1, quiet]])

    def cells(self, masses: Floats, rest: RatioLaw) -> Floats:
        slopes = self.slopes(masses, rest)
        return np.asarray(masses[0] * slopes[0] + masses[1] * slopes[1])

    def sketch(self, masses: Floats, rest: RatioLaw) -> Floats:
        return self.cells(masses, rest)


@dataclass(frozen=True)
class SoftMistakes(CellSum):
    """The error with its corner rounded: each cell costs (μ⁻ᵏ + π⁻ᵏ)^(−1/k), not min(μ, π).

    Pooled evidence has corners that the true evidence of many sensors lacks, and a search for
    the error itself can settle on one of them. `threshold` is the log-odds against the positive.
    """

    threshold: float

    def slopes(self, masses: Floats, rest: RatioLaw) -> Floats:
        margins = _SHARPNESS * (log_ratio(masses)[..., None] + rest.llr - self.threshold)
        margins = np.nan_to_num(margins)  # a cell that both classes rule out has no mass
        priors = expit([self.threshold, -self.threshold])
        return np.array(
            [
                prior * expit(sign * margins) ** (1 + 1 / _SHARPNESS) @ row
                for prior, sign, row in zip(priors, (1, -1), rest.masses, strict=True)
            ]
        )

    def cells(self, masses: Floats, rest: RatioLaw) -> Floats:
        return np.asarray((masses * self.slopes(masses, rest)).sum(axis=0))


@dataclass(frozen=True)
class LeastRisk(CellSum):
    """Minus a divergence of the joint masses, which is the least risk of a loss that induces it."""

    terms: Callable[[Floats, Floats], Floats]
    prior: float

    @classmethod
    def of(cls, divergence: Divergence, prior: float) -> "LeastRisk":
        return cls(divergence.cells, prior)

    def cells(self, masses: Floats, rest: RatioLaw) -> Floats:
        mu = masses[1][..., None] * (self.prior * rest.masses[1])
        pi = masses[0][..., None] * ((1 - self.prior) * rest.masses[0])
        terms = self.terms(mu, pi)
        return np.asarray(-np.where(terms < np.inf, terms, _UNBOUNDED * (mu + pi)).sum(axis=-1))


INFORMATION = LeastRisk.of(
    Loss.named("logistic").divergence, 0.5
)  # the class's entropy given the codes


@dataclass(frozen=True)
class Affinity(CellSum):
    """Σ P₊ˢ P₋¹⁻ˢ, to which a word that only one class can send adds nothing."""

    s: float

    def cells(self, masses: Floats, rest: RatioLaw) -> Floats:
        return np.asarray(self._terms(masses) * self._terms(rest.masses).sum())

    def _terms(self, masses: Floats) -> Floats:
        terms = masses[1] ** self.s * masses[0] ** (1 - self.s)
        return np.where((masses[0] > 0) & (masses[1] > 0), terms, 0.0)


class Chernoff(DesignObjective):
    """The least affinity over s, which is e to the minus Chernoff information."""

    def total(self, received: Floats, rest: RatioLaw) -> Floats:
        return least_affinity([received, rest.masses])[1]

    def tangent(self, received: Floats, rest: RatioLaw) -> CellSum:
        return Affinity(float(least_affinity([received, rest.masses])[0]))


def least_affinity(outputs: list[Floats]) -> tuple[Floats, Floats]:
    """The best s for independent outputs, and their affinity there.

    Its logarithm is convex in s, so Newton's method is used, kept inside a bracket.
    """
    mixed = [np.where((masses > 0).all(axis=0), masses, 0.0) for masses in outputs]
    parts = [(np.log(masses[0]), log_ratio(masses)) for masses in mixed]
    s = np.full(np.broadcast_shapes(*(masses.shape[1:-1] for masses in outputs)), 0.5)
    low, high = np.zeros_like(s), np.ones_like(s)
    for _ in range(50):
        affinity, slope, curvature = np.ones_like(s), np.zeros_like(s), np.zeros_like(s)
        for log_negative, llr in parts:
            terms = np.exp(log_negative + s[..., None] * llr)
            total = terms.sum(axis=-1)
            mean = (terms * llr).sum(axis=-1) / total
            affinity, slope = affinity * total, slope + mean
            curvature += (terms * (llr - mean[..., None]) ** 2).sum(axis=-1) / total
        low, high = np.where(slope < 0, s, low), np.where(slope > 0, s, high)
        aim = np.clip(s - slope / curvature, 0, 1)
        aim = np.where((low <= aim) & (aim <= high), aim, (low + high) / 2)
        if not (np.abs((aim - s) * slope) > 1e-17).any():
            break
        s = aim
    return s, affinity
