"""The best grouping of categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.jit import kernel
from fewbits.search.column.limits import Limits
from fewbits.search.column.ordered import best_bins
from fewbits.search.column.runs import running_sums
from fewbits.search.cost import Cost

_ENUMERATED = 12  # categories; trying every grouping takes 3**n steps a level


class Grouping(NamedTuple):
    """Each category's bin, with bins in order of their rates."""

    bins: Ints
    cost: float
    optimal: bool


def best_groups(weights: Floats, cost: Cost, limits: Limits, exhaustive: int) -> Grouping:
    """Group categories with these class weights, at an infinite cost if no grouping fits.

    With two classes and no limit but `levels`, some best grouping keeps the categories in order
    of rate. Other limits or classes can break that, so then every grouping of a few is tried.
    """
    places = _places(weights * cost.factors)
    if weights.shape[1] == 2:
        relaxed = _in_order(weights, places, cost, Limits(limits.levels), exhaustive)
        if not limits.broken(pooled(weights, relaxed.bins)):
            return relaxed
    if len(weights) <= _ENUMERATED:
        found = _enumerated(weights, cost, limits)
        if found.cost == np.inf or not limits.broken(pooled(weights, found.bins)):
            return found
    return _in_order(weights, places, cost, limits, exhaustive)._replace(optimal=False)


def pooled(weights: Floats, bins: Ints) -> Floats:
    """The rows of `weights` added up in each bin."""
    return np.column_stack([np.bincount(bins, column) for column in weights.T])


def _places(masses: Floats) -> Floats:
    """Where each row lies on a line: its rate, or for many classes their main axis of spread."""
    sizes = masses.sum(axis=1)
    shares = masses / sizes[:, None]
    if masses.shape[1] == 2:
        return np.asarray(shares[:, 1])
    centred = shares - masses.sum(axis=0) / sizes.sum()
    axis = np.linalg.eigh((centred.T * sizes) @ centred)[1][:, -1]
    return np.asarray(centred @ axis * np.sign(axis[np.abs(axis).argmax()]))


def _in_order(
    weights: Floats, places: Floats, cost: Cost, limits: Limits, exhaustive: int
) -> Grouping:
    order = places.argsort(kind="stable")
    trend = "rising" if weights.shape[1] == 2 and limits.only_levels else None
    found = best_bins(running_sums(weights[order]), cost, limits, trend, exhaustive)
    bins = np.empty(len(order), np.int64)
    bins[order] = np.repeat(np.arange(len(found.edges) - 1), np.diff(found.edges))
    return Grouping(bins, found.cost, found.optimal)


def _enumerated(weights: Floats, cost: Cost, limits: Limits) -> Grouping:
    """The best of all groupings. The z test is not applied."""
    limits = replace(limits, levels=min(limits.levels, len(weights)))
    members = (np.arange(1 << len(weights))[:, None] >> np.arange(len(weights))) & 1
    subsets = np.einsum("sc,ck->sk", members, weights)
    costs = np.where(limits.fitting(subsets), cost.cells(subsets), np.inf)
    totals = np.full((limits.levels, len(costs)), np.inf)
    lasts = np.zeros(totals.shape, np.int64)
    totals[0, 1:], lasts[0] = costs[1:], np.arange(len(costs))
    _partition(costs, cost.tolerance, totals, lasts)
    whole = np.where(np.arange(limits.levels) + 1 >= limits.min_levels, totals[:, -1], np.inf)
    groups, left = [], len(costs) - 1
    for level in range(int((whole <= whole.min() + cost.tolerance).argmax()), -1, -1):
        groups.append(lasts[level, left])
        left ^= groups[-1]
    ranked = np.array(groups)[_places(subsets[groups] * cost.factors).argsort(kind="stable")]
    return Grouping(members[ranked].argmax(axis=0), float(whole.min()), True)


@kernel
def _partition(costs: Floats, tolerance: float, totals: Floats, lasts: Ints) -> None:
    """`totals[k, set]` becomes the least cost of that set of categories in k + 1 groups."""
    for level in range(1, len(totals)):
        for whole in range(1, len(costs)):
            # Only the whole set can still hold the first category, since it is grouped first.
            if whole & 1 and whole < len(costs) - 1:
                continue
            lowest = whole & -whole
            rest = whole ^ lowest
            while rest:
                total = totals[level - 1, rest] + costs[whole ^ rest]
                if total < totals[level, whole] - tolerance:
                    totals[level, whole], lasts[level, whole] = total, whole ^ rest
                rest = (rest - 1) & (whole ^ lowest)
