"""Spreadsheets, whose cells become the same text that a CSV file would hold."""

from collections.abc import Collection

import fastexcel
import polars as pl

from fewbits.files.header import (
    SAMPLED_ROWS,
    SEARCHED_ROWS,
    find_header,
    find_notation,
    require_header,
    rows_above_data,
)
from fewbits.files.settings import Reading
from fewbits.files.spelling import by_key, key
from fewbits.files.table import FileTable, empty_rows, listed


def read_workbook(
    source: str, content: bytes, reading: Reading, expected: Collection[str]
) -> FileTable:
    """The sheet that was asked for, or else the only one with the expected columns."""
    try:
        book = fastexcel.read_excel(content)
        tops = {name: _top(book, name, reading) for name in _sheets(source, book, reading)}
        headers = {n: find_header(top, expected, reading.header_row) for n, top in tops.items()}
        matches = {name: header.matches if header else -1 for name, header in headers.items()}
        best = [name for name in matches if matches[name] == max(matches.values())]
        if len(best) > 1 and matches[best[0]] > 0:
            raise ValueError(f"{source} has the columns on sheets {listed(best)}: pass --sheet")
        sheet = max(best, key=lambda name: sum(map(len, tops[name])))
        source = f"{source}, sheet {sheet!r}" if len(book.sheet_names) > 1 else source
        header = require_header(source, headers[sheet], reading)
        above = rows_above_data(source, header, tops[sheet])
        cells = _cells(book, sheet, above)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{source} is damaged or is not a workbook: {cause}") from None
    names = header.names + ("",) * (cells.width - len(header.names))
    notation = find_notation(tops[sheet][above:], reading)
    return FileTable.of(source, names, cells, above + 1, notation).without(empty_rows(cells))


def _sheets(source: str, book: fastexcel.ExcelReader, reading: Reading) -> list[str]:
    if reading.sheet is None:
        return book.sheet_names
    sheet = by_key(book.sheet_names).get(key(reading.sheet), reading.sheet)
    if sheet not in book.sheet_names:
        raise ValueError(f"{source} has no sheet {sheet!r}, only {listed(book.sheet_names)}")
    return [sheet]


def _top(book: fastexcel.ExcelReader, sheet: str, reading: Reading) -> list[tuple[str, ...]]:
    count = min((reading.header_row or SEARCHED_ROWS) + SAMPLED_ROWS, 2**20)
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=count, dtypes="string")
    return top.to_polars().fill_null("").rows()


def _cells(book: fastexcel.ExcelReader, sheet: str, above: int) -> pl.DataFrame:
    # As text, fastexcel rounds numbers to nine places; as floats, it drops the words.
    texts = book.load_sheet(sheet, header_row=None, skip_rows=above, dtypes="string").to_polars()
    floats = book.load_sheet(sheet, header_row=None, skip_rows=above, dtypes="float").to_polars()
    columns = []
    for text, exact in zip(texts.iter_columns(), floats.iter_columns(), strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
