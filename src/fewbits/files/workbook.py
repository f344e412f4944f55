"""Spreadsheets. Their cells become the text that a CSV file would hold, and numbers stay typed."""

import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from xml.etree import ElementTree

import fastexcel
import polars as pl

from fewbits.files.header import (
    SAMPLED_ROWS,
    SEARCHED_ROWS,
    find_header,
    find_style,
    require_header,
    rows_above_data,
)
from fewbits.files.settings import Reading
from fewbits.files.table import FileColumn, FileTable, empty_rows, listed
from fewbits.model.likeness import by_key, key

# A formula, and no value after it. Only one whose result is text may have an empty value.
_UNSAVED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*>'
    rb"\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)


def read_workbook(
    source: str, content: bytes, reading: Reading, expected: Collection[str]
) -> FileTable:
    """The sheet that was asked for, or else the only one with most of the expected columns."""
    try:
        book = fastexcel.read_excel(content)
        tops = {name: _top(book, name, reading) for name in _sheets(source, book, reading)}
        headers = {n: find_header(top, expected, reading.header_row) for n, top in tops.items()}
        matches = {name: header.matches if header else -1 for name, header in headers.items()}
        sheet = max(matches, key=lambda name: (matches[name], sum(map(len, tops[name]))))
        alike = [name for name, count in matches.items() if 2 * count >= matches[sheet] > 0]
        if len(alike) > 1:
            raise ValueError(f"{source} has the columns on sheets {listed(alike)}: pass --sheet")
        source = f"{source}, sheet {sheet!r}" if len(book.sheet_names) > 1 else source
        _refuse_unsaved(source, content, sheet)
        header = require_header(source, headers[sheet], reading)
        above = rows_above_data(source, header, tops[sheet], reading)
        # As text, fastexcel rounds numbers; as floats, it parses text; as booleans, it skips text.
        texts, floats, truths = (
            book.load_sheet(sheet, header_row=None, skip_rows=above, dtypes=kind).to_polars()
            for kind in ("string", "float", "boolean")
        )
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{source} is damaged or is not a workbook: {cause}") from None
    names = header.names + ("",) * (texts.width - len(header.names))
    table = FileTable.of(source, names, texts, above + 1, find_style((), reading))
    columns = list(map(_typed, table.columns, floats, truths))
    style = find_style([column.top for column in columns], reading)
    return FileTable(source, tuple(replace(c, style=style) for c in columns), empty_rows(texts))


def _typed(column: FileColumn, floats: pl.Series, truths: pl.Series) -> FileColumn:
    shown = column.cells.cast(pl.Float64, strict=False)
    typed = floats.alias("").set(truths.is_null() | shown.is_null(), None)
    cells = typed.cast(pl.String).zip_with((shown != typed).fill_null(False), column.cells)
    column = replace(column, cells=cells, typed=typed)
    return replace(column, top=tuple(column.written().head(SAMPLED_ROWS).drop_nulls()))


def _refuse_unsaved(source: str, content: bytes, sheet: str) -> None:
    """A program that writes a formula need not work it out, and the cell then reads as empty."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if "xl/workbook.xml" not in book.namelist():
            return
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        keys = next(own.attrib.values() for own in sheets if own.get("name") == sheet)
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        part = next(link.attrib["Target"] for link in links if link.get("Id") in keys)
        cells = book.read(part[1:] if part.startswith("/") else f"xl/{part}")
    if b"<f" in cells and (found := _UNSAVED.search(cells)):
        raise ValueError(
            f"{source}: cell {found[1].decode()} holds a formula with no saved value: "
            "open the workbook in a spreadsheet, and save it"
        )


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
