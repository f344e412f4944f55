"""Two dynamic programs for the cheapest bins when neighbours do not constrain each other.

A bin that stops at point j may start from `earliest[j]` to `latest[j]`. Each program fills
`totals[k]`, the least cost of k + 1 bins, and `origins[k, j]`, where the last of k + 1 bins up to
j starts.
"""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.search.cost import Cost, cell_cost, pair_cost
from fewbits.search.jit import kernel
from fewbits.search.leaf import leaf

_FAN_BITS = 2  # each node of the tree of bounds has four children


@kernel
def plain_program(
    cost: Cost, sums: Floats, earliest: Ints, latest: Ints, totals: Floats, origins: Ints
) -> None:
    """Cost every bin once."""
    best = np.full((len(sums), len(totals) + 1), np.inf)
    best[0, 0] = 0.0
    for stop in range(1, len(sums)):
        for start in range(earliest[stop], latest[stop] + 1):
            own = cell_cost(cost, sums, start, stop)
            for k in range(min(len(totals), start + 1)):
                if best[np.uint64(start), k] + own < best[stop, k + 1] - cost.tolerance:
                    best[stop, k + 1], origins[k, stop] = best[start, k] + own, start
    for k in range(len(totals)):
        totals[k] = best[-1, k + 1]


@kernel
def bounded_program(
    cost: Cost, sums: Floats, earliest: Ints, latest: Ints, totals: Floats, origins: Ints
) -> None:
    """For two classes: branch and bound over a tree of starts, in about log n steps a point.

    A node's points lie in a parallelogram, and the costs of reaching them lie above a plane. The
    cost from there on is concave, so the least total at the four corners bounds the whole node.
    """
    count = len(sums)
    offsets = np.zeros(32, np.int64)
    depth = np.int64(1)
    while count >> (depth * _FAN_BITS):
        offsets[depth + 1] = offsets[depth] + (count >> (depth * _FAN_BITS))
        depth += 1
    corners, before, best = np.empty((offsets[depth], 4, 3)), np.empty(count), np.empty(count)
    for j in range(count):
        best[j] = cell_cost(cost, sums, np.int64(0), j) if earliest[j] <= 0 <= latest[j] else np.inf
    totals[0] = best[-1]
    for level in range(1, len(totals)):
        before, best = best, before
        for height in range(1, depth):
            width = 1 << (height * _FAN_BITS)
            for node in range(count // width):
                _enclose(sums, before, node * width, width, corners[offsets[height] + node])
        origin = np.int64(0)
        for j in range(count - 1 if level == len(totals) - 1 else 0, count):
            best[j] = np.inf
            if earliest[j] <= latest[j]:
                origin = min(max(origin, earliest[j]), latest[j])
                best[j], origin = _best_start(
                    cost, sums, before, corners, offsets, depth, earliest[j], latest[j], j, origin
                )
                origins[level, j] = origin
        totals[level] = best[-1]


@leaf
def _enclose(sums: Floats, before: Floats, first: int, width: int, corners: Floats) -> None:
    """Write each corner's non-events, events and height on the plane under `before`."""
    last = first + width - 1
    events = sums[last, 1] - sums[first, 1]
    length = sums[last, 0] - sums[first, 0] + events
    rate = events / length if length > 0 else 0.0
    # Least squares in the distance along the node's chord, a, and across it, e.
    n = sa = se = sv = saa = sae = see = sav = sev = low = high = 0.0
    for i in range(first, last + 1):
        a, e = _place(sums, first, i, rate)
        low, high = min(low, e), max(high, e)
        if before[i] < np.inf:
            v = before[i]
            n, sa, se, sv = n + 1, sa + a, se + e, sv + v
            saa, sae, see, sav, sev = (
                saa + a * a,
                sae + a * e,
                see + e * e,
                sav + a * v,
                sev + e * v,
            )
    along = across = 0.0
    if n > 1:
        saa, sae, see = saa - sa * sa / n, sae - sa * se / n, see - se * se / n
        sav, sev = sav - sa * sv / n, sev - se * sv / n
        see += 1e-9 * saa  # points on one line leave the slope across it undecided
        determinant = saa * see - sae * sae
        if determinant > 0:
            along, across = (
                (sav * see - sev * sae) / determinant,
                (sev * saa - sav * sae) / determinant,
            )
    floor = np.inf
    for i in range(first, last + 1):
        a, e = _place(sums, first, i, rate)
        floor = min(floor, before[i] - along * a - across * e)
    for corner in range(4):
        a, e = length * (corner >> 1), high if corner & 1 else low
        corners[corner, 0] = sums[first, 0] + (1 - rate) * a - e
        corners[corner, 1] = sums[first, 1] + rate * a + e
        corners[corner, 2] = floor + along * a + across * e


@leaf
def _place(sums: Floats, first: int, point: int, rate: float) -> tuple[float, float]:
    events = sums[np.uint64(point), 1] - sums[np.uint64(first), 1]
    along = sums[np.uint64(point), 0] - sums[np.uint64(first), 0] + events
    return along, events - rate * along


@leaf
def _best_start(
    cost: Cost,
    sums: Floats,
    before: Floats,
    corners: Floats,
    offsets: Ints,
    depth: int,
    earliest: int,
    latest: int,
    stop: int,
    origin: int,
) -> tuple[float, int]:
    """The cheapest start for a bin that ends at `stop`, given `origin` as a first guess."""
    least = before[origin] + cell_cost(cost, sums, origin, stop)
    start, height = np.int64(0), depth - 1
    while start <= latest:
        shift = height * _FAN_BITS
        last = start + (1 << shift) - 1
        if last >= earliest and height == 0:
            total = before[np.uint64(start)] + cell_cost(cost, sums, start, stop)
            if total < least - cost.tolerance:
                least, origin = total, start
        elif last >= earliest:
            node = offsets[np.uint64(height)] + (start >> shift)
            if last >= stop or _may_beat(cost, sums, corners, node, stop, least - cost.tolerance):
                height -= 1
                continue
        start = last + 1
        while height + 1 < depth and not start & ((1 << ((height + 1) * _FAN_BITS)) - 1):
            height += 1
    return least, origin


@leaf
def _may_beat(
    cost: Cost, sums: Floats, corners: Floats, node: int, stop: int, least: float
) -> bool:
    i, j = np.uint64(node), np.uint64(stop)
    for corner in range(4):
        pi = (sums[j, 0] - corners[i, corner, 0]) * cost.factors[0]
        mu = (sums[j, 1] - corners[i, corner, 1]) * cost.factors[1]
        if min(mu, pi) < 0 or corners[i, corner, 2] + pair_cost(cost, mu, pi) < least:
            return True
    return False
