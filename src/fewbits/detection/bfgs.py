"""BFGS with a weak Wolfe line search, after Lewis and Overton.

A cut is often best exactly where a density jumps. SciPy's line searches give up at such a kink,
whereas this one lets the method converge onto it. For histograms at a false-alarm rate, SciPy's
BFGS and L-BFGS-B end at worse designs and take longer; for normal readings they gain nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats

_FIRST_STEP = 0.05
_SHORTEST_STEP = 1e-11
_ROUNDING = 4e-16


class Iterate(NamedTuple):
    x: Floats
    value: float
    gradient: Floats


def minimise(
    function: Callable[[Floats], Iterate], start: Floats, evaluations: int, tolerance: float
) -> Iterate:
    """Descend until the steps are shorter than `tolerance`. Variables should be of order one."""
    here = function(start)
    size = np.abs(here.gradient).max(initial=0.0)
    if not 1e-290 < size < np.inf:
        return here
    inverse = np.eye(len(start)) * _FIRST_STEP
    first = True
    while evaluations > 0:
        direction = -inverse @ (here.gradient / size)
        direction /= max(np.abs(direction).max(), 1.0)
        there, used = _line_search(function, here, direction, evaluations)
        evaluations -= used
        step, change = there.x - here.x, (there.gradient - here.gradient) / size
        here, curvature = there, step @ change
        if np.abs(step).max() < tolerance or not curvature > 0:
            break
        if first:
            inverse, first = np.eye(len(start)) * curvature / (change @ change), False
        mapped = inverse @ change / curvature
        inverse += np.outer(step, step) * ((1 + change @ mapped) / curvature)
        inverse -= np.outer(step, mapped) + np.outer(mapped, step)
    return here


def _line_search(
    function: Callable[[Floats], Iterate], here: Iterate, direction: Floats, evaluations: int
) -> tuple[Iterate, int]:
    """A point that is lower and less steep, or else the lowest seen; and the evaluations spent."""
    slope, reach = here.gradient @ direction, np.abs(direction).max()
    low, high, length, best, used = 0.0, np.inf, 1.0, here, 0
    while used < evaluations and slope < 0 and (high - low) * reach > _SHORTEST_STEP:
        there, used = function(here.x + length * direction), used + 1
        if not there.value <= here.value + 1e-4 * length * slope + _ROUNDING * abs(here.value):
            high = length
        elif there.gradient @ direction < 0.9 * slope and length * reach < 100:
            low, best = length, there
        else:
            return there, used
        length = 3 * low if high == np.inf else (low + high) / 2 if low else high / 4
    return best, used
