"""The convex function f behind a divergence, and its conjugate Ψ, found numerically."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function, weighted
from fewbits.theory.envelope import LowerEnvelope
from fewbits.theory.margins import Margins
from fewbits.theory.sampling import (
    ROUNDING,
    Tabulation,
    grain_of,
    limit,
    octaves,
    rounding_error,
    tabulate,
    typical_height,
)
from fewbits.theory.shape import convexity

_CORE = octaves(-20, 20, 8)
_OUTER = 2.0 ** np.concatenate([np.arange(21, 64), np.arange(64, 990, 4)])
_GRID = np.concatenate([[0], 1 / _OUTER[::-1], _CORE, _OUTER])
_NEAR = np.ldexp(1.0, np.arange(2, 27, 2))
_FAR = np.ldexp(1.0, np.arange(8, 201, 8))


class Generator(ABC):
    """A convex f on [0, ∞). Methods take flat arrays that are already checked."""

    grain = 0.0  # the relative error of f, where that is more than a double's

    @abstractmethod
    def cells(self, mu: Floats, pi: Floats) -> Floats:
        """Return π·f(μ/π) for each cell, or its limit where a mass is zero."""

    @property
    @abstractmethod
    def dual_range(self) -> tuple[float, float]:
        """Return β₁ = −f′(∞) and β₂ = −f′(0+), between which Ψ is finite and falling."""

    def f(self, u: Floats) -> Floats:
        """Return f(u)."""
        return self.cells(u, np.ones_like(u))

    def dual(self, beta: Floats) -> Floats:
        """Return Ψ(β), the supremum over u of −βu − f(u)."""
        low, high = self.dual_range
        # β₁ is known only to rounding, and Ψ jumps there.
        slack = 1e-13 * abs(low) if np.isfinite(low) else 0.0
        inside = (beta > low + slack) & (beta < high)
        values = np.where(beta >= high, -self.f(np.zeros(1)), np.inf)
        values[inside] = -self._envelope.minimise(beta[inside], np.ones(inside.sum()))[1]
        edge = (np.abs(beta - low) <= slack) & (beta < high)
        if edge.any():
            values[edge] = self._dual_at_edge()
        return values + 0.0

    @cached_property
    @np.errstate(all="ignore")
    def table(self) -> Tabulation:
        """Return f at nodes that include its kinks, wherever it is finite."""
        centre = float(self.f(np.ones(1))[0])
        height = typical_height(self.f(octaves(-2, 2, 4)) - centre)
        table = tabulate(self.f, _GRID, centre, height)
        finite = np.isfinite(table.values)
        return Tabulation(table.nodes[finite], table.values[finite], height)

    @cached_property
    def _envelope(self) -> LowerEnvelope:
        nodes = self.table.nodes
        return LowerEnvelope(lambda u: (u, self.f(u)), nodes, nodes, self.table.values)

    def _dual_at_edge(self) -> float:
        low = self.dual_range[0]
        return _rising_limit(-low * _NEAR - self.f(_NEAR), self.table.height + abs(low))


class FunctionGenerator(Generator):
    """A user's f, with its limits at 0 and at infinity."""

    @np.errstate(all="ignore")
    def __init__(self, function: Function) -> None:
        self._function = function
        values = function(_CORE)
        broken = np.flatnonzero(~(values > -np.inf))
        if broken.size:
            what = "NaN" if np.isnan(values[broken[0]]) else "-inf"
            raise ValueError(f"f is {what} at u = {_CORE[broken[0]]:g}")
        if not np.isfinite(function(np.ones(1))[0]):
            raise ValueError("f must be finite at u = 1")
        height = typical_height(function(octaves(-2, 2, 4)))
        self.grain = grain_of(function, _CORE)
        convex = convexity(Tabulation(_CORE, values, height, self.grain), "f")
        if not convex:
            raise ValueError(f"f must be convex, but {convex.reason}")
        self._at_zero = _far_limit(function(1 / _FAR), height)
        self._slope = _far_limit(function(_FAR) / _FAR, height)

    def cells(self, mu: Floats, pi: Floats) -> Floats:
        ratio = mu / pi
        mixed = (ratio > 1 / _FAR[-1]) & (ratio < _FAR[-1])
        values = np.where(mu > pi, weighted(mu, self._slope), weighted(pi, self._at_zero))
        # Beyond 2**±200 the limit is exact, unless it is infinite.
        mixed |= np.isinf(values) & (ratio > 0) & (ratio < np.inf)
        values[mixed] = pi[mixed] * self._function(ratio[mixed])
        return values

    @cached_property
    @np.errstate(all="ignore")
    def dual_range(self) -> tuple[float, float]:
        if np.isinf(self._at_zero):
            return 0.0 - self._slope, np.inf
        chords = (self._at_zero - self._function(1 / _NEAR)) * _NEAR
        return 0.0 - self._slope, _rising_limit(chords, self.table.height + abs(self._at_zero))


class LossGenerator(Generator):
    """The f that a tabulated loss induces: minus the least risk of each cell."""

    def __init__(self, margins: Margins) -> None:
        self._margins = margins
        self.grain = margins.table.grain

    def cells(self, mu: Floats, pi: Floats) -> Floats:
        values = np.zeros_like(mu)
        filled = (mu > 0) | (pi > 0)
        values[filled] -= self._margins.best(mu[filled], pi[filled])[1]
        return values

    @property
    def dual_range(self) -> tuple[float, float]:
        return self._margins.value_range

    def _dual_at_edge(self) -> float:
        return self.dual_range[1]


def _far_limit(terms: Floats, height: float) -> float:
    """Return a limit of a convex function, which can be +inf but never −inf."""
    if np.any(terms == np.inf):
        return np.inf
    terms = terms[np.isfinite(terms)]
    value = limit(terms, 256 * ROUNDING * (height + np.abs(terms)), height)
    return value if value > -np.inf else float(terms[-1])


def _rising_limit(terms: Floats, height: float) -> float:
    """Return the limit of terms, one for each of `_NEAR`, that convexity makes non-decreasing."""
    value = limit(terms, rounding_error(_NEAR, terms, height), height)
    return np.inf if np.isnan(value) else value
