"""The law: SQL gives a cell Python's code, or fails and names the column."""

import math
import sys

import numpy as np
import pytest
from databases import Refused, run, run_on_file, table
from msgspec.structs import replace
from random_models import model_of
from tiers import sweep

from fewbits.export.dialects import DIALECTS
from fewbits.model import CategoricalQuantizer, Conventions, Notation, NumericQuantizer
from fewbits.model.meanings import BadCell
from fewbits.model.remembering import remembered

CUTS = (-1234.5, -12.0, -0.5, 0.007, 0.15, 0.575, 1.0, 1.234, 1.5, 15.0, 85.0, 1234.0, 1234.5, 1e6)
MISSING = ["", " ", "NA", "NaN", "nan", " n/a ", "NULL", "None", "?", "-", "—", "\\N", None]
PLAIN = ["0", "15", "-12", "+85", " 15 ", "\t1\r\n", "\u00a015\ufeff", "1e3", "1E-2", "007"]
INFINITE = ["inf", "-inf", " Infinity", "+INF"]
POINTED = ["0.15", ".15", "15.", "-0.5", "1.234", "1.5e1", "0.14999999999999997"]
DRESSED = ["$15", "-$12", "$-12", "15 €", "£1,234.5", "¥1,000,000", "₹ 85", "1 234.5", "1,234"]
DRESSED += ["1\u00a0234", "(12)", "($1,234.50)", "-1,234.5", "1\u202f234.50\u00a0€"]
PERCENT = ["15%", "57.5%", "0.7 %", "-50%", "(50%)", "1,500%", ".7%", "100%"]
PIECES = [*"0123456789", *"0159", "000", "234", *".,.,  -+e%$€()", "\u00a0", "\u200b", "'", "E"]
PIECES += ["inf", "na", "n", "true", "x", "é", "５", "−", "\n", "\x0c", "0x", "_", "d"]
NEAR_MISSES = ["1,5", "1,23", "1,2345", "0,123", ",123", "1234,567", "1,234e3", "1,234.5e3", "5%3"]
NEAR_MISSES += ["1.234,5", "1 5", "i nf", "1e", "e5", ".", "+", "--5", "(5", "5)", "(-5)", "(.5)"]
NEAR_MISSES += [
    "(1)2)",
    "(1e(2)",
    "5%%",
    "1e2%",
    "1 $234 567",
    "0x10",
    "1d",
    "5-",
    "1.2.3",
    "1e999",
]
NEAR_MISSES += ["- 9", "(1\x0c)"]


def cuts(*at, **fields):
    """A level for each interval, and the last for missing."""
    levels = tuple(range(len(at) + 1))
    return NumericQuantizer("amount", len(at) + 2, at, levels, len(at) + 1, **fields)


def categories(*values):
    """A level for each category, then missing, then unseen."""
    count = len(values)
    return CategoricalQuantizer("amount", count + 2, values, tuple(range(count)), count, count + 1)


def written(quantizer, missing=(), exact=False, **notation):
    conventions = Conventions(missing, columns=(Notation("amount", **notation),), exact=exact)
    return replace(model_of(quantizer), conventions=conventions)


def with_commas(cells):
    return [cell.translate(str.maketrans(".,", ",.")) for cell in cells]


def in_python(model, cell):
    try:
        return model.transform(np.array([[cell]], dtype=object))[0, 0]
    except BadCell:
        return None


def in_sql(model, dialect, cells, kind="TEXT", before=()):
    """Each cell's code, or None where the query fails and names the column."""
    query = model.to_sql("one", dialect, outputs=["codes"]).split("WITH", 1)[1]
    with table(dialect, {"amount": kind}, [[cell] for cell in cells], before) as ask:

        def code(row):
            try:
                found = ask(f"WITH one AS (SELECT * FROM t WHERE row_id = {row}),{query}")
            except Refused as error:
                message = str(error).splitlines()[0]  # later lines may quote the query
                assert "amount" in message.partition("column ")[2], message
                return None
            return found["code_amount"][0]

        return [code(row) for row in range(len(cells))]


def assert_read(model, dialect, cells, kind="TEXT", before=()):
    expected = [in_python(model, cell) for cell in cells]
    assert None not in expected
    query = model.to_sql("t", dialect, outputs=["codes"])
    found = run(dialect, query, {"amount": kind}, [[c] for c in cells], before)["code_amount"]
    assert [*zip(cells, found, strict=True)] == [*zip(cells, expected, strict=True)]


def assert_refused(model, dialect, cells, kind="TEXT"):
    assert in_sql(model, dialect, cells, kind) == [None] * len(cells)


def test_plain_numbers_and_missing_words_are_read(dialect):
    model = written(cuts(*CUTS, special=(("inf", 3),)), missing=("unknown",))
    assert_read(model, dialect, [*PLAIN, *POINTED, *INFINITE, *MISSING, " Unknown"])
    assert_refused(model, dialect, ["abc", "1,5", "15 kg", "true", "85%"])


@pytest.mark.parametrize("mark", ".,")
def test_dressed_numbers_are_read(dialect, mark):
    spelt = with_commas if mark == "," else list
    model = written(cuts(*CUTS), decimal=mark)
    assert_read(model, dialect, [*spelt(PLAIN + POINTED + DRESSED), *INFINITE, *MISSING])
    assert_refused(model, dialect, spelt(["1,5", "12,34.5", "85%"]))


@pytest.mark.parametrize("mark", ".,")
def test_a_percentage_on_a_cut_agrees_and_a_bare_one_is_refused(dialect, mark):
    spelt = with_commas if mark == "," else list
    model = written(cuts(*CUTS), missing=("-999",), decimal=mark, percent=1.5)
    assert_read(model, dialect, spelt([*PERCENT, "0.85", "true"]))
    assert_refused(model, dialect, ["85", "inf"])
    assert_read(model, dialect, [0.85, -999.0, None], "DOUBLE PRECISION")
    assert_refused(model, dialect, [85.0], "DOUBLE PRECISION")


def test_a_typed_cell_is_never_parsed(dialect):
    assert_read(written(cuts(*CUTS), decimal=","), dialect, [1.234, 1234.0], "DOUBLE PRECISION")
    whole = written(cuts(*CUTS), decimal=",", whole=True)
    assert_read(whole, dialect, ["1.234", "1,5"])
    assert_read(whole, dialect, [1234.0, -12.0], "DOUBLE PRECISION")
    assert_refused(whole, dialect, [1.234], "DOUBLE PRECISION")


def test_a_number_that_means_missing_is_read_in_any_spelling(dialect):
    model = remembered(model_of(cuts(*CUTS)), Conventions(missing=("-999.9",)))
    assert in_sql(model, dialect, ["-999.9", " -999.90", "- 999.9", "-999.8"]) == [15, 15, 15, 1]
    single = "FLOAT" if dialect == "mysql" else "REAL"
    assert in_sql(model, dialect, [float(np.float32(-999.9))], single) == [15]


def test_a_date_is_no_number(dialect):
    query = written(cuts(*CUTS)).to_sql("t", dialect)
    with pytest.raises(Refused, match=r"column \W*amount"):
        run(dialect, query, {"amount": "DATE"}, [["2024-01-05"]])


def test_words_in_a_real_column_of_sqlite_are_missing():
    assert_read(written(cuts(-1.0, 1.0)), "sqlite", ["NaN", "NA", "", 0.0, None], "REAL")


def test_short_decimals_are_read_exactly(dialect):
    # SQLite 3.40 reads each of these one unit off.
    cells = ["0.002877", "-0.011227", "2.3859e-2"]
    special = tuple((cell, 1) for cell in cells)
    assert_read(written(NumericQuantizer("amount", 2, special=special)), dialect, cells)


@pytest.mark.parametrize("quantizer", [cuts(0.5), categories(False, True)], ids=["cut", "listed"])
def test_booleans_are_read_as_words_and_as_types(dialect, quantizer):
    model = written(quantizer)
    assert_read(model, dialect, ["true", "FALSE", " True ", "1", "0", "NA"])
    assert_read(model, dialect, [True, False, None], "BOOLEAN")
    assert_read(model, dialect, [0.49999999999999994, 0.5, 1.0, math.nan], "DOUBLE PRECISION")


def test_numeric_categories_take_their_twins_and_call_a_word_unseen(dialect):
    model = written(categories(1, 3.3, 20), missing=("-999.9",))
    assert_read(model, dialect, ["1", "1.0", " 3.3", "2e1", "4", "-999.9", "other", "A12", "?"])
    single = {"sqlite": "REAL", "postgres": "REAL"}.get(dialect, "FLOAT")
    cells = np.float32([3.3, -999.9, 1.0, 3.4]).tolist()
    assert in_sql(model, dialect, cells, single) == [1, 3, 0, 4]


def test_long_integers_go_by_their_digits(dialect):
    model = written(categories(2**53, 2**60 + 1, 5))
    cells = [2**53, 2**53 + 1, 2**60, 2**60 + 1, 5, 6]
    assert_read(model, dialect, cells, "BIGINT")
    assert_read(model, dialect, [f" {cell}" for cell in cells])


def test_text_is_matched_as_written_then_unblanked_then_folded(dialect):
    quantizer = categories("a", "A", "New York", "NEWYORK", "café", "cafe", "a ", "k", "NA")
    model = written(quantizer, missing=("unknown",), spellings=(("NYC", "New York"), ("x", None)))
    cells = [*quantizer.categories, " a", "A\t", "NewYork", " NEW YORK", "newyork", "nyc", "x"]
    cells += ["CAFÉ", "cafe\u0301", "CAFE", "cafè", "K", "\u212a", "na", "n/a", "UNKNOWN", "", None]
    assert_read(model, dialect, cells)
    assert_read(written(quantizer, exact=True), dialect, cells)


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("BIGINT", [1, 2, 3, 10**18 + 1, 7, None]),
        ("DOUBLE PRECISION", [1.0, 2.5, 0.3, 0.1 + 0.2, 1e15, math.nan]),
        ("DECIMAL(5, 2)", [1.0, 2.5, 7.0]),
    ],
)
def test_a_typed_cell_is_matched_with_the_text_that_it_stands_for(dialect, kind, cells):
    listed = categories("1", "02", "2.50", "0.3", "X", "nan", str(10**15), str(10**18 + 1))
    assert_read(written(listed), dialect, cells, kind)


def test_booleans_are_matched_with_yes_and_no(dialect):
    assert_read(written(categories("yes", "no")), dialect, [True, False, None], "BOOLEAN")


def test_a_typed_cell_that_could_be_two_categories_is_refused(dialect):
    model = written(categories("1.1", "1.10", "2"))
    assert_read(model, dialect, ["1.1", "1.10", "2"])
    assert in_sql(model, dialect, [1.1, 2.0], "DOUBLE PRECISION") == [None, 2]


def test_a_version_1_model_never_takes_a_typed_category_for_an_unseen_one(dialect):
    assert in_sql(written(categories("1", "X"), exact=True), dialect, [1, 2], "INT") == [None, 3]


LOOSE = """CREATE COLLATION pg_temp.loose
    (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"""


@pytest.mark.parametrize(
    ("dialect", "kind", "before"),
    [
        ("sqlite", "TEXT COLLATE NOCASE", []),
        ("sqlite", "TEXT COLLATE RTRIM", []),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT", []),
        ("duckdb", "TEXT", ["SET default_collation = 'nocase.noaccent'"]),
        ("postgres", "TEXT COLLATE pg_temp.loose", [LOOSE]),
        ("postgres", "TEXT", ["SET standard_conforming_strings = off"]),
        ("mysql", "VARCHAR(9) COLLATE utf8mb4_general_ci", []),
        (
            "mysql",
            "VARCHAR(9) COLLATE utf8mb4_bin",
            ["SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci"],
        ),
        ("mysql", "VARCHAR(9) CHARACTER SET latin1", ["SET sql_mode = NO_BACKSLASH_ESCAPES"]),
        ("mysql", "VARBINARY(9)", []),
        ("spark", "TEXT COLLATE UNICODE_CI_AI", []),
        ("spark", "TEXT", ["SET spark.sql.ansi.enabled = false"]),
    ],
    indirect=["dialect"],
)
def test_text_matches_exactly_under_any_collation(dialect, kind, before):
    quantizer = categories("a", "A", "a ", "café", "cafe", "CAFE", "ß", "ss", "b\\n", "b\n", "${c}")
    cells = [*quantizer.categories, "á", "Cafe", " cafè", "a  "]
    assert_read(written(quantizer), dialect, cells, kind, before)
    assert_read(written(cuts(*CUTS)), dialect, [" 15", "NA", "inf"], kind, before)


@pytest.mark.parametrize("dialect", ["postgres"], indirect=True)
def test_postgres_keeps_padding_and_sees_through_domains(dialect):
    assert_read(written(categories("a", "a    ")), dialect, ["a    ", None], "CHAR(5)")
    domain = ["CREATE DOMAIN pg_temp.price AS FLOAT8"]
    assert_read(written(cuts(*CUTS), decimal=","), dialect, [1.234], "pg_temp.price", domain)
    rounding = ["SET extra_float_digits = 0"]
    assert in_sql(written(cuts(0.5)), dialect, [0.49999999999999994], "FLOAT8", rounding) == [None]


@pytest.mark.slow
def test_only_a_to_z_are_lowered(dialect):
    letters = [chr(c) for c in range(0x21, sys.maxunicode) if chr(c).lower() != chr(c)]
    letters += [*map(chr, range(0x80, 0x100)), "ก", "😀"]
    query = f"SELECT {DIALECTS[dialect].lowered.format('c')} AS low FROM t ORDER BY row_id"
    found = run(dialect, query, {"c": "TEXT"}, [[letter] for letter in letters])["low"]
    assert found.tolist() == [letter.lower() if letter.isascii() else letter for letter in letters]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_a_file_is_read_after_a_plain_import(dialect, tmp_path):
    cells = ["1.234,5 €", "NA", "-12", " 0,15"]
    (tmp_path / "t.csv").write_text("amount;other\n" + "".join(f"{c};1\n" for c in cells), "utf-8")
    model = written(cuts(*CUTS), decimal=",")
    found = run_on_file(dialect, model.to_sql("t", dialect), tmp_path / "t.csv", ";")
    assert found["code_amount"].tolist() == [in_python(model, cell) for cell in cells]


def messy_model(seed):
    rng = np.random.default_rng(seed)
    quantizer = [cuts(*CUTS), categories(0, 1, 5, 15, 0.05, 1234), cuts(-0.5, 0.05, 0.15)][seed % 3]
    if seed % 7 == 6:
        return written(categories("1", "05", "x", "X", "é", "n a", "true", "1,5", "$"))
    mark = [".", ",", None, "."][seed % 4]
    return written(
        quantizer,
        missing=[(), ("-9", "x"), ("0%", "inf", "1,000")][rng.integers(3)],
        decimal=mark,
        percent=2.0 if mark and rng.random() < 0.3 else None,
    )


def messy_cells(seed, count):
    """Good cells with a piece put in or changed, and pieces at random."""
    rng = np.random.default_rng(seed)
    good = [*PLAIN, *POINTED, *DRESSED, *PERCENT, *INFINITE, "-9", "0%", "1,000", "NA", "x"]
    cells = list(NEAR_MISSES)
    for cell in rng.choice(good, count).tolist():
        place, piece = rng.integers(len(cell) + 1), rng.choice([*PIECES, *[""] * 9])
        cells.append(cell[:place] + piece + cell[place + rng.integers(2) :])
    cells += ["".join(rng.choice(PIECES, rng.integers(1, 5))) for _ in range(count // 2)]
    return with_commas(cells) if seed % 4 == 1 else cells


@pytest.mark.parametrize("seed", sweep(range(14), quick=1))
def test_a_messy_cell_gets_pythons_code_or_an_error_that_names_its_column(dialect, seed):
    model, cells = messy_model(seed), messy_cells(seed, 120)
    read = [
        (c, k) for c, k in zip(cells, in_sql(model, dialect, cells), strict=True) if k is not None
    ]
    assert read == [(cell, in_python(model, cell)) for cell, _ in read]
    assert len(read) > 15
