"""Names for the array types that the packages hand to each other."""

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
