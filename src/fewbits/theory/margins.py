"""The general path: the best margin for any function φ, found numerically."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.theory.arrays import Array, Function, weighted
from fewbits.theory.envelope import Envelope
from fewbits.theory.sampling import (
    ROUNDING,
    Table,
    limit,
    octaves,
    rounding_error,
    tabulate,
    typical_height,
)

# Past 2**26, formulas such as max(0, 1 - m) - max(0, -m) lose more than 1e-8 to cancellation.
_POWERS = 2.0 ** np.arange(-16, 27)
_GRID = np.concatenate(
    [[0], octaves(-24, -10, 2), octaves(-10, 10, 64), octaves(10, 26, 4), _POWERS[-1:]]
)


@dataclass(frozen=True)
class Tail:
    """How φ ends on one side: its `limit` stands for it at margins further out than `start`."""

    limit: float
    start: float
    attained: bool = False


class Margins:
    """A table of φ on the whole line, and the margins that minimise μ·φ(α) + π·φ(−α)."""

    @np.errstate(all="ignore")
    def __init__(self, phi: Function) -> None:
        self._phi = phi
        self.at_zero = float(self._checked(np.zeros(1))[0])
        if self.at_zero == np.inf:
            raise ValueError("the loss must be finite at margin 0")
        self.height = typical_height(*(phi(sign * _GRID) - self.at_zero for sign in (1, -1)))
        (self.right, ahead), (self.left, behind) = self._side(1), self._side(-1)
        self._refuse_unbounded()
        self.table = Table(
            np.concatenate([-behind.nodes[:0:-1], ahead.nodes]),
            np.concatenate([behind.values[:0:-1], ahead.values]),
            self.height,
        )
        nodes = np.union1d(ahead.nodes, behind.nodes)
        for tail in (self.right, self.left):
            nodes = nodes[nodes <= tail.start] if tail.limit == -np.inf else nodes
        right, wrong = self._curve(nodes)
        self._envelope = Envelope(self._curve, nodes, right, wrong)
        self._sign_never_misleads = bool(np.all(right <= wrong))

    def __call__(self, margin: Array) -> Array:
        """Return φ, with each tail replaced by its limit where floats no longer follow it."""
        values = np.where(margin > self.right.start, self.right.limit, self._phi(margin))
        return np.where(margin < -self.left.start, self.left.limit, values)

    @np.errstate(all="ignore")
    def best(self, mu: Array, pi: Array) -> tuple[Array, Array]:
        """Return the best margin for each cell, and its risk. No cell may be empty."""
        major, minor = np.maximum(mu, pi), np.minimum(mu, pi)
        one, ratio = np.ones_like(major), minor / major
        margin, risk = self.best_not_negative(one, ratio)
        if not self._sign_never_misleads:
            other, other_risk = self.best_not_negative(ratio, one)
            wins = other_risk < risk - weighted(np.isfinite(risk) * ROUNDING, np.abs(risk))
            margin, risk = np.where(wins, -other, margin), np.where(wins, other_risk, risk)
        return np.where(mu > pi, margin, -margin) + 0.0, major * risk

    @np.errstate(all="ignore")
    def best_not_negative(self, mu: Array, pi: Array) -> tuple[Array, Array]:
        """Like `best`, but over margins from 0 to +inf only."""
        margin, risk = self._envelope.minimise(mu, pi)
        tie = risk + 2 * ROUNDING * (np.abs(risk) + np.minimum(mu, pi) * abs(self.at_zero))
        at_infinity = weighted(mu, self.right.limit) + weighted(pi, self.left.limit)
        attained = (self.right.attained | (mu == 0)) & (self.left.attained | (pi == 0))
        escapes = (at_infinity <= tie) & ~attained
        margin, risk = np.where(escapes, np.inf, margin), np.fmin(risk, at_infinity)
        # After a jump at 0 there is no smallest minimiser, and 1 is more use than 1e-23.
        right, wrong = self._curve(np.ones(1))
        margin[(margin < 1e-12) & (mu * right + weighted(pi, wrong) <= tie)] = 1.0
        margin[((mu + pi) * self.at_zero <= tie) & (at_infinity != -np.inf)] = 0.0
        return margin, risk

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """Return β₁ = inf φ, and β₂, which is what the best margin of a pure cell risks."""
        margin, least = self.best(np.ones(1), np.zeros(1))
        with np.errstate(all="ignore"):
            return float(least[0]), float(self(-margin)[0])

    def _curve(self, margin: Array) -> tuple[Array, Array]:
        return self(margin), self(-margin)

    def _checked(self, margin: Array) -> Array:
        values = self._phi(margin)
        broken = np.flatnonzero(~(values > -np.inf))
        if broken.size:
            first = broken[np.argmin(np.abs(margin[broken]))]
            what = "NaN" if np.isnan(values[first]) else "unbounded below, so no risk exists,"
            raise ValueError(f"the loss is {what} at margin {margin[first]:g}")
        return values

    def _side(self, sign: int) -> tuple[Tail, Table]:
        """Tabulate t ↦ φ(sign·t) for t ≥ 0, and find how it ends."""
        powers = _POWERS[: self._powers_before_overflow(sign)]
        reach = float(powers[-1])
        grid = _GRID[reach >= _GRID]
        table = tabulate(lambda t: self._checked(sign * t + 0.0), grid, self.at_zero, self.height)
        terms = self._phi(sign * powers)
        end = limit(terms, rounding_error(powers, terms, self.height), self.height)
        if np.isnan(end):
            return Tail(np.inf, reach), table
        return _tail(table, end), table

    def _powers_before_overflow(self, sign: int) -> int:
        """exp(-m) / (1 + exp(-m)) is NaN far out through no fault of the loss: stop before that."""
        broken = np.flatnonzero(~np.isfinite(self._phi(sign * _POWERS)))
        if broken.size and broken[0] > 0:
            try:
                with np.errstate(over="raise", under="raise"):
                    self._phi(sign * _POWERS[broken[:1]])
            except FloatingPointError:
                return int(broken[0])
        return _POWERS.size

    def _refuse_unbounded(self) -> None:
        """φ may fall without bound only if the other side rises faster than any multiple of it."""
        far = min(self.right.start, self.left.start) * np.array([0.5, 1.0])
        for sign, falling, rising in ((1, self.right, self.left), (-1, self.left, self.right)):
            if falling.limit > -np.inf:
                continue
            gain = self.at_zero - self._phi(sign * far)
            cost = self._phi(-sign * far) - self.at_zero
            outgrown = (
                gain[1] <= 0 or cost[1] == np.inf or cost[1] / cost[0] > 1.01 * gain[1] / gain[0]
            )
            if rising.limit < np.inf or not outgrown:
                raise ValueError(
                    "the loss is unbounded below, so no risk exists: η·φ(m) + (1 − η)·φ(−m) falls "
                    f"without end as m → {sign * np.inf:+}, for η near 1"
                )


def _tail(table: Table, end: float) -> Tail:
    """Find whether a tail reaches its limit `end` or only tends to it, and where.

    In floats both kinds become constant. But a tail that only tends to its limit needs about as
    long for each further four digits, while one that gets there needs less and less.
    """
    nodes, offset = table.nodes, table.values - end
    distance = np.where(np.isfinite(offset) & (np.abs(offset) <= table.noise), 0, np.abs(offset))
    if np.isinf(end) or distance[-1] > 0:
        return Tail(end, float(nodes[-1]))
    remaining = np.maximum.accumulate(distance[::-1])[::-1]
    levels = table.height * np.array([1e-4, 1e-8, 1e-12, 0])
    first, second, third, flat = np.searchsorted(-remaining, -levels)
    if nodes[third] - nodes[second] <= 0.4 * (nodes[second] - nodes[first]) + 1e-9:
        return Tail(end, float(nodes[flat]), attained=True)
    # Keep the digits that the tail has, up to where rounding first takes it across its limit.
    crossed = nodes[flat:][np.sign(offset[flat:]) != np.sign(offset[flat - 1])]
    return Tail(end, float(crossed[0] if crossed.size else nodes[-1]))
