"""Edges that divide a continuous reading into atoms, each with a nearly constant ratio."""

import numpy as np
from scipy.special import ndtr

from fewbits.arrays import Floats
from fewbits.detection.laws import Continuous

_TAIL_MASSES = ndtr(-np.arange(0, 9.6, 0.25))  # down to 1e-21
_CROWDED = 1e-12  # smaller tails lie within rounding of a finite end of the support
_PIECES = 12  # atoms between neighbouring quantiles
_LEAST_JUMP = 1e-3  # in a log density


def grid_of(*laws: Continuous) -> tuple[Floats, Floats]:
    """The edges; and those of them at which a density stops or jumps."""
    ends = np.unique([law.support for law in laws])
    ends = ends[np.isfinite(ends)]
    anchors = np.unique(np.concatenate([ends, *map(_quantiles, laws)]))
    # Quantiles of the two classes that differ only by rounding would leave slivers.
    gaps = np.diff(anchors, prepend=-np.inf)
    crowded = gaps < 1e-9 * np.append(gaps[1:], 0.0)
    anchors = np.union1d(anchors[~crowded], ends)
    edges = np.unique(np.linspace(anchors[:-1], anchors[1:], _PIECES + 1))
    ends = np.unique(np.concatenate([ends, *(_jumps(law, edges) for law in laws)]))
    return np.union1d(edges, ends), ends


def _quantiles(law: Continuous) -> Floats:
    low, high = (_TAIL_MASSES[_CROWDED * np.isfinite(end) < _TAIL_MASSES] for end in law.support)
    points = np.concatenate([law.ppf(low), law.isf(high)])
    return np.asarray(points[np.abs(points) < 1e300])


def _jumps(law: Continuous, edges: Floats) -> Floats:
    """Where the density jumps inside its support, as a histogram's does, to the last digit."""
    inside = edges[(law.support[0] < edges) & (edges < law.support[1])]
    changes = _changes(law, inside)
    beside = np.maximum(np.append(changes[1:], 0.0), np.append(0.0, changes[:-1]))
    sudden = np.flatnonzero(changes > np.maximum(4 * beside, _LEAST_JUMP))
    lows, highs = inside[sudden], inside[sudden + 1]
    for _ in range(12 * bool(len(sudden))):
        points = np.linspace(lows, highs, 33, axis=1)
        changes = _changes(law, points)
        rows = np.flatnonzero(changes.max(axis=1) > _LEAST_JUMP)
        steepest = changes[rows].argmax(axis=1)
        lows, highs = points[rows, steepest], points[rows, steepest + 1]
    return highs


def _changes(law: Continuous, points: Floats) -> Floats:
    """How much the log density changes from each point to the next."""
    return np.nan_to_num(np.abs(np.diff(law.logpdf(points))), posinf=1e300)
