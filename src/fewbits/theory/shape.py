"""Verdicts on the shape of a tabulated function, each "no" with a witness."""

from dataclasses import dataclass

import numpy as np

from fewbits.theory.envelope import lower_hull
from fewbits.theory.sampling import Tabulation

_BULGE_TOLERANCE = 1e-9
_JUMP_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Verdict:
    """A yes or a no, usable as a bool. A no has a `witness`, which `reason` puts into words."""

    holds: bool
    reason: str = ""
    witness: float | tuple[float, ...] | None = None

    def __bool__(self) -> bool:
        return self.holds


def convexity(table: Tabulation, symbol: str) -> Verdict:
    """Test convexity. The witness is three points, the middle one above the others' chord."""
    # Of the many witnesses, one near the origin is the easiest to read.
    return _convexity_within(table, symbol, 4) and _convexity_within(table, symbol, np.inf)


@np.errstate(all="ignore")
def _convexity_within(table: Tabulation, symbol: str, reach: float) -> Verdict:
    finite = np.flatnonzero(np.isfinite(table.values) & (np.abs(table.nodes) <= reach))
    span = slice(finite[0], finite[-1] + 1)
    nodes, values = table.nodes[span], table.values[span]
    hull = finite[lower_hull(table.nodes[finite], table.values[finite])] - finite[0]
    # A long chord is accurate only near the end that it is drawn from, so draw it from both.
    floor = np.maximum(
        np.interp(nodes, nodes[hull], values[hull]),
        np.interp(-nodes, -nodes[hull[::-1]], values[hull[::-1]]),
    )
    tolerance = _BULGE_TOLERANCE + table.grain
    allowed = tolerance * (table.height + np.abs(floor)) + table.noise[span]
    bulge = np.where(np.isinf(values), 1e300, values - floor - allowed)
    if bulge.max() <= 0:
        return Verdict(True)
    worst = int(np.argmax(bulge))
    after = np.searchsorted(hull, worst)
    left, middle, right = nodes[[hull[after - 1], worst, hull[after]]].tolist()
    reason = f"{symbol}({middle:.4g}) is above the chord from {left:.4g} to {right:.4g}"
    return Verdict(False, reason, (left, middle, right))


@np.errstate(all="ignore")
def continuity(table: Tabulation) -> Verdict:
    """Test continuity. The witness is the place of a jump."""
    nodes, values = table.nodes, table.values
    touching = np.diff(nodes) <= 1e-15 * np.maximum(np.abs(nodes[1:]), 1e-6)
    size = table.height + np.minimum(np.abs(values[1:]), np.abs(values[:-1]))
    allowed = (_JUMP_TOLERANCE + table.grain) * size
    jumps = np.flatnonzero(touching & (np.abs(np.diff(values)) > allowed))
    if not jumps.size:
        return Verdict(True)
    first = jumps[np.argmin(np.abs(nodes[jumps]))]
    place = round(float(nodes[first]), 12) + 0.0
    reason = f"φ jumps from {values[first]:.4g} to {values[first + 1]:.4g} at {place:.4g}"
    return Verdict(False, reason, place)
