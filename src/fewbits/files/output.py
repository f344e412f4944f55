"""Write a table of results, in which users' text stays text."""

import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from fewbits.atomic import check_target, replacing
from fewbits.files.listing import files_of
from fewbits.files.table import anonymous_columns, has_text

# A spreadsheet runs a cell that starts like this as a formula, unless it is only a number.
_FORMULA = r"^(\s*(=|[-+@]\s*\S)|[\t\r])"
_NUMBER = r"^\s*[-+]([\d.,]+([eE][-+]?\d+)?%?|inf)\s*$"
_CONTROLS = r"[\p{Cc}\u202a-\u202e\u2066-\u2069&&[^\n]]"


def check_output(path: str | os.PathLike[str] | None, *inputs: str | os.PathLike[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or is one of the inputs."""
    check_target(path, (file for given in inputs for file in files_of(given, quiet=True)))


def check_table_name(path: str | os.PathLike[str] | None) -> None:
    if os.fspath(path or "").lower().endswith((".xlsx", ".xls", ".ods")):
        raise ValueError(f"cannot write {path}: choose .csv, which spreadsheets open, or .parquet")


def write_table(table: pl.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """Write atomically, as the name says: Parquet, TSV or else CSV, with gzip for `.gz`.

    With no path, or `-`, CSV goes to standard output.
    """
    write_tables([table], path)


def write_tables(
    tables: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None = None
) -> None:
    """As `write_table`, for one or more blocks of rows that are never all in memory."""
    if path is None or os.fspath(path) == "-":
        for text in _delimited(tables, ","):
            _print(text)
        return
    name = Path(path).name.lower()
    check_table_name(path)
    with replacing(path) as scratch, scratch.open("wb") as file:
        if name.endswith(".parquet"):
            with TemporaryDirectory(prefix=".", dir=scratch.parent) as folder:
                try:
                    _spooled(tables, Path(folder)).sink_parquet(file)
                except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                    raise OSError(f"cannot write {path}: {error}") from None
            return
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        packed = name.endswith(".gz")
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as stream:
            stream.writelines(_delimited(tables, separator))


def _spooled(tables: Iterable[pl.DataFrame], folder: Path) -> pl.LazyFrame:
    """Polars cannot append to a Parquet file, but can stream one from several."""
    scans = []
    for i, table in enumerate(tables):
        table.write_parquet(folder / str(i), compression="lz4")
        scans.append(pl.scan_parquet(folder / str(i), glob=False, hive_partitioning=False))
    return pl.concat(scans, how="vertical_relaxed")


def _print(text: bytes) -> None:
    if sys.stdout.isatty():
        sys.stdout.write(pl.Series([text.decode()]).str.replace_all(_CONTROLS, "?").item())
    elif hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode())
    sys.stdout.flush()


def _delimited(tables: Iterable[pl.DataFrame], separator: str) -> Iterator[bytes]:
    for i, table in enumerate(tables):
        header = _as_text(pl.Series(table.columns, dtype=pl.String)).to_frame().transpose()
        cells = pl.DataFrame({str(j): _as_text(c) for j, c in enumerate(anonymous_columns(table))})
        text = io.BytesIO()
        for part in (cells,) if i else (header, cells):
            part.write_csv(text, include_header=False, separator=separator)
        yield text.getvalue()


def _as_text(cells: pl.Series) -> pl.Series:
    """Cells that no spreadsheet will run: a leading apostrophe marks a formula as text."""
    if cells.dtype == pl.Boolean:
        return cells.replace_strict({False: "False", True: "True"}, return_dtype=pl.String)
    if not has_text(cells):
        raise ValueError(f"CSV cannot hold a column of {cells.dtype} values: write .parquet")
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    distinct = cells.unique()
    formulas = distinct.filter(distinct.str.contains(_FORMULA) & ~distinct.str.contains(_NUMBER))
    return cells.replace(formulas, "'" + formulas) if len(formulas) else cells
