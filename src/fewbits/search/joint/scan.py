"""Propose new maps for many columns in one call, each as if it alone were to change.

A column has up to a few thousand candidate intervals. Most steps need far fewer, so they are
grouped first; a group never straddles a cut of the present map.
"""

from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.jit import kernel, whole
from fewbits.search.criteria import Criterion
from fewbits.search.fusion.logistic import group_sums
from fewbits.search.joint.levels import improve_levels


class Columns(NamedTuple):
    ranks: Ints  # (columns, rows)
    centres: Floats  # (columns, most intervals): each ordered interval's place in [0, 1)
    sizes: Ints


class Stacked(NamedTuple):
    """The maps in use as arrays, a row a sensor."""

    columns: Ints
    maps: Bytes
    levels: Ints


class Context(NamedTuple):
    """What the rest of a design makes of each row, in one of two forms.

    A table gives class masses: `places` is each row's class times the number of cells, plus its
    cell, and `keys` is each cell's codes as one number. An additive rule gives `statistics`,
    (channels, rows, 2), and its `tables`, (sensors, channels, levels). The other form is empty.
    """

    places: Ints
    weights: Floats
    keys: Ints
    statistics: Floats
    tables: Floats


NO_CONTEXT = Context(
    np.zeros(0, np.uint32),
    np.zeros(0),
    np.zeros(0, np.int64),
    np.zeros((0, 0, 2)),
    np.zeros((0, 0, 0)),
)


@kernel
def scan(
    columns: Columns,
    design: Stacked,
    context: Context,
    criterion: Criterion,
    prices: Floats,
    asked: Ints,
    resolution: int,
) -> tuple[Floats, Bytes]:
    """For each (column, levels, move) in `asked`: the change in the objective, and the new map.

    `prices[column]` holds those that `improve_levels` takes, then that of using the column at all.
    """
    changes = np.empty(len(asked))
    maps = np.zeros((len(asked), design.maps.shape[1]), np.uint8)
    for i in range(len(asked)):
        column, levels, move = asked[i, 0], asked[i, 1], asked[i, 2]
        sensor = whole(-1)
        for position in range(len(design.columns)):
            if design.columns[position] == column:
                sensor = position
        present = (design.maps[sensor] if sensor >= 0 else maps[i])[: columns.sizes[column]]
        group_of, grouped, gaps = _groups(columns.centres[column], present, resolution)
        ranks = columns.ranks[column]
        if len(context.keys):
            classes = len(criterion.prior)
            histogram = _class_masses(ranks, group_of, design, sensor, context, classes)
        else:
            histogram = _newton_sums(ranks, group_of, grouped, sensor, context)
        price = (prices[column, 0], prices[column, 1], prices[column, 2], prices[column, 3])
        changes[i] = improve_levels(histogram, grouped, gaps, levels, criterion, price, move)
        is_used = _ungroup(grouped, group_of, maps[i]) > 1
        changes[i] += prices[column, 4] * (int(is_used) - int(sensor >= 0))
    return changes, maps


@kernel
def _groups(centres: Floats, level_of: Bytes, resolution: int) -> tuple[Ints, Bytes, Floats]:
    """Each interval's group, each group's level, and the distance from the group before it."""
    missing = len(level_of) - 1
    group_of = np.zeros(missing + 1, np.uint16)
    grouped, gaps = np.empty(missing + 1, np.uint8), np.zeros(missing + 1)
    grouped[0], group, first, middle = level_of[0], 0, 0, 0.0
    for i in range(1, missing + 1):
        if (
            missing <= resolution
            or i == missing
            or level_of[i] != level_of[i - 1]
            or int(centres[i] * resolution) != int(centres[i - 1] * resolution)
        ):
            gaps[group] = (centres[first] + centres[i - 1]) / 2 - middle
            middle, first, group = middle + gaps[group], i, group + 1
            grouped[group] = level_of[i]
        group_of[i] = group
    return group_of, grouped[: group + 1], gaps


@kernel
def _ungroup(grouped: Bytes, group_of: Ints, level_of: Bytes) -> int:
    """Write each interval's level, numbered in order of appearance, and count the levels."""
    number, used = np.zeros(256, np.int64), 0
    for i in range(len(group_of)):
        level = grouped[group_of[i]]
        if number[level] == 0:
            used += 1
            number[level] = used
        level_of[i] = number[level] - 1
    return used


@kernel
def _class_masses(
    ranks: Ints, group_of: Ints, design: Stacked, sensor: int, context: Context, classes: int
) -> Floats:
    """The histogram over the cells that are left when one sensor, if any, is taken out."""
    keys, patterns, stride, levels = context.keys, 1, 1, 1
    for position in range(len(design.levels) - 1, -1, -1):
        if position == sensor:
            stride, levels = patterns, design.levels[position]
        else:
            patterns *= design.levels[position]
    number, place_of = np.zeros(patterns, np.uint32), np.empty(classes * len(keys), np.uint32)
    cells = 0
    for cell in range(len(keys)):
        key = keys[cell] // (stride * levels) * stride + keys[cell] % stride
        if number[key] == 0:
            cells += 1
            number[key] = cells
        place_of[cell] = number[key] - 1
    for place in range(len(keys), len(place_of)):
        place_of[place] = place_of[place - len(keys)] + cells
    groups = whole(group_of[-1]) + 1
    histogram = np.zeros((groups, classes * cells))
    for row in range(len(ranks)):
        histogram[group_of[ranks[row]], place_of[context.places[row]]] += context.weights[row]
    return histogram.reshape(groups, classes, cells)


@kernel
def _newton_sums(
    ranks: Ints, group_of: Ints, grouped: Bytes, sensor: int, context: Context
) -> Floats:
    """The histogram as it would be, to first order, without one sensor's own scores."""
    statistics = context.statistics
    histogram = np.zeros((len(grouped), 2 * len(statistics), 1))
    for k in range(len(statistics)):
        sums = group_sums(ranks, group_of, statistics[k], len(grouped))
        for group in range(len(grouped)):
            own = context.tables[sensor, k, grouped[group]] if sensor >= 0 else 0.0
            histogram[group, 2 * k, 0] = sums[group, 0] + sums[group, 1] * own
            histogram[group, 2 * k + 1, 0] = sums[group, 1]
    return histogram
