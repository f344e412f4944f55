"""Split a file, a folder or a glob into pieces that each fit in memory."""

import math
import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fewbits.files.listing import files_of, folder_columns, is_many
from fewbits.files.parquet import is_parquet, parquet_shape
from fewbits.files.settings import Reading
from fewbits.files.source import GZIP, WHOLE, Piece
from fewbits.files.spelling import key
from fewbits.files.table import FileColumn, FileTable, listed, warn
from fewbits.threads import thread_map

PIECE_CELLS = 2**24
LARGE_BYTES = 2**29  # in memory, roughly; one file past this is not read whole for a fit

_PIECE_ROWS = 2**21
_HEAD_BYTES = 2**18
_PREVIEW_BYTES = 2**23
_PREVIEW_PIECES = 32
_PREVIEW_ROWS = 2**16
_PACKING = 4  # how much larger text usually is than its gzip file


def pieces_of(
    path: str | os.PathLike[str], reading: Reading, expected: Collection[str], text: Collection[str]
) -> list[Piece]:
    """Every file's header is read here, so that a stray or broken one is found at once."""
    if os.fspath(path) == "-":
        return [Piece("standard input", None, reading, expected, text)]
    files = [
        Piece(
            file, Path(file).absolute(), reading, expected, text, None, folder_columns(path, file)
        )
        for file in files_of(path)
    ]
    if not is_many(path):
        return _split_parquet(files[0])[0] if is_parquet(_start(Path(path))) else files
    if empty := [file.source for file in files if _is_empty_text(file.source)]:
        warn(f"left out {listed(empty, 3)}, with nothing in")
        files = [file for file in files if not _is_empty_text(file.source)]
    if not files:
        raise ValueError(f"{path} holds no Parquet or CSV files")
    pieces, names = zip(*thread_map(_surveyed, files), strict=True)
    _require_same_columns(files, names)
    return [piece for own in pieces for piece in own]


def open_table(
    path: str | os.PathLike[str],
    reading: Reading,
    expected: Collection[str] = (),
    text: Collection[str] = (),
) -> FileTable:
    """All the rows of a file, a folder or a glob, or of standard input if `path` is `-`."""
    pieces = pieces_of(path, reading, expected, text)
    if not is_many(path) and pieces[0].rows is not None:
        pieces = [replace(pieces[0], rows=range(pieces[-1].rows.stop if pieces[-1].rows else 0))]
    return _stacked(os.fspath(path), [table for piece in pieces for table in piece.tables(WHOLE)])


def preview(path: str | os.PathLike[str], pieces: Sequence[Piece]) -> FileTable:
    """The first rows of some pieces, spread evenly over those that have any."""
    held = [piece for piece in pieces if _has_rows(piece)] or pieces[:1]
    count = min(len(held), _PREVIEW_PIECES)
    chosen = [held[i * (len(held) - 1) // max(count - 1, 1)] for i in range(count)]
    heads = [_head(piece, _PREVIEW_ROWS // count, _PREVIEW_BYTES // count) for piece in chosen]
    return _stacked(os.fspath(path), heads)


def is_large(path: str | os.PathLike[str]) -> bool:
    """Whether this is more than a fit should hold in memory."""
    if is_many(path):
        return True
    start = _start(Path(path))
    if is_parquet(start):
        rows, names = parquet_shape(os.fspath(path), Path(path))
        return 8 * rows * len(names) > LARGE_BYTES
    packing = _PACKING if start.startswith(GZIP) else 1
    return bool(start) and Path(path).stat().st_size * packing > LARGE_BYTES


def _start(path: Path) -> bytes:
    """Nothing, unless it is an ordinary file: a pipe can be read only once."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(5)


def _is_empty_text(file: str) -> bool:
    """Spark writes an empty partition so. A Parquet file of no bytes was cut short."""
    return not Path(file).stat().st_size and not _is_named_parquet(file)


def _is_named_parquet(file: str) -> bool:
    return file.lower().endswith((".parquet", ".parq", ".pq"))


def _split_parquet(file: Piece) -> tuple[list[Piece], list[str]]:
    rows, names = parquet_shape(file.source, Path(file.source))
    count = max(math.ceil(rows * len(names) / PIECE_CELLS), math.ceil(rows / _PIECE_ROWS), 1)
    spans = (range(rows * i // count, rows * (i + 1) // count) for i in range(count))
    return [replace(file, rows=span) for span in spans], names


def _surveyed(file: Piece) -> tuple[list[Piece], list[str]]:
    if _is_named_parquet(file.source) or is_parquet(_start(Path(file.source))):
        pieces, names = _split_parquet(file)
        return pieces, [*names, *(name for name in file.constants if name not in names)]
    return [file], [column.name for column in _head(file, 0, 0).columns]


def _head(piece: Piece, rows: int, size: int) -> FileTable:
    if piece.rows is not None:
        piece = replace(piece, rows=piece.rows[:rows])
    return next(piece.tables(max(size, _HEAD_BYTES)))


def _has_rows(piece: Piece) -> bool:
    if piece.rows is not None:
        return bool(piece.rows)
    return Path(piece.source).stat().st_size > _HEAD_BYTES or len(_head(piece, 0, 0).bare) > 0


def _require_same_columns(files: Sequence[Piece], names: Sequence[list[str]]) -> None:
    """The odd file out is the one named, even if it comes first."""
    keys = [tuple(sorted(filter(None, map(key, own)))) for own in names]
    usual = keys.index(Counter(keys).most_common(1)[0][0])
    for file, own, own_keys in zip(files, names, keys, strict=True):
        if own_keys != keys[usual]:
            lacking = [name for name in names[usual] if name and key(name) not in own_keys]
            extra = [name for name in own if name and key(name) not in keys[usual]]
            faults = [f"lacks {listed(lacking)}"] * bool(lacking)
            faults += [f"adds {listed(extra)}"] * bool(extra)
            raise ValueError(
                f"{file.source} has other columns than {files[usual].source}: "
                f"it {' and '.join(faults) or 'repeats one'}"
            )


def _stacked(source: str, tables: Sequence[FileTable]) -> FileTable:
    """Tables one after another. Each row's number then says which file it is in."""
    tables = [table for table in tables if len(table.bare)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    rows = pl.concat([t.columns[0].rows.cast(pl.String) + f" of {t.source}" for t in tables])
    columns = []
    for name in filter(None, (column.name for column in tables[0].columns)):
        parts = [table.find(name, "all the files") for table in tables]
        notation = next((p.notation for p in parts if p.notation.decimal), parts[0].notation)
        columns.append(FileColumn(source, name, _stacked_cells(parts), rows, notation))
    return FileTable(source, tuple(columns), pl.concat([table.bare for table in tables]))


def _stacked_cells(parts: Sequence[FileColumn]) -> pl.Series:
    kinds = {part.cells.dtype for part in parts if part.cells.count()} or {parts[0].cells.dtype}
    if len(kinds) == 1 or all(k.is_numeric() for k in kinds) or all(k.is_temporal() for k in kinds):
        kind = kinds.pop()
        frames = [(p.cells if p.cells.count() else p.cells.cast(kind)).to_frame() for p in parts]
        return pl.concat(frames, how="vertical_relaxed").to_series()
    return pl.concat([part.text() for part in parts])
