"""CSV and its kin. `settle` looks at the top of the text, and its `TextLayout` reads all of it.

Both take UTF-8 bytes. To read a later block of whole rows, replace the layout's `skipped_lines`
with 0 and its `first_row` with the block's own.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from fewbits.files.header import (
    SAMPLED_ROWS,
    SEARCHED_ROWS,
    HeaderRow,
    cells_of,
    extent,
    find_header,
    find_style,
    require_header,
    rows_above_data,
    with_row_names,
)
from fewbits.files.settings import Reading
from fewbits.files.table import FileTable, Style, empty_rows
from fewbits.model.likeness import key

_SEPARATORS = ",;\t| "
# Longer whole numbers stay text at first, because floats might merge them.
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d+)?|nan|NaN|-?inf")
_COUNTED_BYTES = 2**18

_Cells: TypeAlias = tuple[pl.DataFrame, pl.Series]  # and which rows are blank lines


@dataclass(frozen=True)
class TextLayout:
    """All that is needed to read one file's rows."""

    source: str
    separator: str
    names: tuple[str, ...]
    skipped_lines: int
    first_row: int
    style: Style
    tops: tuple[tuple[str, ...], ...]  # the first cells of each column
    plain: frozenset[int]  # columns that start with plain numbers, so worth parsing directly

    def read(self, content: bytes) -> tuple[FileTable, int]:
        """The table, and how many rows it spans with its blank lines."""
        cells, blank_lines = self._regular_cells(content) or self._irregular_cells(content)
        table = FileTable.of(self.source, self.names, cells, self.first_row, self.style, self.tops)
        table = replace(table, bare=empty_rows(cells))
        # With one column, a blank line is how a missing value is written.
        return table.without(blank_lines) if cells.width > 1 else table, cells.height

    def _regular_cells(self, content: bytes) -> _Cells | None:
        """The cells by Polars, or None if the rows are not all alike or not strictly quoted."""
        padded_quote = b'"' in content and f'{self.separator} "'.encode() in content
        if self.separator == " " or padded_quote:
            return None
        for numeric in dict.fromkeys([self.plain, frozenset()]):
            with suppress(pl.exceptions.PolarsError):
                cells = pl.read_csv(
                    content,
                    has_header=False,
                    separator=self.separator,
                    skip_lines=self.skipped_lines,
                    schema=self._schema(numeric),
                    missing_columns="insert",
                    raise_if_empty=False,
                )
                blank_lines = self._blank_lines(content, cells)
                return None if blank_lines is None else (cells, blank_lines)
        return None

    def _blank_lines(self, content: bytes, cells: pl.DataFrame) -> pl.Series | None:
        """Polars pads a short row in silence, but the separators in the file then fall short.

        None if they fall short by anything other than the empty rows.
        """
        lacking = 0
        if cells.to_series(-1).has_nulls():
            start = sum(map(len, islice(io.BytesIO(content), self.skipped_lines)))
            lacking = cells.height * (cells.width - 1) - count_of(
                memoryview(content)[start:], self.separator
            )
            for column in cells.iter_columns() if b'"' in content else ():
                if column.dtype == pl.String:
                    lacking += int(column.str.count_matches(self.separator, literal=True).sum())
        if not lacking:
            return pl.repeat(False, cells.height, eager=True)
        empty = empty_rows(cells)
        return empty if lacking == int(empty.sum()) * (cells.width - 1) else None

    def _irregular_cells(self, content: bytes) -> _Cells:
        """The cells by the more lenient `csv` module, naming any row that does not fit."""
        records = _records(self.source, content, self.separator, self.skipped_lines)
        numbered = enumerate((record.fields for record in records), self.first_row)
        schema = self._schema(frozenset())
        blocks, narrow = [pl.DataFrame(schema=schema)], []
        while block := list(islice(numbered, 2**14)):
            rows = [self._fitted(fields, row) for row, fields in block]
            blocks.append(pl.DataFrame(rows, schema, orient="row"))
            narrow += [len(fields) < len(schema) for _, fields in block]
        cells = pl.concat(blocks).select(pl.all().replace("", None))
        return cells, empty_rows(cells) & pl.Series(narrow, dtype=pl.Boolean)

    def _fitted(self, fields: list[str], row: int) -> list[str]:
        width, reach = len(self.names), extent(fields)
        if reach > width or (reach and len(fields) < extent(self.names)):
            raise ValueError(
                f"{self.source}, row {row}: found {len(fields)} field{'s' * (len(fields) > 1)} "
                f"where the header has {width}, with {self.separator!r} as the separator: "
                "correct the row, or pass --separator or --header-row"
            )
        return fields[:width] + [""] * (width - len(fields))

    def _schema(self, numeric: frozenset[int]) -> pl.Schema:
        columns = range(len(self.names))
        return pl.Schema({str(j): pl.Float64() if j in numeric else pl.String() for j in columns})


class _Record(NamedTuple):
    fields: list[str]
    lines: int  # read so far; a quoted cell may span several


class _Attempt(NamedTuple):
    separator: str
    records: list[_Record]
    header: HeaderRow | None


def settle(
    source: str, content: bytes, reading: Reading, expected: Collection[str], text: Collection[str]
) -> TextLayout:
    """The layout that shows the most `expected` names. Columns in `text` stay as written."""
    separator, records, found = _best_trial(source, content, reading, expected)
    header = require_header(source, found, reading)
    if "\0" in "".join(records[max(header.row - 1, 0)].fields):
        raise ValueError(
            f"{source} is not a table of text: if it is UTF-16, pass --encoding utf-16"
        )
    rows = [record.fields for record in records]
    above = rows_above_data(source, header, rows, reading)
    style = find_style(rows[above:], reading, separator if len(header.names) > 1 else None)
    tops = tuple(tuple(cells_of(rows[above:], j)) for j in range(len(header.names)))
    as_written = {key(name) for item in text for name in [item, *item.split(",")]}
    has_points = (style.stated or style.shown or ("," if separator == ";" else ".")) == "."
    plain = frozenset(
        j
        for j, top in enumerate(tops if has_points else ())
        if top and key(header.names[j]) not in as_written and all(map(_PLAIN_NUMBER.fullmatch, top))
    )
    skipped = records[above - 1].lines if above else 0
    return TextLayout(source, separator, header.names, skipped, above + 1, style, tops, plain)


def _best_trial(
    source: str, content: bytes, reading: Reading, expected: Collection[str]
) -> _Attempt:
    count = (reading.header_row or SEARCHED_ROWS) + SAMPLED_ROWS
    trials, failures = [], []
    for separator in reading.separator or _SEPARATORS:
        try:
            records = list(islice(_records(source, content, separator), min(count, len(content))))
        except ValueError as failure:
            failures.append((separator, failure))
            continue
        rows = [record.fields for record in records]
        header = find_header(rows, expected, reading.header_row)
        if header and (len(header.names) > 1 or separator != ","):  # or 1,5 is one and a half
            header = with_row_names(header, rows)
        trials.append(_Attempt(separator, records, header))
        if expected and _merit(trials[-1])[:2] == (len(expected), True):
            break
    best = max(trials, key=_merit, default=None)
    if best is None or (failures and (best.header is None or len(best.header.names) == 1)):
        raise failures[0][1]
    return best


def _merit(trial: _Attempt) -> tuple[int, ...]:
    header = trial.header
    if header is None:
        return ()
    widths = [len(r.fields) for r in trial.records[header.row :] if r.fields]
    regular = header.fits and 2 * widths.count(len(header.names)) >= len(widths)
    spaces = trial.separator == " "  # mostly just part of the text, so the last resort
    if spaces and not regular:
        return ()
    return (header.matches, regular and len(header.names) > 1, not spaces, len(header.names))


def _records(source: str, content: bytes, separator: str, skipped: int = 0) -> Iterator[_Record]:
    lines = map(bytes.decode, islice(io.BytesIO(content), skipped, None))
    if separator == " ":
        lines = map(str.strip, lines)
    # The added empty line comes out as an empty record unless an open quote swallows it.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    held, start = None, 1
    try:
        for fields in reader:
            if held is not None:
                yield held
                start = held.lines + 1
            held = _Record(fields, reader.line_num)
    except csv.Error as error:
        line = skipped + (held.lines if held else 0) + 1
        raise ValueError(f"{source}, line {line}: {error}; is a quote left open?") from None
    if held is not None and held.fields:
        raise ValueError(f"{source}, line {skipped + start}: a quote is opened and never closed")


def count_of(content: memoryview, character: str) -> int:
    """As `bytes.count`, and several times faster for so common a byte."""
    codes, step = np.frombuffer(content, np.uint8), _COUNTED_BYTES
    starts = range(0, len(codes), step)
    return sum(int(np.count_nonzero(codes[i : i + step] == ord(character))) for i in starts)
