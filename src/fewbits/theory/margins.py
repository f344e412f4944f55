"""The general path: the best margin for any function φ, found numerically."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function, weighted
from fewbits.theory.envelope import LowerEnvelope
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

# Past 2**26, formulas such as max(0, 1 - m) - max(0, -m) lose more than 1e-8 to cancellation.
_POWERS = np.ldexp(1.0, np.arange(-16, 27))
_GRID = np.concatenate(
    [[0], octaves(-24, -10, 2), octaves(-10, 10, 64), octaves(10, 26, 4), _POWERS[-1:]]
)
_ZOOMS = 12  # Each narrows a search at least 16-fold, so these end at neighbouring floats.
_UNBOUNDED = "is unbounded below, so no risk exists: it falls without end"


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
        self.at_zero = float(self._checked(np.array([0, -1e-9, 1e-9]))[0])
        if self.at_zero == np.inf:
            raise ValueError("the loss must be finite at margin 0")
        self.height = typical_height(*(phi(sign * _GRID) - self.at_zero for sign in (1, -1)))
        (self.right, ahead), (self.left, behind) = self._side(1), self._side(-1)
        nodes = np.concatenate([-behind.nodes[:0:-1], ahead.nodes])
        values = np.concatenate([behind.values[:0:-1], ahead.values])
        sound = (nodes >= -self._sound_to(-1, behind)) & (nodes <= self._sound_to(1, ahead))
        self.table = Tabulation(nodes[sound], values[sound], self.height, grain_of(phi, _GRID - 1))
        self._refuse_unbounded()
        self._refuse_pole()
        nodes = np.unique(np.r_[ahead.nodes, behind.nodes, self.right.start, self.left.start])
        for tail in (self.right, self.left):
            nodes = nodes[nodes <= tail.start] if tail.limit == -np.inf else nodes
        right, wrong = self._curve(nodes)
        self._envelope = LowerEnvelope(self._curve, nodes, right, wrong)
        self._sign_never_misleads = bool(np.all(right <= wrong))

    def __call__(self, margin: Floats) -> Floats:
        """Return φ, with each tail replaced by its limit where floats no longer follow it."""
        values = np.where(margin > self.right.start, self.right.limit, self._phi(margin))
        return np.where(margin < -self.left.start, self.left.limit, values)

    @np.errstate(all="ignore")
    def best(self, mu: Floats, pi: Floats) -> tuple[Floats, Floats]:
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
    def best_not_negative(self, mu: Floats, pi: Floats) -> tuple[Floats, Floats]:
        """Like `best`, but over margins from 0 to +inf only."""
        margin, risk = self._envelope.minimise(mu, pi)
        size = abs(self.at_zero) + self.height
        tie = risk + 2 * ROUNDING * (np.abs(risk) + np.minimum(mu, pi) * size)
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

    def _curve(self, margin: Floats) -> tuple[Floats, Floats]:
        return self(margin), self(-margin)

    def _checked(self, margin: Floats) -> Floats:
        values = self._phi(margin)
        for broken, what in ((np.isnan(values), "is NaN"), (values == -np.inf, _UNBOUNDED)):
            if broken.any():
                raise ValueError(f"the loss {what} at margin {min(margin[broken], key=abs):g}")
        return values

    def _side(self, sign: int) -> tuple[Tail, Tabulation]:
        """Tabulate t ↦ φ(sign·t) for t ≥ 0, and find how it ends."""
        powers = _POWERS[: self._powers_before_overflow(sign)]
        reach = float(powers[-1])
        grid = _GRID[reach >= _GRID]
        table = tabulate(lambda t: self._checked(sign * t + 0.0), grid, self.at_zero, self.height)
        terms = self._phi(sign * powers)
        end = limit(terms, rounding_error(powers, terms, self.height), self.height)
        if np.isnan(end):
            return Tail(np.inf, reach), table
        return _tail(lambda t: self._phi(sign * t), table, end), table

    def _powers_before_overflow(self, sign: int) -> int:
        """exp(-m) / (1 + exp(-m)) is NaN far out through no fault of the loss: stop before that."""
        broken = np.flatnonzero(~np.isfinite(self._phi(sign * _POWERS)))
        if not broken.size or broken[0] == 0:
            return _POWERS.size
        first = sign * _POWERS[broken[:1]]
        # A function may silence its own overflow, which exp reaches by 1024.
        silent = self._phi(first)[0] == -np.inf and abs(first[0]) >= 1024
        overflows = silent or self._trips(first, np.errstate(over="raise", under="raise"))
        return int(broken[0]) if overflows else _POWERS.size

    def _sound_to(self, sign: int, side: Tabulation) -> float:
        """-log(1 + tanh(m)) loses its digits well before it meets log 0: judge no shape there."""
        edge = side.nodes[np.isinf(side.values)][:1]
        if edge.size and edge[0] > 16 and self._trips(sign * edge, np.errstate(divide="raise")):
            return float(edge[0] / 3)
        return np.inf

    def _trips(self, margin: Floats, trap: np.errstate) -> bool:
        try:
            with trap:
                self._phi(margin)
        except FloatingPointError:
            return True
        return False

    def _refuse_unbounded(self) -> None:
        """φ may fall without end only in a tail, which the other must outgrow."""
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
                    f"the loss {_UNBOUNDED} as m → {sign * np.inf:+}, and the other side does "
                    "not rise fast enough to make up for it"
                )

    def _refuse_pole(self) -> None:
        """Close in on the lowest node, where a pole is out of all proportion to the rest of φ."""
        lowest = int(np.argmin(self.table.values))
        if not 0 < lowest < self.table.nodes.size - 1:
            return
        low, high = self.table.nodes[[lowest - 1, lowest + 1]]
        for _ in range(_ZOOMS):
            zoom = np.linspace(low, high, 33)
            values = self._checked(zoom)
            best = int(np.argmin(values))
            low, high = zoom[max(best - 1, 0)], zoom[min(best + 1, 32)]
        if self.at_zero - values[best] > 1e9 * self.height:
            raise ValueError(f"the loss {_UNBOUNDED} at margin {round(low, 9):g}")


def _tail(side: Function, table: Tabulation, end: float) -> Tail:
    """Find whether a tail reaches its limit `end` or only tends to it, and where.

    In floats both kinds become constant. But a tail that only tends to its limit needs about as
    long for each further digit, while one that gets there needs less and less.
    """
    nodes, offset = table.nodes, table.values - end
    distance = np.where(np.isfinite(offset) & (np.abs(offset) <= table.noise), 0, np.abs(offset))
    if np.isinf(end) or distance[-1] > 0:
        return Tail(end, float(nodes[-1]))
    remaining = np.maximum.accumulate(distance[::-1])[::-1]
    finest = max(1e-12 * table.height, 2 * ROUNDING * abs(end))
    levels = np.append(np.geomspace(min(1e8 * finest, table.height), finest, 3), 0)
    first, second, third, flat = np.searchsorted(-remaining, -levels)
    hastens = nodes[third] - nodes[second] <= 0.4 * (nodes[second] - nodes[first]) + 1e-9
    if hastens and nodes[flat] < 2**20:  # Further out, rounding alone makes 1/m look flat.
        jitter = np.abs(offset[flat + 1 : flat + 16]).max()
        low, high = nodes[max(flat - 1, 0)], nodes[flat + 1]
        for _ in range(_ZOOMS):
            zoom = np.linspace(low, high, 33)
            reached = int(np.argmax(np.abs(side(zoom) - end) <= jitter))
            low, high = zoom[max(reached - 1, 0)], zoom[reached]
        return Tail(end, float(high), attained=True)
    # Keep the digits that the tail has, up to where rounding first takes it across its limit.
    crossed = np.flatnonzero(np.sign(offset[flat:]) != np.sign(offset[flat - 1]))
    return Tail(end, float(nodes[flat - 1 + crossed[0]] if crossed.size else nodes[-1]))
