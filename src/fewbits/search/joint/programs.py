"""Dynamic programs over one sensor's intervals, the last of which holds the missing readings."""

import numpy as np

from fewbits.arrays import Bytes, Floats
from fewbits.jit import vector_kernel, whole
from fewbits.search.criteria import Criterion, add_sums, total_cost


@vector_kernel
def cheapest_path(losses: Floats, price: float, level_of: Bytes) -> None:
    """Viterbi: the map with the least `losses[interval, level]` plus `price` for each cut."""
    missing, levels = losses.shape[0] - 1, losses.shape[1]
    paths = np.zeros(levels)
    came_from = np.empty((missing + 1, levels), np.uint8)
    best = 0
    for interval in range(missing):
        previous, switching = best, paths[best] + price
        for level in range(levels):
            came_from[interval, level] = previous if switching < paths[level] else level
            paths[level] = min(paths[level], switching) + losses[interval, level]
        for level in range(levels):
            if paths[level] < paths[best]:
                best = level
    for interval in range(missing - 1, -1, -1):
        level_of[interval] = best
        best = whole(came_from[interval, best])
    best = whole(level_of[max(missing - 1, 0)])
    for level in range(levels):
        if losses[missing, level] < losses[missing, best]:
            best = level
    level_of[missing] = best


@vector_kernel
def best_intervals(histogram: Floats, levels: int, criterion: Criterion) -> Bytes:
    """The exactly cheapest map in which each level is one interval, by dynamic programming.

    Missing readings join whichever level suits them, or take one of their own.
    """
    missing = len(histogram) - 1
    sums = np.zeros((2, histogram.shape[1], histogram.shape[2]))
    alone, joined = whole(0), whole(1)
    # cheapest[end, used, placed]: intervals before `end` in `used` levels, missing placed or not.
    cheapest = np.full((missing + 1, levels + 1, 2), np.inf)
    came_from = np.zeros((missing + 1, levels + 1, 2, 2), np.int64)
    cheapest[0, 0, 0] = 0.0
    for end in range(missing + 1):
        sums[:] = 0.0
        add_sums(sums, joined, histogram, missing, 1.0, 1.0)
        for start in range(end, -1, -1):
            if start < end:
                add_sums(sums, alone, histogram, start, 1.0, 1.0)
                add_sums(sums, joined, histogram, start, 1.0, 1.0)
            elif end > 0:
                continue  # an empty segment, for the missing readings alone, is tried at the start
            costs = (total_cost(sums, alone, criterion), total_cost(sums, joined, criterion))
            for used in range(levels):
                for way in range(3):
                    was, now = way // 2, min(way, 1)
                    cost = cheapest[start, used, was] + costs[now - was]
                    if cost < cheapest[end, used + 1, now]:
                        cheapest[end, used + 1, now] = cost
                        came_from[end, used + 1, now, 0] = start
                        came_from[end, used + 1, now, 1] = was
    level_of = np.zeros(len(histogram), np.uint8)
    end, used, placed = missing, 1, 1
    for count in range(2, levels + 1):
        if cheapest[end, count, 1] < cheapest[end, used, 1]:
            used = count
    for level in range(used - 1, -1, -1):
        start, was = came_from[end, level + 1, placed, 0], came_from[end, level + 1, placed, 1]
        level_of[start:end] = level
        if was != placed:
            level_of[missing] = level
        end, placed = start, was
    if level_of[0]:  # missing came first, alone; levels are numbered in order of appearance
        for interval in range(missing):
            level_of[interval] -= 1
        level_of[missing] = used - 1
    return level_of
