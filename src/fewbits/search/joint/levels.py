"""Choose one sensor's levels from a histogram, with the fusion re-optimised at every step.

`histogram[interval, statistic, cell]` sums the rows that fall in a candidate interval of the
sensor and in a cell of the other sensors. The last interval holds the missing readings. A map
from interval to level costs the sum of a `Criterion` over its (level, cell) pairs, plus a price
for each level and for each cut that a level needs only because it is a union of intervals.
"""

import math
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Bytes, Floats
from fewbits.jit import vector_kernel, vector_leaf, whole
from fewbits.search.criteria import NEWTON, Criterion, add_sums, total_cost
from fewbits.search.joint.unions import drop_slivers, reassign

# What `improve_levels` does to a map.
SPLIT = 0  # open new levels while that pays
SHIFT = 1  # and then move each cut once
QUICK = 2  # and then reassign intervals once
AFRESH = 3  # the same, from a single level
THOROUGH = 4  # all three steps, until nothing improves
CENTRE = 5  # drop slivers, and move each cut to the median of its posterior

_ROUNDS = 30
_TOLERANCE = 1e-10

# Of a level and of an extra cut; the rebate on a bit; and the cost's noise, for centring.
_Prices: TypeAlias = tuple[float, float, float, float]


@vector_kernel
def _objective(
    histogram: Floats, level_of: Bytes, sums: Floats, criterion: Criterion, prices: _Prices
) -> float:
    """The price and cost of a map. Leaves each level's statistics in `sums`."""
    sums[:] = 0.0
    seen = np.zeros(len(sums), np.bool_)
    total, used = -prices[0], 0
    for interval in range(len(level_of)):
        level = whole(level_of[interval])
        add_sums(sums, level, histogram, interval, 1.0, 1.0)
        if not seen[level]:
            seen[level] = True
            total += prices[0]
            if used and not used & (used - 1):  # this level takes one more bit
                total -= prices[2]
            used += 1
        elif interval < len(level_of) - 1 and level != level_of[interval - 1]:
            total += prices[1]
    for level in range(len(sums)):
        if seen[level]:
            total += total_cost(sums, level, criterion)
    return float(total)


@vector_leaf
def _best_transfer(
    histogram: Floats,
    sums: Floats,
    pair: Floats,
    criterion: Criterion,
    levels: tuple[int, int],
    walk: tuple[int, int, int],
    changes: Floats,
) -> tuple[float, int]:
    """Hand intervals one by one from one level to another: the best change, and how many.

    `walk` is the first interval, how many to try, and the direction. `changes` records each total.
    """
    source, target, step = whole(0), whole(1), walk[2]
    add_sums(pair, source, sums, levels[0], 0.0, 1.0)
    add_sums(pair, target, sums, levels[1], 0.0, 1.0)
    before = total_cost(pair, source, criterion) + total_cost(pair, target, criterion)
    best, best_count, slack = 0.0, 0, _TOLERANCE * abs(before)
    for count in range(1, walk[1] + 1):
        interval = walk[0] + (count - 1) * step
        add_sums(pair, source, histogram, interval, 1.0, -1.0)
        add_sums(pair, target, histogram, interval, 1.0, 1.0)
        change = total_cost(pair, source, criterion) + total_cost(pair, target, criterion) - before
        changes[interval] = change
        if change < best - slack:
            best, best_count = change, count
    return best, best_count


@vector_leaf
def _hand_over(histogram: Floats, level_of: Bytes, sums: Floats, interval: int, level: int) -> None:
    add_sums(sums, whole(level_of[interval]), histogram, interval, 1.0, -1.0)
    add_sums(sums, level, histogram, interval, 1.0, 1.0)
    level_of[interval] = level


@vector_leaf
def _run_length(level_of: Bytes, start: int, step: int) -> int:
    """The length of the run of one level that begins at `start`; 0 if none begins there."""
    ordered = len(level_of) - 1
    if start == ordered:
        return 1 if step > 0 else 0
    if 0 <= start - step < ordered and level_of[start - step] == level_of[start]:
        return 0
    end = start
    while 0 <= end < ordered and level_of[end] == level_of[start]:
        end += step
    return abs(end - start)


@vector_kernel
def _move_ends(
    histogram: Floats,
    level_of: Bytes,
    sums: Floats,
    criterion: Criterion,
    spare: int,
    has_missing: bool,
) -> None:
    """Give the end of one run to the level `spare`; or, if that is -1, move every cut once."""
    pair = np.zeros((2, sums.shape[1], sums.shape[2]))
    changes, missing = np.empty(len(level_of)), len(level_of) - 1
    best, best_walk = 0.0, (0, 0, 1)
    for start in range(len(level_of)):
        for step in range(1, -2, -2):
            length, source = _run_length(level_of, start, step), whole(level_of[start])
            if length == 0 or (start == missing and not has_missing):
                continue
            if length == missing and step < 0 and not has_missing:
                continue  # a lone run splits the same way from either end
            first, last = 0, len(sums) - 1
            if spare >= 0:
                first = last = spare
            elif start != missing:
                if not 0 <= start - step < missing:
                    continue
                first = last = whole(level_of[start - step])
            for target in range(first, last + 1):
                if target == source:
                    continue
                walk = (start, length, step)
                change, count = _best_transfer(
                    histogram, sums, pair, criterion, (source, target), walk, changes
                )
                if spare < 0 and count:
                    for interval in range(start, start + count * step, step):
                        _hand_over(histogram, level_of, sums, interval, target)
                    source = target
                elif change < best * (1 + _TOLERANCE):
                    best, best_walk = change, (start, count, step)
    start, count, step = best_walk
    for interval in range(start, start + count * step, step):
        level_of[interval] = spare


@vector_leaf
def posterior_median(costs: Floats, gaps: Floats, noise: float) -> int:
    """The median of the places for a cut, each weighed by its gap times exp(-cost / noise).

    Where the cost is flat and rough, its minimum is mostly luck and the median is far steadier.
    Where it is sharp, as with many rows, the two are the same.
    """
    least, total, reached = np.inf, 0.0, 0.0
    for cost in costs:
        least = min(least, cost)
    for place in range(len(costs)):
        total += gaps[place] * math.exp((least - costs[place]) / noise)
    for place in range(len(costs)):
        reached += gaps[place] * math.exp((least - costs[place]) / noise)
        if reached >= total * (0.5 - _TOLERANCE):
            return place
    return 0


@vector_kernel
def _centre_cuts(
    histogram: Floats,
    level_of: Bytes,
    gaps: Floats,
    sums: Floats,
    criterion: Criterion,
    noise: float,
) -> None:
    """Move each cut to the median of its posterior, with the fusion re-optimised."""
    pair = np.zeros((2, sums.shape[1], sums.shape[2]))
    changes, cut = np.empty(len(level_of)), whole(1)
    while cut < len(level_of) - 1:
        low, high = whole(level_of[cut - 1]), whole(level_of[cut])
        if low == high:
            cut += 1
            continue
        down = _run_length(level_of, cut - 1, whole(-1)) - 1
        up = _run_length(level_of, cut, whole(1)) - 1
        falling, rising = (cut - 1, down, whole(-1)), (cut, up, whole(1))
        _best_transfer(histogram, sums, pair, criterion, (low, high), falling, changes)
        _best_transfer(histogram, sums, pair, criterion, (high, low), rising, changes[1:])
        changes[cut], first, stop = 0.0, cut - down, cut + up + 1
        median = first + posterior_median(changes[first:stop], gaps[first:stop], noise)
        for interval in range(min(cut, median), max(cut, median)):
            _hand_over(histogram, level_of, sums, interval, low if interval < median else high)
        cut = median + 1


@vector_leaf
def _unused_level(level_of: Bytes, levels: int) -> int:
    for level in range(levels):
        used = False
        for interval in range(len(level_of)):
            used |= level_of[interval] == level
        if not used:
            return level
    return -1


@vector_kernel
def improve_levels(
    histogram: Floats,
    level_of: Bytes,
    gaps: Floats,
    levels: int,
    criterion: Criterion,
    prices: _Prices,
    move: int,
) -> float:
    """Make `level_of` a better map of at most `levels` levels; return the objective's change."""
    present, has_missing = 0, histogram[-1, 0, 0] != 0
    for level in level_of:
        present = max(present, level + 1)
    for k in range(histogram.shape[1]):
        for cell in range(histogram.shape[2]):
            has_missing |= histogram[-1, k, cell] != 0
    sums = np.empty((max(levels, present), histogram.shape[1], histogram.shape[2]))
    initial = best = _objective(histogram, level_of, sums, criterion, prices)
    if move == CENTRE:
        if criterion.kind != NEWTON:  # whose statistics do not tell the rows apart
            drop_slivers(histogram, level_of, sums, criterion)
            _objective(histogram, level_of, sums, criterion, prices)
        _centre_cuts(histogram, level_of, gaps, sums, criterion, prices[3])
        return 0.0
    if move == AFRESH:
        level_of[:], sums = 0, sums[:levels]
        best = _objective(histogram, level_of, sums, criterion, prices)
    trial = level_of.copy()
    for _ in range(_ROUNDS if move == THOROUGH else 1):
        before, step = best, SPLIT
        while step <= min(move, QUICK):
            spare = _unused_level(trial, levels) if step == SPLIT else whole(-1)
            if step == QUICK:
                reassign(histogram, trial, sums, criterion, prices[1])
            elif spare >= 0 or (step == SHIFT and (move == THOROUGH or levels > 2 or present == 2)):
                _move_ends(histogram, trial, sums, criterion, spare, has_missing)
            if not has_missing:  # or a level could be left with no rows in it
                trial[-1] = trial[-2]
            improved = False
            if _differ(trial, level_of):
                objective = _objective(histogram, trial, sums, criterion, prices)
                improved = objective < best - _TOLERANCE * abs(best)
                if improved:
                    best = objective
                    _copy(trial, level_of)
                else:
                    _copy(level_of, trial)
                    _objective(histogram, trial, sums, criterion, prices)
            if step != SPLIT or not improved:
                step += 1
        if best == before:
            break
    return best - initial


@vector_leaf
def _differ(first: Bytes, second: Bytes) -> bool:
    differ = False
    for i in range(len(first)):
        differ |= first[i] != second[i]
    return differ


@vector_leaf
def _copy(source: Bytes, target: Bytes) -> None:
    for i in range(len(source)):  # slice assignment takes Numba seconds to compile
        target[i] = source[i]
