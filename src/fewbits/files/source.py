"""Open a table."""

import os

import polars as pl

from fewbits.files.settings import Reading


def read_table(path: str | os.PathLike[str], reading: Reading) -> pl.DataFrame:
    if str(path).endswith(".parquet"):
        return pl.read_parquet(os.fspath(path))
    separator = reading.separator or ","
    return pl.read_csv(os.fspath(path), separator=separator, infer_schema_length=None)
