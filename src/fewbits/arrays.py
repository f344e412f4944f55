"""The array types that the packages hand to each other, and sums over groups of rows."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]


def summed(groups: Array, weights: Array | None, count: int = 0) -> Floats:
    """The weight in each of at least `count` groups: `bincount`, but always as floats."""
    return np.bincount(groups, weights, count).astype(np.float64, copy=False)


def class_counts(labels: Ints, classes: int) -> Ints:
    """The rows of each class."""
    if classes != 2:
        return np.bincount(labels, minlength=classes)
    events = np.count_nonzero(labels)  # many times quicker than `bincount`
    return np.array([len(labels) - events, events])


def class_masses(
    cells: Ints, count: int, labels: Ints, weights: Floats | None, classes: int
) -> Floats:
    """The weight of each class in each of `count` cells: shape (classes, cells)."""
    return summed(labels * np.intp(count) + cells, weights, classes * count).reshape(classes, count)


def distinct(columns: Iterable[Ints], rows: int) -> tuple[Ints, Ints]:
    """For columns of small whole numbers: a row of each pattern, and each row's pattern."""
    keys, span = np.zeros(rows, np.int64), 1
    for column in columns:
        count = int(column.max(initial=0)) + 1
        if span * count >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], rows
        keys *= count
        keys += column
        span *= count
    if span <= 4 * rows:  # counting is quicker than sorting
        which = (np.cumsum(np.bincount(keys, minlength=1) > 0) - 1).take(keys)
    else:
        which = np.unique(keys, return_inverse=True)[1]
    example = np.empty(which.max(initial=-1) + 1, np.intp)
    example[which] = np.arange(rows)
    return example, which
