"""Parquet files, whole or some rows and columns at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fewbits.files.settings import Reading
from fewbits.files.table import FileTable, Style
from fewbits.model.likeness import key

_MAGIC = b"PAR1"


def is_parquet(start: bytes) -> bool:
    """From a file's first bytes. A CSV file's first column may be called PAR1 too."""
    return start.startswith(_MAGIC + b"\x15") or start[:4] == start[-4:] == _MAGIC


def parquet_shape(source: str, path: Path) -> tuple[int, list[str]]:
    """The number of rows and the columns' names, from the footer alone."""
    with _naming(source):
        scan = _scan(path)
        return scan.select(pl.len()).collect().item(), scan.collect_schema().names()


def read_parquet(
    source: str,
    file: Path | bytes,
    reading: Reading,
    rows: range | None = None,
    columns: Collection[str] | None = None,
) -> FileTable:
    with _naming(source):
        scan = _scan(file)
        if columns is not None:
            keys, names = set(map(key, columns)), scan.collect_schema().names()
            scan = scan.select(pl.nth([j for j, n in enumerate(names) if key(n) in keys] or [0]))
        cells = (scan if rows is None else scan.slice(rows.start, len(rows))).collect()
    style = Style(reading.decimal, missing=tuple(reading.missing))
    return FileTable.of(source, cells.columns, cells, 1 + (rows.start if rows else 0), style)


def _scan(file: Path | bytes) -> pl.LazyFrame:
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    return scan.drop(pl.selectors.matches(r"^__(index_level_\d+|null_dask_index)__$"))  # row labels


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"{source} is a damaged Parquet file: {error}") from None
    except OSError as error:
        raise OSError(f"cannot read {source}: {error}") from None
