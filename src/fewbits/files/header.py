"""Find the column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import TypeAlias

import polars as pl

from fewbits.files.settings import Reading
from fewbits.files.table import Style, warn
from fewbits.model.likeness import key, tidy
from fewbits.model.meanings import missing_words
from fewbits.model.numerals import mark_shown
from fewbits.model.spelling import folded

TextRows: TypeAlias = Sequence[Sequence[str]]

SEARCHED_ROWS = 100  # the header is looked for this far down
SAMPLED_ROWS = 200  # and so many more show how the values are written

_NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?\s*")
_STARTS_A_NUMBER = re.compile(r"(?i)\W*(\d(?!/\D)|inf(inity)?\s*$)")  # but 1/s is a unit


@dataclass(frozen=True)
class HeaderRow:
    """`row` counts from 1, and is 0 where the file has no header."""

    row: int
    names: tuple[str, ...]
    matches: int  # how many of the expected names it holds
    fits: bool  # whether it is as wide as most rows


def find_header(rows: TextRows, expected: Collection[str], stated: int | None) -> HeaderRow | None:
    """The first row as wide as the table, unless another holds more of the expected names."""
    extents = list(map(extent, rows))
    if not any(extents) or (stated or 0) > len(rows):
        return None
    if stated == 0:
        return HeaderRow(0, tuple(f"x{j}" for j in range(max(extents))), 0, True)
    width, keys = median_high(filter(None, extents)), {*map(key, expected)}

    def header(i: int) -> HeaderRow:
        names = tuple(map(tidy, rows[i]))
        return HeaderRow(i + 1, names, len(keys & {*map(key, names)}), extents[i] >= width)

    if stated is not None:
        return header(stated - 1)
    best = header(next(i for i, reach in enumerate(extents) if reach >= width))
    for i in range(min(len(rows), SEARCHED_ROWS) if best.matches < len(keys) else 0):
        if not any(map(_NUMBER.fullmatch, rows[i])):
            other = header(i)
            if other.matches > best.matches and not _recurs(other, keys, rows[i + 1 :]):
                best = other
    return best


def with_row_names(header: HeaderRow, rows: TextRows) -> HeaderRow:
    """R writes a name before each row, and nothing above those names."""
    below = [row for row in rows[header.row :] if any(row)]
    names = [row[0] for row in below]
    is_short = header.row and {len(row) for row in below} == {len(header.names) + 1}
    if not (is_short and all(header.names) and any(row[-1].strip() for row in below)):
        return header
    are_names = all(map(str.isdecimal, names)) or not any(map(_NUMBER.fullmatch, names))
    if not are_names or len(set(names)) < len(names):
        return header
    return replace(header, names=("", *header.names), fits=True)


def require_header(source: str, header: HeaderRow | None, reading: Reading) -> HeaderRow:
    """Refuse a file whose first row of data would be taken for its names."""
    if header is None or not any(header.names):
        where = f" at --header-row {reading.header_row}" if reading.header_row else ""
        raise ValueError(f"{source} is empty{where}: it has no header and no rows")
    numbers = sum(bool(_NUMBER.fullmatch(name)) for name in header.names)
    if reading.header_row is None and not header.matches and 2 * numbers > len(header.names):
        raise ValueError(
            f"{source}, row {header.row}: found numbers where column names should be: pass "
            f"--header-row 0 if it has no header (the columns are then x0, x1, ...), or "
            f"--header-row {header.row} if these are the names"
        )
    return header


def rows_above_data(source: str, header: HeaderRow, rows: TextRows, reading: Reading) -> int:
    """The rows down to the header, and one more if it gives the units of the numeric columns."""
    first, *below = rows[header.row :] or [[]]
    if not header.row or any(map(_STARTS_A_NUMBER.match, first)):
        return header.row
    missing, units, dashes = missing_words(reading.missing), list[str](), 0
    for j, cell in enumerate(first):
        cells = cells_of(below, j)
        if 2 * sum(bool(_NUMBER.fullmatch(own)) for own in cells) > len(cells):
            units += [cell.strip()] * (folded(cell) not in missing)
            dashes += cell.strip() == "-"
        elif folded(cell) not in missing and cell in cells:  # a value, so this is a row of data
            return header.row
    is_fault = len({*units}) == 1 and re.fullmatch(r"[a-zA-Z_ ]{3,}", units[0])  # as ERR, ERR
    if len(units) + dashes > max(dashes, 1) and not is_fault:
        warn(f"{source}, row {header.row + 1}: skipped as a row of units")
        return header.row + 1
    return header.row


def find_style(rows: TextRows, reading: Reading, separator: str | None = None) -> Style:
    """How these rows of data write their numbers."""
    shown = mark_shown(pl.Series([cell for row in rows for cell in row], dtype=pl.String))
    return Style(reading.decimal, shown, separator, tuple(reading.missing))


def extent(row: Sequence[str]) -> int:
    """The width of a row without its final empty cells."""
    return next((j + 1 for j in reversed(range(len(row))) if row[j].strip()), 0)


def cells_of(rows: TextRows, j: int) -> list[str]:
    """The cells of one column that are not empty."""
    return [row[j] for row in rows if j < len(row) and row[j]]


def _recurs(header: HeaderRow, keys: set[str], below: TextRows) -> bool:
    """Whether a matched name comes again in its column, as a value would."""
    matched = {j: key(name) for j, name in enumerate(header.names) if key(name) in keys}
    return any(name in map(key, cells_of(below, j)) for j, name in matched.items())
