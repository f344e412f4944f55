"""Whether two losses or divergences rank all quantizers alike, and a counterexample if not."""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.conditions import POSTERIORS, TOLERANCE, bayes_curve, is_affine
from fewbits.theory.divergence import Divergence
from fewbits.theory.envelope import Indices
from fewbits.theory.loss import DivergenceLike, as_divergence

_TENTHS = np.arange(1, 10) / 10
_CLEAR_LEAD = 1e-3


@dataclass(frozen=True)
class Equivalence:
    """True when f₁(u) = c·f₂(u) + a·u + b with c > 0. Otherwise the constants are NaN."""

    holds: bool
    c: float = np.nan
    a: float = np.nan
    b: float = np.nan

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A reading with four values and class masses `mu` and `pi`, and two ways to quantize it.

    Each quantizer is a matrix of Q(z|x). `first` and `second` are the (μ, π) of their levels.
    """

    mu: Floats
    pi: Floats
    first_quantizer: Floats
    second_quantizer: Floats

    @property
    def first(self) -> tuple[Floats, Floats]:
        return self.mu @ self.first_quantizer, self.pi @ self.first_quantizer

    @property
    def second(self) -> tuple[Floats, Floats]:
        return self.mu @ self.second_quantizer, self.pi @ self.second_quantizer


def equivalent(first: DivergenceLike, second: DivergenceLike) -> bool:
    """Say whether the two rank any two quantizers alike, under every distribution."""
    return bool(equivalence(first, second))


def equivalence(first: DivergenceLike, second: DivergenceLike) -> Equivalence:
    """Test universal equivalence, and find the constants that tie the first f to the second."""
    generators = [as_divergence(x).generator for x in (first, second)]
    one, two = map(bayes_curve, generators)
    grain = max(generator.grain for generator in generators)
    finite = np.isfinite(one)
    if is_affine(one) != is_affine(two) or np.any(finite != np.isfinite(two)):
        return Equivalence(False)
    flat = is_affine(one)
    eta, one, two = POSTERIORS[finite], one[finite], two[finite]
    # In terms of H the relation is H₁ = c·H₂ − a·η − b·(1 − η). The weights keep a curve that
    # is unbounded at the ends from swamping the middle.
    weight = np.minimum(4 * eta * (1 - eta), 0.04)
    affine = -np.stack([eta, 1 - eta], axis=1) * weight[:, None]
    curves = np.stack([one, two], axis=1) * weight[:, None]
    lines = np.linalg.lstsq(affine, curves)[0]
    bend_one, bend_two = (curves - affine @ lines).T
    c = 1.0 if flat else float(bend_one @ bend_two / (bend_two @ bend_two))
    size = np.abs(curves @ np.diag([1, c])).max()
    noise = 1e-13 * size
    misfit = np.abs(bend_one - c * bend_two).max()
    if not flat and (c <= 0 or misfit > TOLERANCE * np.ptp(bend_one) + noise + grain * size):
        return Equivalence(False)
    a, b = (0.0 if abs(x) < 1e3 * noise else float(x) for x in lines @ np.array([1, -c]))
    return Equivalence(True, c, a, b)


def counterexample(first: DivergenceLike, second: DivergenceLike) -> Counterexample:
    """Build two quantizers such that `first` prefers the first and `second` the second."""
    one, two = as_divergence(first), as_divergence(second)
    if equivalent(one, two):
        raise ValueError(f"{one.name} and {two.name} are equivalent, so no counterexample exists")
    for divergence in (one, two):
        if is_affine(bayes_curve(divergence.generator)):
            raise ValueError(f"{divergence.name} is affine, so it prefers no quantizer to another")
    # Round posteriors make an example that can be checked by hand, so try them first.
    lead, share, eta = _disagreement(one, two, _TENTHS)
    if not lead > _CLEAR_LEAD:
        lead, share, eta = _disagreement(one, two, POSTERIORS[::2])
    if not lead > 1e-13:
        raise ValueError(f"{one.name} and {two.name} differ too little to show in floats")
    mass = np.repeat([share, 1 - share], 2) / 2
    levels = np.eye(3)
    return Counterexample(mass * eta, mass * (1 - eta), levels[[0, 1, 2, 2]], levels[[0, 0, 1, 2]])


@np.errstate(all="ignore")
def _disagreement(one: Divergence, two: Divergence, grid: Floats) -> tuple[float, float, Floats]:
    """Find a pair of posteriors that `one` most wants kept apart, and a pair that `two` does.

    Return each side's lead, the first pair's share of the mass, and the four posteriors.
    """
    pairs = np.stack(np.triu_indices(grid.size, 1))
    gains = np.stack([_gain_from_splitting(divergence, grid, pairs) for divergence in (one, two)])
    usable = np.isfinite(gains).all(axis=0)
    if not usable.any():
        return 0.0, 0.0, grid
    pairs, gains = pairs[:, usable], gains[:, usable]
    gains /= gains.max(axis=1, keepdims=True)
    surplus = gains[0] - gains[1] * (gains[0] @ gains[1]) / (gains[1] @ gains[1])
    chosen = [np.argmax(surplus), np.argmin(surplus)]
    (one_first, one_second), (two_first, two_second) = gains[:, chosen]
    total = gains[:, chosen].sum()
    lead = (one_first * two_second - two_first * one_second) / total
    return lead, (one_second + two_second) / total, grid[pairs[:, chosen].T.ravel()]


def _gain_from_splitting(divergence: Divergence, grid: Floats, pairs: Indices) -> Floats:
    middles, place = np.unique(grid[pairs].mean(axis=0), return_inverse=True)
    merged = bayes_curve(divergence.generator, middles)[place]
    gain: Floats = merged - bayes_curve(divergence.generator, grid)[pairs].mean(axis=0)
    return np.maximum(gain, 0)
