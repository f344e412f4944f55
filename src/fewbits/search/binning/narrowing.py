"""A trend together with other limits: exact among candidates that close in on the best cuts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.search.binning.limits import Limits, large_enough, size_between
from fewbits.search.binning.trends import Spans, best_path
from fewbits.search.cost import Cost, cell_cost
from fewbits.search.jit import kernel
from fewbits.search.leaf import leaf

_WIDE_ROUNDS = 3  # in which bins may still be split anywhere
_SHRINK = 4  # of the window round each cut, from one round to the next


class Found(NamedTuple):
    """Edges and their cost, which is infinite if nothing fits."""

    edges: Ints
    cost: float


def spans_of(sums: Floats, points: Ints, cost: Cost, limits: Limits) -> Spans:
    """Every bin that starts and stops at one of `points`."""
    table = np.zeros((3, len(points), len(points)))
    _describe(cost, sums, points, limits.least, limits.most, table)
    return Spans(table[0], table[1], table[1], table[2])


def best_of(sums: Floats, points: Ints, cost: Cost, limits: Limits, trend: str | None) -> Found:
    """The best edges among `points`, under every limit."""
    path, total = best_path(spans_of(sums, points, cost, limits), trend, limits, cost.tolerance)
    return Found(points[path], total)


def even_points(sums: Floats, count: int) -> Ints:
    """Positions that part the rows into about `count` equal shares; all, if there are no more."""
    if len(sums) <= count + 1:
        return np.arange(len(sums))
    return _union([_quantiles(sums, count)])


def narrow(
    sums: Floats, cost: Cost, limits: Limits, trend: str | None, seeds: list[Ints], width: int
) -> Found:
    """Start from `seeds` and a grid of `width` steps, then look ever more closely at each cut."""
    grid = _turning_points(sums, _quantiles(sums, width), limits.least)
    found = best_of(sums, _union([grid, *seeds]), cost, limits, trend)
    radius = 2 * len(sums) / width
    for _ in range(_WIDE_ROUNDS if found.cost < np.inf else 0):
        nearby = _nearby(sums, found.edges, int(radius), limits.least)
        points = _union([nearby, _splits(sums, found.edges, limits.least)])
        before, found = found, best_of(sums, points, cost, limits, trend)
        if found.cost >= before.cost:
            break
    while found.cost < np.inf and (radius := radius / _SHRINK) >= 1:
        nearby = _nearby(sums, found.edges, int(radius), limits.least)
        found = best_of(sums, _union([nearby]), cost, limits, trend)
    return found


def _union(groups: Iterable[Ints]) -> Ints:
    # On so few positions a set is quicker than `np.unique`.
    return np.array(sorted({position for group in groups for position in group.tolist()}))


@kernel
def _describe(
    cost: Cost, sums: Floats, points: Ints, least: Floats, most: float, table: Floats
) -> None:
    for i in range(len(points)):
        for j in range(len(points)):
            table[0, i, j] = np.inf
            if j > i and large_enough(sums, points[i], points[j], least):
                size = size_between(sums, points[i], points[j])
                if 0 < size <= most:
                    table[0, i, j] = cell_cost(cost, sums, points[i], points[j])
                    table[1, i, j] = (sums[points[j], 1] - sums[points[i], 1]) / size
                    table[2, i, j] = size


@kernel
def _reach(sums: Floats, edge: int, direction: int, least: Floats) -> int:
    """The nearest position that makes a large enough bin with `edge`; the end, if none does."""
    near, far = edge, len(sums) - 1 if direction > 0 else 0
    while abs(far - near) > 1:
        middle = (near + far) // 2
        if large_enough(sums, min(edge, middle), max(edge, middle), least):
            far = middle
        else:
            near = middle
    return far


@kernel
def _quantiles(sums: Floats, count: int) -> Ints:
    """The positions on both sides of each quantile's value."""
    last = len(sums) - 1
    points, least = np.zeros(2 * count + 1, np.int64), np.zeros(3)
    total = size_between(sums, np.int64(0), last)
    for i in range(1, count + 1):
        least[2] = total * i / count
        point = last if i == count else _reach(sums, np.int64(0), np.int64(1), least)
        heavy = size_between(sums, point - 1, point) > total / count / 2
        points[2 * i - 1], points[2 * i] = point - heavy, point
    return points


@kernel
def _furthest(sums: Floats, first: int, last: int, rate: float, sign: float) -> int:
    """The position at which events have run furthest below (`sign` 1) or above (-1) `rate`."""
    best, lowest = first, np.inf
    for position in range(np.uint64(first), np.uint64(last + 1)):
        excess = sign * (sums[position, 1] * (1 - rate) - sums[position, 0] * rate)
        if excess < lowest:
            best, lowest = np.int64(position), excess
    return best


@leaf
def _rate(sums: Floats, start: int, stop: int) -> float:
    rate: float = (sums[stop, 1] - sums[start, 1]) / size_between(sums, start, stop)
    return rate


@kernel
def _turning_points(sums: Floats, grid: Ints, least: Floats) -> Ints:
    """The ends, and in each step of the grid where the rate most clearly turns up and down."""
    last = len(sums) - 1
    first_open = _reach(sums, np.int64(0), np.int64(1), least)
    last_open = _reach(sums, last, np.int64(-1), least)
    points = np.zeros((len(grid), 2), np.int64)
    points[0, 0], points[0, 1], points[1, 0] = last, first_open, last_open
    for i in range(2, len(grid), 2):
        low, high = max(grid[i - 2], first_open), min(grid[i], last_open)
        if low <= high:
            rate = _rate(sums, grid[max(i - 4, 0)], grid[min(i + 2, len(grid) - 1)])
            points[i, 0] = _furthest(sums, low, high, rate, 1.0)
            points[i, 1] = _furthest(sums, low, high, rate, -1.0)
    return points.ravel()


@kernel
def _splits(sums: Floats, edges: Ints, least: Floats) -> Ints:
    """For each bin, the likeliest and the outermost places at which it could be cut in two."""
    points = np.zeros((len(edges), 4), np.int64)
    for k in range(1, len(edges)):
        low = _reach(sums, edges[k - 1], np.int64(1), least)
        high = _reach(sums, edges[k], np.int64(-1), least)
        if low <= high:
            rate = _rate(sums, edges[k - 1], edges[k])
            points[k, 0], points[k, 1] = low, high
            points[k, 2] = _furthest(sums, low, high, rate, 1.0)
            points[k, 3] = _furthest(sums, low, high, rate, -1.0)
    return points.ravel()


@kernel
def _nearby(sums: Floats, edges: Ints, radius: int, least: Floats) -> Ints:
    """The edges, the likeliest places for each within `radius`, and where their bins are tight."""
    last = len(sums) - 1
    points = np.zeros((len(edges), 12), np.int64)
    points[0, 0] = last
    for k in range(1, len(edges) - 1):
        before, cut, after = edges[k - 1], edges[k], edges[k + 1]
        left, right = _rate(sums, before, cut), _rate(sums, cut, after)
        rate, sign = (left + right) / 2, 1.0 if right > left else -1.0
        inner = max(radius // 3, 1)
        windows = ((-radius, -inner - 1), (-inner, -1), (1, inner), (inner + 1, radius))
        for i, (low, high) in enumerate(windows):
            first = min(max(cut + low, 0), last)
            points[k, i] = _furthest(sums, first, min(max(cut + high, 0), last), rate, sign)
        points[k, 4] = cut
        for i, tight in enumerate(
            (_reach(sums, before, np.int64(1), least), _reach(sums, after, np.int64(-1), least))
        ):
            points[k, 5 + i] = tight if abs(tight - cut) <= radius else cut
    return points.ravel()
