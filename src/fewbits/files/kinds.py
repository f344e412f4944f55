"""Read a column as what it is known to hold, from the first rows or from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from fewbits.files.numbers import Numbers, read_numbers, read_truths, require_numbers
from fewbits.files.spelling import TRUTHS, by_key, is_missing_number, key, missing_categories, tidy
from fewbits.files.table import FileColumn, flag
from fewbits.model import Value


class Kind(NamedTuple):
    """What a column holds. All its rows are read so, whatever they look like."""

    known: Sequence[Value] | None = None  # its categories; None for numbers
    as_written: bool = False
    fitted: bool = False  # a model's kind, which further rows cannot add to

    def read(self, column: FileColumn) -> tuple[pl.Series, list[str]]:
        """The values, and the cells that had to be matched and spell no known category."""
        if self.known is None:
            found = read_numbers(column)
            if self.fitted and not found.words.any():
                return found.values, []
            if (truths := read_truths(column, found)) is not None:
                return truths, []
            return (require_numbers if self.fitted else exact_numbers)(column, found), []
        if self.known and not isinstance(self.known[0], str) and not self.fitted:
            found = read_numbers(column)
            if (codes := as_codes(column, found)) is not None:
                return codes, []
            if not self.as_written:
                exact_numbers(column, found)  # which refuses a word
        elif self.as_written:
            text, missing = column.text(), {"", *map(key, column.notation.missing)}
            tidied = {t: None if key(t) in missing else tidy(t) for t in text.drop_nulls().unique()}
            return respelled(text, tidied), []
        return _matched(column, self.known, admit=not self.fitted)


def exact_numbers(column: FileColumn, found: Numbers) -> pl.Series:
    """Floats, or integers where floats might merge them, so that the estimator can tell."""
    values = require_numbers(column, found, f", or {flag('categorical', column.name)}")
    if not column.cells.dtype.is_float() and (values.abs() >= 2**53).any():
        whole = column.text().str.strip_chars().cast(pl.Int64, strict=False)
        if whole.count() == values.count():
            return whole
    return values


def as_codes(column: FileColumn, found: Numbers) -> pl.Series | None:
    """The column as booleans, integers or floats, if that loses nothing of how it is written."""
    if (truths := read_truths(column, found)) is not None:
        return truths
    if found.words.any():
        return None
    if column.cells.dtype == pl.String and column.cells.str.contains(r"^\s*0\d").any():
        return None
    values = exact_numbers(column, found)
    if values.dtype.is_integer():
        return values
    values = values.fill_nan(None)
    if (values.abs() >= 2**53).any():
        return None
    return values.cast(pl.Int64) if (values == values.floor()).all() else values


def _matched(
    column: FileColumn, known: Sequence[Value], *, admit: bool
) -> tuple[pl.Series, list[str]]:
    """Each cell as the known value that it spells, and the cells that spell none.

    Those stay as they are, unless told to `admit` them as further values of the same sort.
    """
    text = column.text()
    cells = text.drop_nulls().unique(maintain_order=True)
    words = {value for value in known if isinstance(value, str)}
    codes = {value: value for value in known if not isinstance(value, str)}
    usual, stated = by_key(words), set(map(key, column.notation.missing))
    missing = missing_categories(cells) if words else set(filter(is_missing_number, cells))
    numbers = _numbers(column, text, cells) if codes else {}
    values: list[Value | None] = []
    unseen = []
    for cell in cells:
        shared, number = key(cell), numbers.get(cell)
        if shared in stated or (cell in missing and not {cell, tidy(cell)} & words):
            values.append(None)
        elif cell in words:
            values.append(cell)
        elif tidy(cell) in words or shared in usual:
            values.append(usual.get(shared, tidy(cell)))
        elif number in codes:
            values.append(codes[number])
        else:
            values.append(cell if not admit else tidy(cell) if number is None else number)
            unseen.append(cell)
    return respelled(text, dict(zip(cells, values, strict=True))), unseen


def respelled(text: pl.Series, values: Mapping[str, Value | None]) -> pl.Series:
    """The column with each of its distinct cells replaced by a value of any type."""
    types = {type(value) for value in values.values() if value is not None}
    if types <= {str}:
        changed = {cell: value for cell, value in values.items() if cell != value}
        return text.replace(changed) if changed else text
    distinct = pl.Series([*values.values(), None], dtype=pl.Object if len(types) > 1 else None)
    positions = pl.int_range(len(values), eager=True)
    return distinct.gather(text.replace_strict(list(values), positions, default=len(values)))


def _numbers(column: FileColumn, text: pl.Series, cells: pl.Series) -> dict[str, Value]:
    """The number or truth that each distinct cell spells; long integers are kept exact."""
    rows = column.rows.filter(text.is_first_distinct() & text.is_not_null())
    notation = column.notation
    if column.cells.dtype != pl.String:  # its text was written here, with a point
        notation = replace(notation, decimal=".")
    floats = read_numbers(replace(column, cells=cells, rows=rows, notation=notation)).values
    found: dict[str, Value] = {}
    for cell, whole, number in zip(cells, cells.cast(pl.Int64, strict=False), floats, strict=True):
        value = TRUTHS.get(key(cell), number if whole is None else whole)
        if value is not None:
            found[cell] = value
    return found
