"""Choose one sensor's levels from a histogram, with the fusion re-optimised at every step.

`histogram[interval, statistic, cell]` sums the rows that fall in a candidate interval of the
sensor and in a cell of the other sensors. The last interval holds the missing readings. A map
from interval to level costs the sum of a `Criterion` over its (level, cell) pairs, plus a price
for each level and for each cut that a level needs only because it is a union of intervals.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats
from fewbits.search.cost import Cost, pair_cost
from fewbits.search.jit import inlined, vector_kernel, vector_leaf, whole

# What the statistics are, and what a cell costs.
NEWTON = 0  # (gradient, curvature) pairs; minus twice the gain of a ridge Newton step
BRIER = 1  # class masses; an estimate of the squared error on new rows
SOFT_ERROR = 2  # class masses; a smooth estimate of the errors on new rows
ERROR = 3  # class masses; the errors on these rows, plus `optimism` times their squared error
TABULATED = 4  # two class masses; the least φ-risk on these rows
ENTROPY = 5  # class masses; the least cross-entropy on these rows

# What `improve_levels` does to a map.
SPLIT = 0  # open new levels while that pays
SHIFT = 1  # and then move each cut once
QUICK = 2  # and then reassign intervals once
AFRESH = 3  # the same, from a single level
THOROUGH = 4  # all three steps, until nothing improves
CENTRE = 5  # move each cut to the median of its posterior

_ROUNDS = 30
_TOLERANCE = 1e-10
_NO_TABLE = Cost(np.zeros((1, 5)), np.ones(2), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0, 0.0)


class Criterion(NamedTuple):
    """The cost of a cell.

    `prior` holds each statistic's pseudo-count. For two statistics it is a tuple, whose length
    the compiler knows, so that the two-class case unrolls. `optimism` sets how much worse new
    rows are expected to fare than the rows that set a cell's rates.
    """

    kind: int
    prior: Any
    optimism: float
    table: Cost

    @classmethod
    def of(
        cls, kind: int, prior: Floats, optimism: float = 0.0, table: Cost = _NO_TABLE
    ) -> "Criterion":
        known = tuple(map(float, prior)) if len(prior) == 2 else np.array(prior, dtype=np.float64)
        return cls(kind, known, optimism, table)


@inlined
def _cell_cost(sums: Floats, slot: int, cell: int, kind: int, criterion: Criterion) -> float:
    prior, optimism = criterion.prior, criterion.optimism
    if kind == NEWTON:
        gain = 0.0
        for k in range(0, len(prior), 2):
            gain += sums[slot, k, cell] ** 2 / (sums[slot, k + 1, cell] + prior[k + 1])
        return -gain
    mass = total = squares = cubes = fourths = largest = 0.0
    for k in range(len(prior)):
        smoothed = sums[slot, k, cell] + prior[k]
        mass += sums[slot, k, cell]
        total += smoothed
        squares += smoothed**2
        cubes += smoothed**3
        fourths += smoothed**4
        largest = smoothed if smoothed > largest else largest
    if kind == BRIER:
        return mass * (total**2 - squares) * (total + optimism) / total**3
    if kind == SOFT_ERROR:
        return mass * (total * cubes - fourths) * (total + optimism) / (total**2 * cubes)
    if kind == ERROR:
        return total - largest + optimism * (total - squares / (total + 1e-300))
    if kind == ENTROPY:
        entropy = 0.0
        for k in range(len(prior)):
            if sums[slot, k, cell] > 0 and mass > 0:
                entropy -= sums[slot, k, cell] * math.log(sums[slot, k, cell] / mass)
        return entropy
    return pair_cost(criterion.table, max(sums[slot, 1, cell], 0.0), max(sums[slot, 0, cell], 0.0))


@vector_leaf
def total_cost(sums: Floats, slot: int, criterion: Criterion) -> float:
    kind = criterion.kind
    total = 0.0
    # A loop for each kind: with the kind a constant, the cheap ones compile to SIMD.
    if kind == NEWTON:
        for cell in range(sums.shape[2]):
            total += _cell_cost(sums, slot, cell, whole(NEWTON), criterion)
    elif kind == BRIER:
        for cell in range(sums.shape[2]):
            total += _cell_cost(sums, slot, cell, whole(BRIER), criterion)
    elif kind == SOFT_ERROR:
        for cell in range(sums.shape[2]):
            total += _cell_cost(sums, slot, cell, whole(SOFT_ERROR), criterion)
    else:
        for cell in range(sums.shape[2]):
            total += _cell_cost(sums, slot, cell, kind, criterion)
    return total


@vector_leaf
def _add(sums: Floats, slot: int, source: Floats, row: int, keep: float, sign: float) -> None:
    for k in range(sums.shape[1]):
        for cell in range(sums.shape[2]):
            sums[slot, k, cell] = keep * sums[slot, k, cell] + sign * source[row, k, cell]


@vector_kernel
def _objective(
    histogram: Floats, level_of: Bytes, sums: Floats, criterion: Criterion, prices: Any
) -> float:
    """The price and cost of a map. Leaves each level's statistics in `sums`."""
    sums[:] = 0.0
    seen = np.zeros(len(sums), np.bool_)
    total, used = -prices[0], 0
    for interval in range(len(level_of)):
        level = whole(level_of[interval])
        _add(sums, level, histogram, interval, 1.0, 1.0)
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
    """Hand intervals one by one from one level to another: the best change, and how many."""
    source, target, step = whole(0), whole(1), walk[2]
    _add(pair, source, sums, levels[0], 0.0, 1.0)
    _add(pair, target, sums, levels[1], 0.0, 1.0)
    before = total_cost(pair, source, criterion) + total_cost(pair, target, criterion)
    best, best_count, slack = 0.0, 0, _TOLERANCE * abs(before)
    for count in range(1, walk[1] + 1):
        interval = walk[0] + (count - 1) * step
        _add(pair, source, histogram, interval, 1.0, -1.0)
        _add(pair, target, histogram, interval, 1.0, 1.0)
        change = total_cost(pair, source, criterion) + total_cost(pair, target, criterion) - before
        changes[interval] = change
        if change < best - slack:
            best, best_count = change, count
    return best, best_count


@vector_leaf
def _hand_over(histogram: Floats, level_of: Bytes, sums: Floats, interval: int, level: int) -> None:
    _add(sums, whole(level_of[interval]), histogram, interval, 1.0, -1.0)
    _add(sums, level, histogram, interval, 1.0, 1.0)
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
                change, count = _best_transfer(
                    histogram,
                    sums,
                    pair,
                    criterion,
                    (source, target),
                    (start, length, step),
                    changes,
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


@vector_kernel
def _centre_cuts(
    histogram: Floats,
    level_of: Bytes,
    gaps: Floats,
    sums: Floats,
    criterion: Criterion,
    noise: float,
) -> None:
    """Move each cut to the median of its posterior, `gaps` times exp(-cost / noise).

    Where the cost is flat and rough, its minimum is mostly luck and the median is far steadier.
    Where it is sharp, as with many rows, the two are the same.
    """
    pair = np.zeros((2, sums.shape[1], sums.shape[2]))
    changes, cut = np.empty(len(level_of)), whole(1)
    while cut < len(level_of) - 1:
        low, high = whole(level_of[cut - 1]), whole(level_of[cut])
        if low == high:
            cut += 1
            continue
        down = _run_length(level_of, cut - 1, whole(-1)) - 1
        up = _run_length(level_of, cut, whole(1)) - 1
        least = min(
            _best_transfer(
                histogram, sums, pair, criterion, (low, high), (cut - 1, down, whole(-1)), changes
            )[0],
            _best_transfer(
                histogram, sums, pair, criterion, (high, low), (cut, up, whole(1)), changes[1:]
            )[0],
        )
        changes[cut], total = 0.0, 0.0
        for place in range(cut - down, cut + up + 1):
            total += gaps[place] * math.exp((least - changes[place]) / noise)
            changes[place] = total
        median = cut - down
        while changes[median] < total / 2:
            median += 1
        for interval in range(min(cut, median), max(cut, median)):
            _hand_over(histogram, level_of, sums, interval, low if interval < median else high)
        cut = median + 1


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
def _reassign(
    histogram: Floats, level_of: Bytes, sums: Floats, criterion: Criterion, price: float
) -> None:
    """Send each interval to the level whose present scores suit it, which can form unions."""
    kind = criterion.kind
    losses = np.zeros((len(level_of), len(sums)))
    slopes = np.empty((sums.shape[1], sums.shape[2]))
    nudge = 1e-3
    for level in range(len(sums)):
        for cell in range(sums.shape[2]):
            here = _cell_cost(sums, level, cell, kind, criterion)
            for k in range(sums.shape[1]):
                kept = sums[level, k, cell]
                sums[level, k, cell] = kept + nudge
                slopes[k, cell] = (_cell_cost(sums, level, cell, kind, criterion) - here) / nudge
                sums[level, k, cell] = kept
        for interval in range(len(level_of)):
            loss = 0.0
            for k in range(sums.shape[1]):
                for cell in range(sums.shape[2]):
                    loss += histogram[interval, k, cell] * slopes[k, cell]
            losses[interval, level] = loss
    cheapest_path(losses, price, level_of)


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
    prices: tuple[float, float, float, float],
    move: int,
) -> float:
    """Change `level_of` in place to a map of at most `levels` levels; return the objective's change.

    `prices` are those of a level and of an extra cut, the rebate on each bit, and the noise in
    the cost, which only centring uses.
    """
    present, has_missing = 0, histogram[-1, 0, 0] != 0
    for level in level_of:
        present = max(present, level + 1)
    for k in range(histogram.shape[1]):
        for cell in range(histogram.shape[2]):
            has_missing |= histogram[-1, k, cell] != 0
    sums = np.empty((max(levels, present), histogram.shape[1], histogram.shape[2]))
    initial = best = _objective(histogram, level_of, sums, criterion, prices)
    if move == CENTRE:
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
                _reassign(histogram, trial, sums, criterion, prices[1])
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
        _add(sums, joined, histogram, missing, 1.0, 1.0)
        for start in range(end, -1, -1):
            if start < end:
                _add(sums, alone, histogram, start, 1.0, 1.0)
                _add(sums, joined, histogram, start, 1.0, 1.0)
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
