"""Write a table of results."""

import os
import sys

import polars as pl

from fewbits.atomic import replacing


def write_table(table: pl.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """Write CSV to a file, atomically, or with no path to standard output."""
    if path is None:
        sys.stdout.write(table.write_csv())
        return
    with replacing(path) as scratch:
        table.write_csv(scratch)
