"""Global minimisation of a·x(t) + b·y(t) over t, for many weights (a, b) at once.

The Bayes risk, the link and the conjugate Ψ all have this form. Whatever the weights, the minimum
lies on the lower convex hull of the curve (x, y). So one hull of a table of the curve finds the
right basin for every query by bisection, and a few more evaluations polish the answer.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Floats
from fewbits.theory.sampling import ROUNDING

Curve = Callable[[Floats], tuple[Floats, Floats]]
Indices = NDArray[np.intp]

_GOLDEN = (3 - 5**0.5) / 2
_GOLDEN_STEPS = 28
_HUGE = 1e300  # Stands in for +inf, so that a zero weight times it is zero.


def lower_hull(x: Floats, y: Floats) -> Indices:
    """Return the vertices of the lower convex hull, left to right; of equal points, the first."""
    order = np.lexsort((y, x))
    order = order[np.diff(x[order], prepend=-np.inf) > 0]
    hull: list[tuple[int, float, float, float]] = []
    for index, right, height in zip(
        order.tolist(), x[order].tolist(), y[order].tolist(), strict=True
    ):
        slope = -np.inf
        while hull:
            _, left, base, previous = hull[-1]
            slope = (height - base) / (right - left)
            if slope > previous or len(hull) == 1:
                break
            hull.pop()
        hull.append((index, right, height, slope))
    return np.array([vertex[0] for vertex in hull], dtype=np.intp)


class LowerEnvelope:
    """The lower envelope of a curve that is smooth between its sorted `nodes`."""

    def __init__(self, curve: Curve, nodes: Floats, x: Floats, y: Floats) -> None:
        self._curve, self._nodes = curve, nodes
        self._x, self._y = np.fmin(x, _HUGE), np.fmin(y, _HUGE)
        self._hull = lower_hull(self._x, self._y)
        self._slopes = np.diff(self._y[self._hull]) / np.diff(self._x[self._hull])

    def minimise(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Return the minimiser and the minimum for each pair of weights; b is not negative."""
        vertex = np.searchsorted(self._slopes, -a / b)
        best = self._hull[vertex]
        at, value = self._polish(a, b, best)
        # Where the hull bridges two basins, the table alone cannot settle a near tie.
        for side in (-1, 1):
            rival = self._hull[np.clip(vertex + side, 0, self._hull.size - 1)]
            lead = self._tabulated(a, b, rival) - value
            close = np.flatnonzero((np.abs(rival - best) > 2) & (lead < 1e-5 * np.abs(value)))
            if close.size:
                other_at, other = self._polish(a[close], b[close], rival[close])
                wins = other < value[close] - ROUNDING * np.abs(other)
                at[close[wins]], value[close[wins]] = other_at[wins], other[wins]
        return at, np.where(value > _HUGE / 2, np.inf, value)

    def _tabulated(self, a: Floats, b: Floats, node: Indices) -> Floats:
        return a * self._x[node] + b * self._y[node]

    def _evaluated(self, a: Floats, b: Floats, at: Floats) -> Floats:
        x, y = self._curve(at)
        return a * np.fmin(x, _HUGE) + b * np.fmin(y, _HUGE)

    def _polish(self, a: Floats, b: Floats, node: Indices) -> tuple[Floats, Floats]:
        """Minimise between the neighbours of each node, by the cheapest method that works."""
        around = np.clip(node + np.array([[-1], [0], [1]]), 0, self._nodes.size - 1)
        points, values = self._nodes[around], self._tabulated(a, b, around)
        noise = ROUNDING * (np.abs(a * self._x[node]) + np.abs(b * self._y[node]))
        at, value, done = self._newton(a, b, points, values, noise)
        rest = np.flatnonzero(~done)
        if rest.size:
            rest = rest[self._slopes_away(a[rest], b[rest], points[:, rest], (value - noise)[rest])]
        if rest.size:
            at[rest], value[rest] = self._golden(a[rest], b[rest], points[:, rest], value[rest])
        return at, value

    def _newton(
        self, a: Floats, b: Floats, points: Floats, values: Floats, noise: Floats
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Fit two parabolas in turn. Where they disagree the curve is not smooth: keep the node."""
        low, node, high = points
        # A narrow stencil is more exact, until rounding drowns its curvature.
        bend = np.abs(values[0] - 2 * values[1] + values[2])
        step = (high - low) * np.clip(np.sqrt(300 * noise / bend), 1 / 256, 1 / 4)
        guess = _parabola_vertex(points, values)
        guess = np.where((guess > low + step) & (guess < high - step), guess, node)
        stencil = np.clip(guess + step * np.array([[-1], [0], [1]]), low, high)
        at = _parabola_vertex(stencil, np.stack([self._evaluated(a, b, row) for row in stencil]))
        agree = (np.abs(at - guess) < step / 2) & (at > low) & (at < high)
        at = np.where(agree, at, node)
        value = self._evaluated(a, b, at)
        done = agree & (value <= values[1] + noise)
        return np.where(done, at, node), np.where(done, value, values[1]), done

    def _slopes_away(
        self, a: Floats, b: Floats, points: Floats, level: Floats
    ) -> NDArray[np.bool_]:
        """Say whether a small step from the node goes below `level`; at a corner it does not."""
        low, node, high = points
        probes = [self._evaluated(a, b, node + 1e-4 * (end - node)) for end in (low, high)]
        return np.minimum(*probes) < level

    def _golden(self, a: Floats, b: Floats, points: Floats, value: Floats) -> tuple[Floats, Floats]:
        low, at, high = points
        for _ in range(_GOLDEN_STEPS):
            trial = at + _GOLDEN * np.where(high - at > at - low, high - at, low - at)
            tried = self._evaluated(a, b, trial)
            better = tried < value
            at, loser = np.where(better, trial, at), np.where(better, at, trial)
            value = np.where(better, tried, value)
            low, high = np.where(loser < at, loser, low), np.where(loser > at, loser, high)
        return at, value


def _parabola_vertex(points: Floats, values: Floats) -> Floats:
    """Return the lowest point of the parabola through three rows of points, or NaN."""
    left, right = np.diff(values, axis=0) / np.diff(points, axis=0)
    share = np.where(right > left, left / (left - right), np.nan)
    vertex: Floats = (points[0] + points[1] + share * (points[2] - points[0])) / 2
    return vertex
