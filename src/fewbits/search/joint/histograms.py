"""Sum rows into the histograms that `levels` works on.

A column has up to a few thousand candidate intervals. Most steps need far fewer, so they are
grouped first; a group never straddles a cut of the present map.
"""

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.jit import kernel


@kernel
def group_intervals(centres: Floats, level_of: Bytes, resolution: int) -> tuple[Ints, Bytes]:
    """About `resolution` groups: each interval's group, and each group's level.

    `centres` places the ordered intervals in [0, 1). Missing stays a group of its own, the last.
    """
    group_of = np.zeros(len(level_of), np.uint16)
    grouped = np.empty(len(level_of), np.uint8)
    grouped[0] = level_of[0]
    group, every = 0, len(centres) <= resolution
    for i in range(1, len(level_of)):
        if (
            every
            or i == len(centres)
            or level_of[i] != level_of[i - 1]
            or int(centres[i] * resolution) != int(centres[i - 1] * resolution)
        ):
            group += 1
            grouped[group] = level_of[i]
        group_of[i] = group
    return group_of, grouped[: group + 1]


@kernel
def count_classes(
    ranks: Ints, group_of: Ints, places: Ints, weights: Floats, histogram: Floats
) -> None:
    """Add each row's weight; `places` is its label times the number of cells, plus its cell."""
    flat = histogram.reshape(len(histogram), -1)
    for row in range(len(ranks)):
        flat[group_of[ranks[row]], places[row]] += weights[row]


@kernel
def sum_statistics(
    ranks: Ints, group_of: Ints, cells: Ints, statistics: Floats, histogram: Floats
) -> None:
    """Add each row's (gradient, curvature) pairs; `statistics` has shape (pairs, rows, 2)."""
    for k in range(len(statistics)):
        for row in range(len(ranks)):
            group, cell = group_of[ranks[row]], cells[row]
            histogram[group, 2 * k, cell] += statistics[k, row, 0]
            histogram[group, 2 * k + 1, cell] += statistics[k, row, 1]


@kernel
def refine_cells(cells: Ints, count: int, ranks: Ints, level_of: Bytes) -> tuple[Ints, int]:
    """Split each of `count` cells by one more sensor, and number the occupied ones afresh."""
    levels = 0
    for level in level_of:
        levels = max(levels, level + 1)
    number = np.zeros(count * levels, np.uint32)
    refined = np.empty(len(cells), np.uint32)
    occupied = 0
    for row in range(len(cells)):
        key = cells[row] * levels + level_of[ranks[row]]
        if number[key] == 0:
            occupied += 1
            number[key] = occupied
        refined[row] = number[key] - 1
    return refined, occupied
