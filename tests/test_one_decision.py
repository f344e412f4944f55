"""The law: a file gets the same codes and decisions everywhere, or an error that names a column."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from compiled import Compiled
from messy_tables import messy_table
from tiers import sweep

from fewbits import load
from fewbits.model.meanings import TextMeaning

COMMANDS = ["bin --min-share 0.02", "scorecard", "fit --levels 4"]
DATA = "d.csv"


def cells_of(separator):
    with Path(DATA).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


def in_python(model, rows):
    used = [sensor.levels > 1 for sensor in model.sensors]
    return np.column_stack([model.predict(rows).astype(object), model.transform(rows)[:, used]])


def query_of(model, dialect):
    return model.to_sql("t", dialect, outputs=["prediction", "codes"])


def in_sqlite(model, separator, declared):
    """As its shell imports a file: every cell is given as text, whatever the column's type."""
    names, *rows = cells_of(separator)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({', '.join(f'{n} {declared(n)}' for n in names)})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
        return database.execute(query_of(model, "sqlite")).fetchall()


def in_duckdb(model, separator):
    with closing(duckdb.connect(config={"threads": 1})) as database:
        database.execute(f"CREATE TABLE t AS FROM read_csv('{DATA}', delim='{separator}')")
        return database.execute(query_of(model, "duckdb")).fetchall()


def in_c(model, separator):
    """Text is passed as it is written. A number is one already, and NaN where there is none."""
    names, *rows = cells_of(separator)
    written = dict(zip(names, zip(*rows, strict=True), strict=True))
    frame, given = model.frame(written), np.full((len(rows), len(model.columns)), 0.0, object)
    for j, name in enumerate(model.columns):
        if getattr(model.sensors[j].quantizer, "holds_text", False):
            given[:, j] = written[name]
        elif name in model.meanings:
            is_code = [cell.replace(",", ".") == "-999.9" for cell in written[name]]
            given[:, j] = np.where(is_code, -999.9, frame.numbers(name))
    codes, _, decided = Compiled(model, model.to_c("det"), Path.cwd()).run(given)
    return np.column_stack([decided.astype(object), codes[:, np.array([*model.bits.values()]) > 0]])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", sweep(range(45), quick=6))
def test_one_model_gives_one_decision(seed, fewbits):
    separator, columns, flags = messy_table(seed, Path(DATA))
    done = fewbits(f"{COMMANDS[seed % 3]} {DATA} --target y {flags} -o m.json")
    assert done.status == 0, done.err
    model, printed = load("m.json"), fewbits(f"predict m.json {DATA} --codes")
    assert (printed.status, printed.err) == (0, "")
    decided = pl.read_csv(io.StringIO(printed.out))
    assert model.meanings
    for name in model.meanings:  # every spelling of a value has one code, as it had in the fit
        pairs = set(zip(columns[name].truth, decided[f"code_{name}"], strict=True))
        assert len(pairs) == len(set(columns[name].truth))
        masses = np.sum(model.sensors[model.columns.index(name)].masses, axis=1)
        assert np.bincount(decided[f"code_{name}"], minlength=len(masses)) == pytest.approx(masses)

    text = {name for name, own in model.meanings.items() if isinstance(own, TextMeaning)}
    routes = {
        "pandas": lambda: in_python(model, pd.read_csv(DATA, sep=separator)),
        "pandas, as text": lambda: in_python(
            model, pd.read_csv(DATA, sep=separator, dtype=str, keep_default_na=False)
        ),
        "Polars": lambda: in_python(
            model, pl.read_csv(DATA, separator=separator, infer_schema_length=None)
        ),
        "SQLite": lambda: in_sqlite(model, separator, lambda name: "TEXT"),
        "SQLite, typed": lambda: in_sqlite(
            model, separator, lambda name: "TEXT" if name in text else "REAL"
        ),
        "DuckDB": lambda: in_duckdb(model, separator),
    }
    if shutil.which("gcc"):
        routes["C"] = lambda: in_c(model, separator)
    # Only two kinds of column give a route any excuse to refuse.
    hard = [
        name
        for name in model.meanings
        if "1.10" in columns[name].truth or any("(" in cell for cell in columns[name].cells)
    ]
    for route, decide in routes.items():
        try:
            found = [tuple(row) for row in decide()]
        except (ValueError, sqlite3.Error, duckdb.Error) as error:
            assert any(name in str(error) for name in hard), (route, error)
        else:
            assert found == decided.rows(), route


@pytest.mark.parametrize(
    ("cells", "flags", "is_refused"),
    [
        (["08:00", "09:30", "17:00"], "", True),
        (["01/13/2024", "02/14/2024", "03/15/2024"], "--categorical x", True),
        (["2024-01-13", "2024-02-14", "2024-03-15"], "--categorical x", False),
        (["0x1F", "0x2A", "0x03"], "", False),
        (["500", '"1,700"', '"2,200"'], "--categorical x", False),
    ],
)
def test_categories_that_an_import_gives_another_type(cells, flags, is_refused, fewbits):
    rows = [f"{cell},{label}" for cell, label in zip(cells, "aba", strict=True)]
    Path(DATA).write_text("\n".join(["x,y", *rows * 50, ""]))
    assert fewbits(f"fit {DATA} --target y --bits 1 -o m.json {flags}").status == 0
    assert fewbits(f"predict m.json {DATA}").out.split()[1:4] == [*"aba"]
    if is_refused:
        with pytest.raises(duckdb.Error, match="column 'x' needs to be text"):
            in_duckdb(load("m.json"), ",")
    else:
        assert [row[0] for row in in_duckdb(load("m.json"), ",")[:3]] == [*"aba"]
