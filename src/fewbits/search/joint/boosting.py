"""A fusion rule as a sum of many small tables: boosted oblivious trees on the codes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.jit import kernel, vector_kernel
from fewbits.search.joint.logistic import logistic_terms
from fewbits.search.joint.patterns import Patterns
from fewbits.search.joint.tune import T

_SENSORS_TRIED = T("tried", 10)
_RIDGE = T("bridge", 3.0)
_RATE = T("rate", 0.3)


class Tree(NamedTuple):
    """Bit i of a leaf's number, from the top, says whether `code[sensors[i]] >= thresholds[i]`."""

    sensors: Ints
    thresholds: Ints
    scores: Floats  # (channels, leaves)

    def __call__(self, codes: Bytes) -> Floats:
        return self.scores.take(_leaves(codes, self.sensors, self.thresholds), axis=1)


def boost(patterns: Patterns, scores: Floats, depth: int, seed: int) -> Iterator[Tree]:
    """An endless run of trees, each of which improves on `scores` and the trees before it."""
    rng, scores = np.random.default_rng(seed), scores.copy()
    columns, levels = np.ascontiguousarray(patterns.codes.T), np.array(patterns.levels)
    sensors = np.tile(np.arange(len(levels)), (depth, 1))
    # Each split sees only some sensors, which is quicker and makes the trees differ more.
    tried = min(max(2, round(len(levels) * T("frac", 0.5))), _SENSORS_TRIED)
    while True:
        statistics = logistic_terms(scores, patterns.masses)[1]
        offered = np.ascontiguousarray(rng.permuted(sensors, axis=1)[:, :tried])
        yield Tree(*_grow(columns, levels, offered, statistics, _RIDGE, _RATE, scores))


@kernel
def _leaves(codes: Bytes, sensors: Ints, thresholds: Ints) -> Ints:
    leaves = np.zeros(len(codes), np.intp)
    for i in range(len(sensors)):
        for row in range(len(codes)):
            leaves[row] = 2 * leaves[row] + (codes[row, sensors[i]] >= thresholds[i])
    return leaves


@vector_kernel
def _grow(
    columns: Bytes,
    levels: Ints,
    tried: Ints,
    statistics: Floats,
    ridge: float,
    rate: float,
    scores: Floats,
) -> tuple[Ints, Ints, Floats]:
    """Grow one tree, choosing split i among the sensors `tried[i]`, and add it to `scores`."""
    depth, (channels, rows) = len(tried), scores.shape
    sensors, thresholds = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    leaves = np.zeros(rows, np.uint32)
    widest = 0
    for count in levels:
        widest = max(widest, count)
    sums = np.empty((widest, 1 << depth, 2))
    gains = np.empty(widest)
    for i in range(depth):
        width, best = 1 << i, -np.inf
        for sensor in tried[i]:
            top, codes = levels[sensor] - 1, columns[sensor]
            gains[:] = 0.0
            for k in range(channels):
                sums[: top + 1, :width] = 0.0
                for row in range(rows):
                    sums[codes[row], leaves[row], 0] += statistics[k, row, 0]
                    sums[codes[row], leaves[row], 1] += statistics[k, row, 1]
                for level in range(top):
                    for leaf in range(width):
                        sums[level + 1, leaf, 0] += sums[level, leaf, 0]
                        sums[level + 1, leaf, 1] += sums[level, leaf, 1]
                for level in range(top):
                    gain = 0.0
                    for leaf in range(width):
                        below, weight = sums[level, leaf, 0], sums[level, leaf, 1]
                        gain += below**2 / (weight + ridge)
                        gain += (sums[top, leaf, 0] - below) ** 2 / (
                            sums[top, leaf, 1] - weight + ridge
                        )
                    gains[level] += gain
            for earlier in range(i):
                if sensors[earlier] == sensor:
                    gains[thresholds[earlier] - 1] = -1.0
            for level in range(top):
                if gains[level] > best:
                    best, sensors[i], thresholds[i] = gains[level], sensor, level + 1
        codes, threshold = columns[sensors[i]], thresholds[i]
        for row in range(rows):
            leaves[row] = 2 * leaves[row] + (codes[row] >= threshold)
    values = np.empty((channels, 1 << depth))
    for k in range(channels):
        sums[0] = 0.0
        for row in range(rows):
            sums[0, leaves[row], 0] += statistics[k, row, 0]
            sums[0, leaves[row], 1] += statistics[k, row, 1]
        for leaf in range(1 << depth):
            values[k, leaf] = rate * sums[0, leaf, 0] / (sums[0, leaf, 1] + ridge)
        for row in range(rows):
            scores[k, row] += values[k, leaves[row]]
    return sensors, thresholds, values
