"""Run a query on rows, or on a CSV file, in SQLite, DuckDB, PostgreSQL or MariaDB."""

import csv
import math
import os
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
from random_models import column_quantizers

# Connection strings of `key=value` pairs. Only temporary tables are made there.
POSTGRES = os.environ.get("FEWBITS_TEST_POSTGRES")
MYSQL = os.environ.get("FEWBITS_TEST_MYSQL")

AVAILABLE = ["sqlite", "duckdb", *["postgres"] * bool(POSTGRES), *["mysql"] * bool(MYSQL)]


class Refused(Exception):
    """The query failed, with the database's message."""


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


def holds_text(quantizer):
    return getattr(quantizer, "holds_text", False)


def column_types(model):
    kinds = ["TEXT" if holds_text(q) else "DOUBLE PRECISION" for q in column_quantizers(model)]
    return dict(zip(model.columns, kinds, strict=True))


def storable(dialect, rows):
    """The rows with the largest double for an infinity, where the database has none."""
    rows = np.array(rows, dtype=object)
    if dialect == "mysql":
        rows[rows == math.inf], rows[rows == -math.inf] = np.finfo(float).max, np.finfo(float).min
    return rows


def run(dialect, query, types, rows, before=()):
    """The columns that `query` gives on a table `t` of these rows, whose key is `row_id`."""
    with table(dialect, types, rows, before) as ask:
        return ask(query)


@contextmanager
def table(dialect, types, rows, before=()):
    """A function that runs queries on `t`, which is made after the statements `before`."""
    mark = "`" if dialect == "mysql" else '"'
    declared = "".join(f", {quoted(name, mark)} {kind}" for name, kind in types.items())
    statements = [*before, f"CREATE TEMPORARY TABLE t (row_id INTEGER{declared})"]
    rows = [(i, *row) for i, row in enumerate(np.asarray(rows, dtype=object).tolist())]
    with closing(_CONNECTORS[dialect]()) as connection:
        cursor = connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        _LOADERS[dialect](cursor, rows)
        yield lambda query: _columns(cursor, query)


def run_on_file(dialect, query, path, delimiter=",", encoding="utf-8"):
    """The same after a plain import as `t`: SQLite's `.import`, or DuckDB's `read_csv`."""
    if dialect == "sqlite":
        with path.open(newline="", encoding=encoding) as file:
            names, *rows = csv.reader(file, delimiter=delimiter)
        return run(dialect, query, dict.fromkeys(names, "TEXT"), rows)
    with closing(_duckdb()) as connection:
        read = "read_csv(?, delim = ?, encoding = ?, header = true)"
        create = f"CREATE TABLE t AS SELECT row_number() OVER () - 1 AS row_id, * FROM {read}"
        connection.execute(create, [str(path), delimiter, encoding])
        return _columns(connection, query)


def _columns(cursor, query):
    try:
        cursor.execute(query)
        found = np.array(cursor.fetchall(), dtype=object)
    except Exception as error:  # each driver has classes of its own
        raise Refused(error.args[-1]) from error
    return dict(zip([column[0] for column in cursor.description], found.T, strict=True))


def _duckdb():
    import duckdb

    return duckdb.connect(config={"threads": 1})


def _postgres():
    import psycopg

    return psycopg.connect(POSTGRES, autocommit=True)


def _mysql():
    import pymysql

    settings = dict(pair.split("=", 1) for pair in MYSQL.split())
    return pymysql.connect(**settings | {"port": int(settings.get("port", 3306))})


def _load_sqlite(cursor, rows):
    cursor.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _load_duckdb(cursor, rows):
    import pyarrow as pa

    given = pa.table({f"c{j}": pa.array(cells) for j, cells in enumerate(zip(*rows, strict=True))})
    cursor.from_arrow(given).insert_into("t")


def _load_postgres(cursor, rows):
    with cursor.copy("COPY t FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _load_mysql(cursor, rows):
    rows = [[cell if cell == cell else None for cell in row] for row in rows]  # it has no NaN
    cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)


_CONNECTORS = {
    "sqlite": lambda: sqlite3.connect(":memory:"),
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": _mysql,
}
_LOADERS = {
    "sqlite": _load_sqlite,
    "duckdb": _load_duckdb,
    "postgres": _load_postgres,
    "mysql": _load_mysql,
}
