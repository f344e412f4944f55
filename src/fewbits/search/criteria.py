"""What a cell costs, given the statistics of its rows.

Kernels hold sums as `sums[level, statistic, cell]`, so that loops over cells use SIMD.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fewbits.arrays import Floats
from fewbits.jit import inlined, vector_leaf, whole
from fewbits.search.cost import Cost, pair_cost

# What the statistics are, and what a cell costs.
NEWTON = 0  # (gradient, curvature) pairs; minus twice the gain of a ridge Newton step
BRIER = 1  # class masses; an estimate of the squared error on new rows
SOFT_ERROR = 2  # class masses; a smooth estimate of the errors on new rows
ERROR = 3  # class masses; the errors on these rows, plus `optimism` times their squared error
TABULATED = 4  # two class masses; the least φ-risk on these rows
ENTROPY = 5  # class masses; the least cross-entropy on these rows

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
def cell_cost(sums: Floats, level: int, cell: int, kind: int, criterion: Criterion) -> float:
    prior, optimism = criterion.prior, criterion.optimism
    if kind == NEWTON:
        gain = 0.0
        for k in range(0, len(prior), 2):
            gain += sums[level, k, cell] ** 2 / (sums[level, k + 1, cell] + prior[k + 1])
        return -gain
    mass = total = squares = cubes = fourths = largest = 0.0
    for k in range(len(prior)):
        smoothed = sums[level, k, cell] + prior[k]
        mass += sums[level, k, cell]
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
            if sums[level, k, cell] > 0 and mass > 0:
                entropy -= sums[level, k, cell] * math.log(sums[level, k, cell] / mass)
        return entropy
    return pair_cost(
        criterion.table, max(sums[level, 1, cell], 0.0), max(sums[level, 0, cell], 0.0)
    )


@vector_leaf
def total_cost(sums: Floats, level: int, criterion: Criterion) -> float:
    """The cost of all the cells of one level."""
    kind = criterion.kind
    total = 0.0
    # A loop for each kind: with the kind a constant, the cheap ones compile to SIMD.
    if kind == NEWTON:
        for cell in range(sums.shape[2]):
            total += cell_cost(sums, level, cell, whole(NEWTON), criterion)
    elif kind == BRIER:
        for cell in range(sums.shape[2]):
            total += cell_cost(sums, level, cell, whole(BRIER), criterion)
    elif kind == SOFT_ERROR:
        for cell in range(sums.shape[2]):
            total += cell_cost(sums, level, cell, whole(SOFT_ERROR), criterion)
    else:
        for cell in range(sums.shape[2]):
            total += cell_cost(sums, level, cell, kind, criterion)
    return total


@vector_leaf
def add_sums(sums: Floats, level: int, source: Floats, row: int, keep: float, sign: float) -> None:
    """Set one level to `keep` times itself plus `sign` times a row of `source`."""
    for k in range(sums.shape[1]):
        for cell in range(sums.shape[2]):
            sums[level, k, cell] = keep * sums[level, k, cell] + sign * source[row, k, cell]
