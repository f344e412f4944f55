"""Read a file of any supported format, which its first bytes tell, a table at a time."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

from fewbits.files.delimited import settle
from fewbits.files.parquet import is_parquet, read_parquet
from fewbits.files.settings import Reading
from fewbits.files.table import FileTable
from fewbits.files.text import text_blocks

BLOCK_BYTES = 2**24
WHOLE = -1  # as a block's size

_LONG_LINE = 2**16

GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


@dataclass(frozen=True)
class Piece:
    """One task's worth of data: a file, standard input, or some rows of a Parquet file.

    The `expected` column names help to find the header, the separator and the sheet. Columns
    named in `text` keep their cells as written.
    """

    source: str  # as the user would name it
    path: Path | None  # absolute, so that it means the same on a worker; None for standard input
    reading: Reading
    expected: Collection[str]
    text: Collection[str]
    rows: range | None = None  # of a Parquet file
    constants: Mapping[str, str | None] = field(default_factory=dict)

    def tables(
        self,
        block_bytes: int,
        columns: Collection[str] | None = None,
        report: Callable[[float], None] = lambda done: None,
    ) -> Iterator[FileTable]:
        """At least one table. Columns other than `columns` may be left unread."""
        for table in self._tables(block_bytes, columns, report):
            yield table.with_constants(self.constants)

    def whole(self) -> FileTable:
        (table,) = self.tables(WHOLE)
        return table

    def _tables(
        self, block_bytes: int, columns: Collection[str] | None, report: Callable[[float], None]
    ) -> Iterator[FileTable]:
        if self.path is not None and self.rows is not None:
            yield read_parquet(self.source, self.path, self.reading, self.rows, columns)
            return
        chunks = self._chunks(block_bytes, report)
        first = next(chunks, b"")
        if is_parquet(first):
            yield read_parquet(self.source, b"".join([first, *chunks]), self.reading)
        elif first.startswith(_WORKBOOKS):
            from fewbits.files.workbook import read_workbook

            yield read_workbook(self.source, first + b"".join(chunks), self.reading, self.expected)
        else:
            yield from self._delimited(chain([first], chunks))

    def _delimited(self, chunks: Iterator[bytes]) -> Iterator[FileTable]:
        layout = None
        for block in text_blocks(self.source, chunks, self.reading):
            layout = layout or settle(self.source, block, self.reading, self.expected, self.text)
            table, rows = layout.read(block)
            yield table
            layout = replace(layout, skipped_lines=0, first_row=layout.first_row + rows)

    def _chunks(self, size: int, report: Callable[[float], None]) -> Iterator[bytes]:
        with self._opened() as file:
            length = self.path.stat().st_size if self.path else 0
            stream: IO[bytes] | gzip.GzipFile = file
            if file.peek(len(GZIP)).startswith(GZIP):
                stream = gzip.GzipFile(fileobj=file)
            try:
                # Ending on a line end spares the copies that cutting a block would make.
                while chunk := stream.read(size) + stream.readline(min(size, _LONG_LINE)):
                    report(file.tell() / length if length else 0.0)
                    yield chunk
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{self.source} is a damaged gzip file: {error}") from None

    @contextmanager
    def _opened(self) -> Iterator["io.BufferedReader[Any]"]:
        if self.path is None:
            file: io.BufferedReader[Any] = io.BufferedReader(sys.stdin.buffer)
            try:
                yield file
            finally:
                file.detach()
            return
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            error.filename = self.source
            raise
