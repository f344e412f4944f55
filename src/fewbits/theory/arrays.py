"""Checks on the numbers and the functions that users pass in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats

Function = Callable[[Floats], Floats]
UserFunction = Callable[[Any], Any]


def floats(values: ArrayLike, name: str, low: float = -np.inf, high: float = np.inf) -> Floats:
    """Return `values` as floats, having checked that they lie in [low, high]."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from error
    outside = ~((array >= low) & (array <= high))
    if outside.any():
        raise ValueError(f"{name} must lie in [{low:g}, {high:g}], got {array[outside][0]:g}")
    return array


def masses(mu: ArrayLike, pi: ArrayLike, names: str = "mu and pi") -> tuple[Floats, Floats]:
    """Return the masses of the two classes: finite, not negative and of one shape."""
    positive, negative = floats(mu, names, low=0), floats(pi, names, low=0)
    if positive.shape != negative.shape:
        raise ValueError(f"{names} must have one shape, got {positive.shape} and {negative.shape}")
    if np.isinf(positive).any() or np.isinf(negative).any():
        raise ValueError(f"{names} must be finite")
    return positive, negative


def quantized(mu: ArrayLike, pi: ArrayLike, quantizer: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return the masses of each level, where `quantizer[x, z]` is Q(z|x)."""
    positive, negative = masses(mu, pi)
    if quantizer is None:
        return positive, negative
    matrix = floats(quantizer, "quantizer", 0, 1)
    if matrix.ndim != 2 or positive.shape != matrix.shape[:1]:
        raise ValueError(
            "quantizer must be a matrix with one row for each entry of mu, "
            f"got shape {matrix.shape} for mu of shape {positive.shape}"
        )
    totals = matrix.sum(axis=1)
    wrong = np.flatnonzero(np.abs(totals - 1) > 1e-6)
    if wrong.size:
        raise ValueError(f"quantizer row {wrong[0]} must sum to 1, got {totals[wrong[0]]:g}")
    return positive @ matrix, negative @ matrix


def weighted(weight: Floats, value: Floats | float) -> Floats:
    """Multiply, with no weight times an infinite value counted as 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(weight == 0, 0.0, weight * value)


def elementwise(function: Function, values: Floats) -> Floats:
    """Apply a function of flat arrays to any shape; a scalar gives a scalar."""
    with np.errstate(all="ignore"):
        return function(values.ravel()).reshape(values.shape)[()]


def vectorised(function: UserFunction, what: str, probe: Floats) -> Function:
    """Wrap a user's function to return floats, having checked that it works element by element."""
    if not callable(function):
        raise TypeError(f"{what} must be a function, got {type(function).__name__}")

    def wrapped(points: Floats) -> Floats:
        try:
            # The copy protects our grids from a function that works in place.
            values = np.asarray(function(points.copy()))
        except (OverflowError, ZeroDivisionError) as error:
            raise ValueError(
                f"{what} must use NumPy's arithmetic, not Python's: {error}"
            ) from error
        if values.dtype.kind == "c":
            raise ValueError(f"{what} must give real numbers, not complex ones")
        return values.astype(np.float64, copy=False)

    advice = f"{what} must be vectorised, giving one number for each element of a NumPy array"
    try:
        with np.errstate(all="ignore"):
            whole, part = wrapped(probe), wrapped(probe[:0:-2])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{advice} (use np.maximum, np.where, np.exp): {error}") from error
    if whole.shape != probe.shape or part.shape != probe[:0:-2].shape:
        raise ValueError(f"{advice}; it turned shape {probe.shape} into {whole.shape}")
    if not np.allclose(whole[:0:-2], part, equal_nan=True):
        raise ValueError(f"{advice}; its value at one point depends on the other points")
    return wrapped
