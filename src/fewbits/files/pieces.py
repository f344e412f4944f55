"""Split a file, a folder or a glob into pieces that each fit in memory."""

import math
import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from fewbits.files.listing import files_of, folder_columns, is_many
from fewbits.files.parquet import is_parquet, parquet_shape
from fewbits.files.settings import Reading
from fewbits.files.source import GZIP, Piece
from fewbits.files.table import FileTable, listed, warn
from fewbits.model.likeness import key
from fewbits.threads import thread_map

PIECE_CELLS = 2**24
LARGE_BYTES = 2**29  # in memory, roughly; one file past this is not read whole for a fit

_PARQUET = (".parquet", ".parq", ".pq")
_PIECE_ROWS = 2**21
_HEAD_BYTES = 2**18
_PACKING = 4  # how much larger text usually is than its gzip file


def pieces_of(
    path: str | os.PathLike[str], reading: Reading, expected: Collection[str], text: Collection[str]
) -> list[Piece]:
    """Every file's header is read here, so that a stray or broken one is found at once."""
    if os.fspath(path) == "-":
        return [Piece("standard input", None, reading, expected, text)]
    how = reading, expected, text, None
    files = [Piece(f, Path(f).absolute(), *how, folder_columns(path, f)) for f in files_of(path)]
    if not is_many(path):
        return _split_parquet(files[0])[0] if is_parquet(_start(Path(path))) else files
    # Spark writes an empty partition so. A Parquet file of no bytes was cut short.
    sources = (file.source for file in files if not Path(file.source).stat().st_size)
    if empty := [source for source in sources if not source.lower().endswith(_PARQUET)]:
        warn(f"left out {listed(empty, 3)}, with nothing in")
        files = [file for file in files if file.source not in empty]
    if not files:
        raise ValueError(f"{path} holds no Parquet or CSV files")
    pieces, names = zip(*thread_map(_surveyed, files), strict=True)
    _require_same_columns(files, names)
    return [piece for own in pieces for piece in own]


def head(piece: Piece) -> FileTable:
    """A piece's columns, with few rows or none."""
    rows = None if piece.rows is None else range(0)
    return next(replace(piece, rows=rows).tables(_HEAD_BYTES))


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


def _split_parquet(file: Piece) -> tuple[list[Piece], list[str]]:
    rows, names = parquet_shape(file.source, Path(file.source))
    count = max(math.ceil(rows * len(names) / PIECE_CELLS), math.ceil(rows / _PIECE_ROWS), 1)
    spans = (range(rows * i // count, rows * (i + 1) // count) for i in range(count))
    return [replace(file, rows=span) for span in spans], names


def _surveyed(file: Piece) -> tuple[list[Piece], list[str]]:
    if file.source.lower().endswith(_PARQUET) or is_parquet(_start(Path(file.source))):
        pieces, names = _split_parquet(file)
        return pieces, [*names, *(name for name in file.constants if name not in names)]
    return [file], [column.name for column in head(file).columns]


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
