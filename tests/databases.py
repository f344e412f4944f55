"""Run a query on rows, or on a CSV file, in SQLite, DuckDB, PostgreSQL, MariaDB or Spark."""

import csv
import math
import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
from random_models import column_quantizers

# Connection strings of `key=value` pairs. Only temporary tables are made there.
POSTGRES = os.environ.get("FEWBITS_TEST_POSTGRES")
MYSQL = os.environ.get("FEWBITS_TEST_MYSQL")
SPARK = os.environ.get("FEWBITS_TEST_SPARK")

_SERVERS = {"postgres": POSTGRES, "mysql": MYSQL, "spark": SPARK}
AVAILABLE = ["sqlite", "duckdb", *(dialect for dialect, given in _SERVERS.items() if given)]


class Refused(Exception):
    """The query failed, with the database's message."""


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


def run_on_file(dialect, query, path, delimiter=",", encoding="utf-8"):
    """The same after a plain import as `t`: SQLite's `.import`, or DuckDB's `read_csv`."""
    if dialect == "sqlite":
        with path.open(newline="", encoding=encoding) as file:
            names, *rows = csv.reader(file, delimiter=delimiter)
        return run(dialect, query, dict.fromkeys(names, "TEXT"), rows)
    with _connect_duckdb() as connection:
        read = "read_csv(?, delim = ?, encoding = ?, header = true)"
        create = f"CREATE TABLE t AS SELECT row_number() OVER () - 1 AS row_id, * FROM {read}"
        connection.execute(create, [str(path), delimiter, encoding])
        return _columns(partial(_fetch, connection), query)


@contextmanager
def table(dialect, types, rows, before=()):
    """A function that runs queries on `t`, which is made after the statements `before`."""
    rows = [(i, *row) for i, row in enumerate(np.asarray(rows, dtype=object).tolist())]
    with _TABLES[dialect]({"row_id": "INTEGER", **types}, rows, before) as fetch:
        yield partial(_columns, fetch)


def _columns(fetch, query):
    try:
        names, rows = fetch(query)
    except Exception as error:  # each driver has classes of its own
        raise Refused(str(error)) from error
    return dict(zip(names, np.array(rows, dtype=object).T, strict=True))


def _fetch(cursor, query):
    cursor.execute(query)
    return [column[0] for column in cursor.description], cursor.fetchall()


def _create(cursor, types, before, mark='"'):
    declared = (f"{mark}{name.replace(mark, mark * 2)}{mark} {t}" for name, t in types.items())
    for statement in [*before, f"CREATE TEMPORARY TABLE t ({', '.join(declared)})"]:
        cursor.execute(statement)


def _as_arrow(rows):
    import pyarrow as pa

    return pa.table({f"c{j}": pa.array(cells) for j, cells in enumerate(zip(*rows, strict=True))})


def _connect_duckdb():
    import duckdb

    return duckdb.connect(config={"threads": 1})


@contextmanager
def _sqlite(types, rows, before):
    with closing(sqlite3.connect(":memory:")) as connection:
        _create(connection, types, before)
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(types))})", rows)
        yield partial(_fetch, connection.cursor())


@contextmanager
def _duckdb(types, rows, before):
    with _connect_duckdb() as connection:
        _create(connection, types, before)
        connection.from_arrow(_as_arrow(rows)).insert_into("t")
        yield partial(_fetch, connection)


@contextmanager
def _postgres(types, rows, before):
    import psycopg

    with psycopg.connect(POSTGRES, autocommit=True) as connection, connection.cursor() as cursor:
        with connection.transaction():  # in which a new table is filled in order
            _create(cursor, types, before)
            with cursor.copy("COPY t FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        yield partial(_fetch, cursor)


@contextmanager
def _mysql(types, rows, before):
    import pymysql

    def fetch(query):  # wide rows leave its temporary tables in another order, as SQL allows
        names, found = _fetch(cursor, query)
        return names, sorted(found) if names[0] == "row_id" else found

    settings = dict(pair.split("=", 1) for pair in MYSQL.split())
    port = int(settings.pop("port", 3306))
    with pymysql.connect(port=port, **settings) as connection, connection.cursor() as cursor:
        _create(cursor, types, before, mark="`")
        rows = [[cell if cell == cell else None for cell in row] for row in rows]  # it has no NaN
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(types))})", rows)
        yield fetch


@contextmanager
def _spark(types, rows, before):
    import pyarrow.parquet
    from pyspark.sql import SparkSession

    def fetch(query):
        found = session.sql(query)
        return found.columns, list(map(tuple, found.collect()))

    with tempfile.TemporaryDirectory() as folder:
        settings = {"master": "local[1]", "ui.enabled": "false", "sql.warehouse.dir": folder}
        settings |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1"}
        builder = SparkSession.builder.config(map={f"spark.{k}": v for k, v in settings.items()})
        session = builder.getOrCreate().newSession()
        for statement in before:
            session.sql(statement)
        pyarrow.parquet.write_table(_as_arrow(rows), f"{folder}/t.parquet")
        kinds = (t.replace("TEXT", "STRING").removesuffix(" PRECISION") for t in types.values())
        given = session.read.parquet(f"{folder}/t.parquet")
        typed = given.selectExpr(*(f"CAST(c{j} AS {kind})" for j, kind in enumerate(kinds)))
        typed.toDF(*types).createOrReplaceTempView("t")
        yield fetch


_TABLES = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": _mysql,
    "spark": _spark,
}
