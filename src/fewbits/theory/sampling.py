"""Tabulate a function of one variable so that its kinks and jumps fall on nodes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function

ROUNDING = 8 * float(np.finfo(np.float64).eps)
_SINGLE_ROUNDING = 64 * float(np.finfo(np.float32).eps)  # exp magnifies its argument's rounding
_CHORD_TOLERANCE = 1e-6
_KINK_TOLERANCE = 1e-11
_SLOWEST_DECAY = 0.95  # Steps that shrink more slowly than this are taken to sum to infinity.
_ROUNDS = 52  # Enough halvings to pin a jump between two neighbouring floats.
_SPLITS_PER_ROUND = 1024  # Bounds the work on a function that oscillates without end.


def octaves(low: int, high: int, steps: int) -> Floats:
    """Return `steps` even steps in each octave of [2**low, 2**high): 0.5, 1 and 3 are all exact."""
    return np.outer(2.0 ** np.arange(low, high), 1 + np.arange(steps) / steps).ravel()


def typical_height(*deviations: Floats) -> float:
    """Return a unit for tolerances: the least median size of the finite, non-zero deviations."""
    sizes = [np.abs(part[np.isfinite(part) & (part != 0)]) for part in deviations]
    return min((float(np.median(size)) for size in sizes if size.size), default=1.0)


def grain_of(function: Function, grid: Floats) -> float:
    """Return the relative error to forgive a function that gives single precision; else 0."""
    values = function(grid * np.pi)  # off the round numbers, where short values are no sign
    values = np.unique(values[np.abs(values) <= np.finfo(np.float32).max])
    # The few values of a step function may be exact, however short they are.
    single = values.size > 32 and np.array_equal(values, values.astype(np.float32))
    return _SINGLE_ROUNDING if single else 0.0


@dataclass(frozen=True)
class Tabulation:
    """A function's values at sorted nodes, with the height that its tolerances are shares of."""

    nodes: Floats
    values: Floats
    height: float
    grain: float = 0.0

    @property
    def noise(self) -> Floats:
        """Rounding error at each node, allowing for terms as large as the node that cancel."""
        return rounding_error(self.nodes, self.values, self.height)


def rounding_error(nodes: Floats, values: Floats | float, height: float) -> Floats:
    """Bound the rounding error of `values`; see `Tabulation.noise`."""
    error: Floats = ROUNDING * (np.abs(values) + height * (1 + np.abs(nodes)))
    return error


def tabulate(function: Function, grid: Floats, centre: float, height: float) -> Tabulation:
    """Halve the intervals of `grid` until chords fit, following each kink or jump to its place.

    Values far from `centre` only matter under tiny weights, so their chords may fit loosely.
    """
    nodes, values = [grid], [function(grid)]
    left, right = np.stack([grid, values[0]])[:, :-1], np.stack([grid, values[0]])[:, 1:]
    for depth in range(_ROUNDS):
        at = (left[0] + right[0]) / 2
        middle = np.stack([at, function(at)])
        nodes.append(at)
        values.append(middle[1])
        if depth:
            split = _worst_fits(left, middle, right, centre, height)
            left, middle, right = left[:, split], middle[:, split], right[:, split]
        if not middle.size:
            break
        left, right = np.hstack([left, middle]), np.hstack([middle, right])
    unique, first = np.unique(np.concatenate(nodes), return_index=True)
    return Tabulation(unique, np.concatenate(values)[first], height)


def _worst_fits(
    left: Floats, middle: Floats, right: Floats, centre: float, height: float
) -> NDArray[np.intp]:
    """Choose the intervals to halve again. Each argument is a row of nodes over a row of values."""
    error = np.abs(middle[1] - (left[1] + right[1]) / 2)
    error[np.isnan(error)] = 0
    error[np.isinf(left[1]) != np.isinf(right[1])] = np.inf
    size = height + np.abs(np.minimum(left[1], right[1]) - centre)
    misfit = error / size * height / size
    # The two halves of a smooth interval bend alike; a half that bends far more hides a kink.
    sibling = np.roll(error, error.size // 2)
    floor = _KINK_TOLERANCE * size + rounding_error(middle[0], size + abs(centre), height)
    broken = (error > 2 * sibling + floor) | (error > 0.1 * size + floor)
    rough = broken | (misfit > _CHORD_TOLERANCE)
    split = np.flatnonzero(rough & (left[0] < middle[0]) & (middle[0] < right[0]))
    urgency = (misfit + broken)[split] / (1 + np.abs(middle[0, split]))
    return split[np.argsort(-urgency)[:_SPLITS_PER_ROUND]]


def limit(terms: Floats, noise: Floats, height: float) -> float:
    """Return the limit of a function sampled at geometric steps: ±inf, or NaN if it has none."""
    if terms.size < 4 or not np.isfinite(terms[-4:]).all():
        return float(terms[-1]) if terms.size else np.nan
    value = _power_law_limit(terms, noise)
    if not np.isnan(value):
        return 0.0 if abs(value) <= 1e-9 * height else value
    steps = np.diff(terms[-4:])
    if abs(steps[-1]) <= noise[-1]:
        # Late terms carry the most rounding error: take the first that all later ones agree with.
        agreed = np.triu(~(np.abs(terms - terms[:, None]) <= noise)).sum(axis=1) == 0
        value = terms[np.argmax(agreed)]
        value = terms[-1] if abs(value - terms[-1]) <= 1e-12 * height else value
    elif np.all(steps[1:] / steps[:-1] >= _SLOWEST_DECAY):
        value = np.copysign(np.inf, steps[-1])
    elif abs(steps[-1]) <= 1e-6 * height:
        value = terms[-1]
    return 0.0 if abs(value) <= 1e-12 * height else float(value)


def _power_law_limit(terms: Floats, noise: Floats) -> float:
    """Sum the rest of a tail whose steps shrink by a steady ratio; NaN if they do not."""
    clear = np.flatnonzero(np.abs(np.diff(terms)) > 1e3 * noise[1:])
    last = clear[-1] + 1 if clear.size else 0
    if last < 3:
        return np.nan
    steps = np.diff(terms[last - 3 : last + 1])
    earlier, ratio = steps[1:] / steps[:-1]
    if not (0 < ratio < _SLOWEST_DECAY and abs(ratio / earlier - 1) < 0.02):
        return np.nan
    rest = steps[-1] * ratio / (1 - ratio)
    foretold = terms[last] + rest * (1 - ratio ** (terms.size - 1 - last))
    return float(terms[last] + rest) if abs(foretold - terms[-1]) <= noise[-1] else np.nan
