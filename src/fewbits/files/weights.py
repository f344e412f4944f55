"""A column of row weights."""

from fewbits.arrays import Floats
from fewbits.files.numbers import read_numbers, require_numbers
from fewbits.files.table import FileColumn


def read_weights(column: FileColumn) -> Floats:
    """The weights, checked here so that an error can name the file's own row."""
    weights = read_some_weights(column)
    if not weights.any():
        raise column.refusal("holds weights, and all of them are zero")
    return weights


def read_some_weights(column: FileColumn) -> Floats:
    """As `read_weights`, for a part of the rows, which may all weigh nothing."""
    values = require_numbers(column, read_numbers(column))
    invalid = ~(values.is_finite() & (values >= 0)).fill_null(False)
    if invalid.any():
        cell = column.first(invalid) or "missing"
        problem = f"holds weights, which must be finite and not negative, but this one is {cell}"
        raise column.refusal(problem, invalid)
    return values.to_numpy()
