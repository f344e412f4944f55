"""A fusion rule as a sum of many small tables: boosted oblivious trees on the codes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.jit import kernel, vector_kernel
from fewbits.search.fusion.logistic import logistic_terms
from fewbits.search.patterns import Patterns
from fewbits.search.settings import Settings
from fewbits.threads import checkpoint

_SENSORS_TRIED = 10


class Tree(NamedTuple):
    """Bit i of a leaf's number, from the top, says whether `code[sensors[i]] >= thresholds[i]`."""

    sensors: Ints
    thresholds: Ints
    scores: Floats  # (channels, leaves)

    def __call__(self, codes: Bytes) -> Floats:
        scores = np.zeros((len(self.scores), len(codes)))
        self.add(np.ascontiguousarray(codes.T), scores)
        return scores

    def add(self, columns: Bytes, scores: Floats) -> None:
        """Add to `scores` in place, for codes of shape (sensors, rows)."""
        _add_tree(columns, self.sensors, self.thresholds, self.scores, scores)


def boost(patterns: Patterns, scores: Floats, depth: int, settings: Settings) -> Iterator[Tree]:
    """An endless run of trees, each of which improves on `scores` and the trees before it."""
    rng, scores = np.random.default_rng(settings.seed), scores.copy()
    columns, levels = np.ascontiguousarray(patterns.codes.T), np.array(patterns.levels)
    sensors = np.tile(np.arange(len(levels)), (depth, 1))
    # Each split sees only some sensors, which is quicker and makes the trees differ more.
    tried = min(max(2, round(len(levels) * 0.35)), _SENSORS_TRIED)
    while True:
        checkpoint()
        statistics = logistic_terms(scores, patterns.masses)[1]
        offered = np.ascontiguousarray(rng.permuted(sensors, axis=1)[:, :tried])
        yield Tree(
            *_grow(
                columns,
                levels,
                offered,
                statistics,
                settings.tree_ridge,
                settings.tree_rate,
                scores,
            )
        )


@kernel
def _add_tree(
    columns: Bytes, sensors: Ints, thresholds: Ints, values: Floats, scores: Floats
) -> None:
    leaves = np.zeros(columns.shape[1], np.uint8)
    for i in range(len(sensors)):
        _split(leaves, columns[sensors[i]], thresholds[i])
    for k in range(len(scores)):
        for row in range(len(leaves)):
            scores[k, row] += values[k, leaves[row]]


@kernel
def _split(leaves: Bytes, codes: Bytes, threshold: int) -> None:
    for row in range(len(leaves)):
        leaves[row] = 2 * leaves[row] + (codes[row] >= np.uint8(threshold))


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
    leaves = np.zeros(rows, np.uint8)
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
                    code, leaf = codes[row], leaves[row]
                    gradient, curvature = statistics[k, row, 0], statistics[k, row, 1]
                    sums[code, leaf, 0] += gradient
                    sums[code, leaf, 1] += curvature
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
        _split(leaves, columns[sensors[i]], thresholds[i])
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
