"""Blackwell dominance: one quantizer is at least as good as another for every prior and loss."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewbits.arrays import Floats
from fewbits.theory.arrays import masses

# Row 0 is P(z | Y = +1) and row 1 is P(z | Y = −1), as floats or as exact fractions.
Conditionals = NDArray[Any]

_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Dominance:
    """True with a `garbling`, or false with a `prior` at which the second quantizer errs less.

    `gap` is how much less it errs there, the most over all priors.
    """

    holds: bool
    prior: float | Fraction | None
    gap: float | Fraction
    _first: Conditionals = field(repr=False, compare=False)
    _second: Conditionals = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.holds

    @cached_property
    def garbling(self) -> Floats | None:
        """K[z, z′], with rows that sum to 1, such that `first @ K == second` in each class."""
        if not self.holds:
            return None
        return _garbling(self._first.astype(np.float64), self._second.astype(np.float64))


def dominates(first: tuple[ArrayLike, ArrayLike], second: tuple[ArrayLike, ArrayLike]) -> Dominance:
    """Test whether `first` errs no more than `second` at every prior.

    Each is a pair: the probability of each level in the positive class, and in the negative.
    Fractions give an exact answer.
    """
    one, two = _conditionals(first, "first"), _conditionals(second, "second")
    exact = one.dtype == two.dtype == object
    if not exact:
        one, two = one.astype(np.float64), two.astype(np.float64)
    # Both errors are piecewise linear in the prior, so they need comparing only at their kinks.
    priors = np.concatenate([_by_kink(one)[1], _by_kink(two)[1]])
    gaps = _errors(one, priors) - _errors(two, priors)
    worst = np.argmax(gaps)
    if gaps[worst] <= (0 if exact else _TOLERANCE):
        return Dominance(True, None, 0.0, one, two)
    return Dominance(False, priors.item(worst), gaps.item(worst), one, two)


def _conditionals(pair: tuple[ArrayLike, ArrayLike], name: str) -> Conditionals:
    if len(pair) != 2:
        raise ValueError(f"{name} must be a pair: the positive and the negative class's levels")
    rows: Conditionals = np.stack(masses(*pair, names=f"the two distributions of {name}"))
    if rows.ndim != 2:
        raise ValueError(f"the two distributions of {name} must be one-dimensional")
    if np.abs(rows.sum(axis=1) - 1).max() > 1e-6:
        totals = " and ".join(f"{total:g}" for total in rows.sum(axis=1))
        raise ValueError(f"the two distributions of {name} must each sum to 1, got {totals}")
    given = np.array(pair, dtype=object)
    if all(isinstance(value, Rational) for value in given.flat):
        rows = given * Fraction(1)
    normalised: Conditionals = rows / rows.sum(axis=1, keepdims=True)
    return normalised


def _by_kink(rows: Conditionals) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return the levels in use, ordered by the prior above which each is called positive."""
    used = np.flatnonzero(rows.sum(axis=0) > 0)
    kinks = rows[1, used] / rows[:, used].sum(axis=0)
    order = np.argsort(kinks, kind="stable")
    return used[order], kinks[order]


def _errors(rows: Conditionals, priors: NDArray[Any]) -> NDArray[Any]:
    levels, kinks = _by_kink(rows)
    running = np.insert(np.cumsum(rows[:, levels], axis=1), 0, 0, axis=1)
    detected, false_alarms = running[:, np.searchsorted(kinks, priors)]
    errors: NDArray[Any] = priors * (1 - detected) + (1 - priors) * false_alarms
    return errors


def _garbling(first: Floats, second: Floats) -> Floats:
    """Fill each of the second's levels from a run of the first's, taken in order of posterior.

    The run with the right mass and the right mix of classes is the least spread out way to fill
    a level, so what is left can always fill the rest. No linear program is needed.
    """
    levels, mix = _by_kink(first)
    left = first[:, levels].sum(axis=0)
    flows = np.zeros((first.shape[1], second.shape[1]))
    for target in _by_kink(second)[0]:
        size = second[:, target].sum()
        edges, negatives = (np.append(0, np.cumsum(part)) for part in (left, left * mix))
        starts = np.unique(np.clip(np.append(edges, edges - size), 0, max(edges[-1] - size, 0)))
        caught = np.interp(starts + size, edges, negatives) - np.interp(starts, edges, negatives)
        start = np.interp(second[1, target], np.maximum.accumulate(caught), starts)
        flows[levels, target] = np.minimum(np.diff(np.clip(edges, start, start + size)), left)
        left -= flows[levels, target]
    flows[flows.sum(axis=1) == 0, 0] = 1  # A level that is never sent may go anywhere.
    garbling: Floats = flows / flows.sum(axis=1, keepdims=True)
    return garbling
