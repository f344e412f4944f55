"""Run a query on rows in SQLite, DuckDB or PostgreSQL."""

import os
import sqlite3
from contextlib import closing

import numpy as np
from random_models import column_quantizers, is_text

# A libpq connection string. Only temporary tables are made there.
POSTGRES = os.environ.get("FEWBITS_TEST_POSTGRES")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def column_types(model):
    kinds = ["TEXT" if is_text(q) else "DOUBLE PRECISION" for q in column_quantizers(model)]
    return dict(zip(model.columns, kinds, strict=True))


def run(dialect, query, types, rows):
    """The columns that `query` gives on a table `t` of these rows, whose key is `row_id`."""
    declared = "".join(f", {quoted(name)} {kind}" for name, kind in types.items())
    create = f"CREATE TEMPORARY TABLE t (row_id INTEGER{declared})"
    rows = [(i, *row) for i, row in enumerate(np.asarray(rows, dtype=object).tolist())]
    with closing(_LOADERS[dialect](create, rows)) as connection:
        cursor = connection.execute(query)
        names = [column[0] for column in cursor.description]
        found = np.array(cursor.fetchall(), dtype=object)
    return dict(zip(names, found.T, strict=True))


def _sqlite(create, rows):
    connection = sqlite3.connect(":memory:")
    connection.execute(create)
    connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
    return connection


def _duckdb(create, rows):
    import duckdb
    import pyarrow as pa

    connection = duckdb.connect(config={"threads": 1})
    connection.execute(create)
    given = pa.table({f"c{j}": pa.array(cells) for j, cells in enumerate(zip(*rows, strict=True))})
    connection.from_arrow(given).insert_into("t")
    return connection


def _postgres(create, rows):
    import psycopg

    connection = psycopg.connect(POSTGRES)
    connection.execute(create)
    with connection.cursor().copy("COPY t FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    return connection


_LOADERS = {"sqlite": _sqlite, "duckdb": _duckdb, "postgres": _postgres}
