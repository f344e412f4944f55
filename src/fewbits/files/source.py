"""Open a table of any supported format, which its first bytes tell."""

import gzip
import logging
import os
import sys
import zlib
from collections.abc import Collection
from pathlib import Path

import polars as pl

from fewbits.files.delimited import settle
from fewbits.files.settings import Reading
from fewbits.files.table import Notation, Table, warn

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls

# Its complaint about undecodable bytes would repeat the error raised here.
logging.getLogger("bs4").addHandler(logging.NullHandler())


def open_table(
    path: str | os.PathLike[str],
    reading: Reading,
    expected: Collection[str] = (),
    text: Collection[str] = (),
) -> Table:
    """The table in a file, or on standard input if `path` is `-`.

    The `expected` column names help to find the header, the separator and the sheet. Columns
    named in `text` keep their cells as written.
    """
    source = "standard input" if path == "-" else os.fspath(path)
    content = _unpacked(source, sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    if content.startswith(_PARQUET) or content[:4] == content[-4:] == _PARQUET[:4]:
        return _read_parquet(source, content, reading)
    if content.startswith(_WORKBOOKS):
        from fewbits.files.workbook import read_workbook

        return read_workbook(source, content, reading, expected)
    content = as_utf8(source, content, reading.encoding)
    return settle(source, content, reading, expected, text).read(content)


def as_utf8(source: str, content: bytes, encoding: str | None) -> bytes:
    """Text as the parser takes it: UTF-8, with no byte-order mark, in lines that end in LF."""
    if encoding or not content.isascii():
        content = _decoded(source, content, encoding).removeprefix("\ufeff").encode()
    first_line = content[: content.find(b"\n")].rstrip(b"\r")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in first_line else content


def _decoded(source: str, content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return content.decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"cannot read {source} with --encoding {encoding}: {error}") from None
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise ValueError(f"{source} is not UTF-8, UTF-16 or Windows-1252 text: pass --encoding")
    if not (decoded.original_encoding or "").startswith("utf"):
        warn(f"{source} was read as {decoded.original_encoding}; pass --encoding if it is not")
    return decoded.unicode_markup


def _unpacked(source: str, content: bytes) -> bytes:
    try:
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"{source} is a damaged gzip file: {error}") from None


def _read_parquet(source: str, content: bytes, reading: Reading) -> Table:
    try:
        cells = pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{source} is a damaged Parquet file: {error}") from None
    cells = cells.drop(pl.selectors.matches(r"^__index_level_\d+__$"))  # pandas's row labels
    notation = Notation(reading.decimal, bool(reading.decimal), missing=tuple(reading.missing))
    return Table.of(source, cells.columns, cells, 1, notation)
