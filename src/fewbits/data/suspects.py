"""Columns that are too good to be true: those that name the rows, and those that leak the class.

A few rows clear nearly every column, so only a suspect is read in full.
"""

from itertools import count

import numpy as np

from fewbits.arrays import Array, Ints, class_counts
from fewbits.data.identifiers import numbers_the_rows, why_not_categories
from fewbits.data.sampling import taken
from fewbits.data.source import Source
from fewbits.data.training import Training
from fewbits.model import Categories
from fewbits.model.spelling import MISSING, folded

_FEW_ROWS = 64
_COMPARED = 100_000  # numbers of a column in parts, that are searched for a tie
_ENOUGH_ROWS = 100, 20  # in all and outside the commonest class, for no errors to be no luck
_ROWS_A_CATEGORY = 10  # with fewer, categories can hold one class each by chance
_STRETCHES_A_CLASS = 4  # of a column's range; with more, it only remembers the rows


class LeftOutWarning(UserWarning):
    """A column names or dates the rows, and is not used."""


class LeakWarning(UserWarning):
    """One column gives the class of every row."""


def identifiers(source: Source, rows: Training) -> dict[str, str]:
    """The columns that name or date the rows, and why. `rows` are the source's, or a sample."""
    few = taken(rows.subset(np.arange(min(len(rows.labels), _FEW_ROWS))))
    found = {}
    for name in rows.frame.names:
        first = _cells(few, name)
        if not isinstance(first, Categories) and _untied(first) is None:
            continue
        if isinstance(column := _cells(rows, name), Categories):
            held = np.bincount(column.indices + 1)[1:]
            texts = (str(column.values[i]) for i in np.flatnonzero(held))
            values = [text for text in texts if folded(text) not in MISSING]
            if why := why_not_categories(values, held.sum()):
                found[name] = why
        elif _is_numbering(source, name, column):
            found[name] = "looks like an identifier, with a different whole number in every row"
    return found


def leaks(rows: Training) -> list[str]:
    """The columns that alone give no errors, where there are enough rows and other columns."""
    counts = class_counts(rows.labels, len(rows.classes))
    sizes = counts.sum(), counts.sum() - counts.max()
    if len(rows.frame.names) < 2 or np.less(sizes, _ENOUGH_ROWS).any():
        return []
    each = (np.flatnonzero(rows.labels == k) for k in range(len(counts)))
    few = taken(rows.subset(np.concatenate([own[:: len(own) // _FEW_ROWS + 1] for own in each])))
    most = len(rows.labels) // _ROWS_A_CATEGORY
    return [n for n in rows.frame.names if _tells(few, n, most) and _tells(rows, n, most)]


def holds_text(rows: Training, name: str) -> bool:
    column = _cells(rows, name)
    return isinstance(column, Categories) and any(isinstance(v, str) for v in column.values)


def _cells(rows: Training, name: str) -> Array | Categories:
    """As `rows.readings`, but refusing nothing that might yet be left out or made categorical."""
    held = rows.frame.read(name)
    if not isinstance(held, Categories) and held.dtype.kind == "O":
        try:
            return rows.readings(name)
        except ValueError:  # integers that floats cannot tell apart
            return rows.categories(name)
    return rows.readings(name)


def _untied(column: Array) -> Array | None:
    """The numbers in order, if all are whole and no two are equal."""
    if column.dtype.kind == "f":
        column = column[~np.isnan(column)]
        if not (np.isfinite(column) & (column == np.floor(column))).all():
            return None
    rising = np.sort(column)
    return rising if (rising[1:] > rising[:-1]).all() else None


def _is_numbering(source: Source, name: str, column: Array) -> bool:
    if (rising := _untied(column)) is None or not len(rising):
        return False
    low, high, total = int(rising[0]), int(rising[-1]), int(source.class_rows.sum())
    if numbers_the_rows(name, len(rising), low, high):
        return True
    rows = min(len(rising) * total / len(column), high - low + 1)
    if total == len(column) or not numbers_the_rows(name, rows, low, high):
        return False
    # A sample parts equal numbers, and so hides ties. Every so-manyth number keeps them together.
    step = next(k for k in count(int(rows // _COMPARED) + 1) if np.gcd(k, 210) == 1)

    def of_part(part: Training, _: int) -> Array:
        numbers = part.numbers(name).astype(np.float64) - low
        with np.errstate(invalid="ignore"):
            return np.asarray(numbers[numbers % step == 0] / step)

    rising = _untied(source.summarise(of_part, np.concatenate, [name]))
    return rising is not None and numbers_the_rows(name, len(rising), rising[0], rising[-1])


def _tells(rows: Training, name: str, most_categories: int) -> bool:
    """Whether each value, missing too, goes with one class, by a rule that is short."""
    column = _cells(rows, name)
    values = column.indices if isinstance(column, Categories) else column
    order = values.argsort()
    values, labels = values[order], rows.labels[order]
    changes: Ints = np.flatnonzero(labels[1:] != labels[:-1])
    if isinstance(column, Categories):
        is_short = len(np.unique(values)) <= most_categories
    else:
        is_short = len(changes) < _STRETCHES_A_CLASS * len(rows.classes)
    below, above = values[changes], values[changes + 1]
    return bool(is_short and ((below != above) & (below == below)).all())  # NaN is one value
