"""A model remembers what the cells of its training file meant."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fewbits import Binner, load
from fewbits.files import Roles, read_training

CODED = "debt,y\n" + "".join(f"{i},{'late' if i > 30 else 'paid'}\n" for i in range(60))
CODED += "-999,late\nunknown,late\n" * 10


@pytest.mark.parametrize("command", ["fit", "bin", "scorecard"])
def test_spellings_of_missing(command, fewbits):
    Path("d.csv").write_text(CODED)
    assert (
        fewbits(f"{command} d.csv --target y --missing -999 --missing unknown -o m.json").status
        == 0
    )
    Path("new.csv").write_text("debt\n-999\nunknown\n-998\nlost\n")
    done = fewbits("predict m.json new.csv --missing lost")
    assert done.out.split() == ["prediction", "late", "late", "paid", "late"]
    model, database = load("m.json"), sqlite3.connect(":memory:")
    assert model.predict([[-999], [-998]]).tolist() == ["late", "paid"]
    database.execute("create table t as select -999 as debt")
    assert "late" in database.execute(model.to_sql("t")).fetchone()


def test_the_decimal_mark(fewbits):
    rows = "".join(f"{i}.500\t{'late' if i > 30 else 'paid'}\n" for i in range(1, 60))
    Path("d.tsv").write_text("debt\ty\n" + rows)
    assert fewbits("fit d.tsv --target y --decimal , --bits 1 -o m.json").status == 0
    Path("same.tsv").write_text("debt\n50.500\n")
    Path("other.tsv").write_text("debt\n50500.5\n50.5\n")
    assert fewbits("predict m.json same.tsv").out.split()[1:] == ["late"]
    assert fewbits("predict m.json same.tsv --decimal .").out.split()[1:] == ["paid"]
    assert fewbits("predict m.json other.tsv").out.split()[1:] == ["late", "paid"]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_encoding(encoding, fewbits):
    Path("d.csv").write_text("home,y\n" + "дом,a\nлодка,b\n" * 20, encoding="cp1251")
    assert fewbits("fit d.csv --target y --encoding cp1251 -o m.json").status == 0
    Path("new.csv").write_text("home\nдом\nлодка\n", encoding=encoding)
    done = fewbits("predict m.json new.csv")
    assert (done.out.split()[1:], done.err) == (["a", "b"], "")


def fitted(fewbits, cells, flags="", separator="\t"):
    """A model of one column, whose later half of `cells` is late."""
    rows = [
        f"{c}{separator}{'late' if 2 * i >= len(cells) else 'paid'}" for i, c in enumerate(cells)
    ]
    Path("d.csv").write_text("\n".join([f"x{separator}y", *rows * 30, ""]))
    done = fewbits(f"fit d.csv --target y --bits 1 -o m.json {flags}")
    assert done.status == 0, done.err
    return load("m.json")


def decided(fewbits, *cells):
    Path("new.csv").write_text("id\tx\n" + "".join(f"1\t{cell}\n" for cell in cells))
    done = fewbits("predict m.json new.csv")
    return done.out.split()[1:] or done.err


def test_a_number_without_its_percent_sign_is_refused(fewbits):
    model = fitted(fewbits, ["5%", "30%", "60%", "85%"])
    assert decided(fewbits, "30%", "85%", "400%") == ["paid", "late", "late"]
    assert decided(fewbits, "0.3", "0.85") == ["paid", "late"]
    assert model.predict([["30 %"], [0.85], ["400%"]]).tolist() == ["paid", "late", "late"]
    assert "row 3: column 'x' holds 85, but was fitted on percentages" in decided(fewbits, 0, 85)
    with pytest.raises(ValueError, match="column 'x' holds 30, but was fitted on percentages"):
        model.predict([[30]])


def test_a_percent_sign_is_a_fraction_only_where_the_column_held_fractions(fewbits):
    fitted(fewbits, [0.05, 0.3, 0.6, 0.85])
    assert decided(fewbits, "30%", "85%") == ["paid", "late"]
    model = fitted(fewbits, [5, 30, 60, 85])
    assert "column 'x' holds '85%', but was fitted on plain numbers" in decided(fewbits, "85%")
    with pytest.raises(ValueError, match="column 'x' holds '85%'"):
        model.predict([["85%"]])


def test_thousands_that_another_reader_took_for_fractions_are_refused(fewbits):
    model = fitted(fewbits, ["900", "1.200", "7.500", "12.250"], "--decimal ,", ";")
    as_text = pd.read_csv("d.csv", sep=";", dtype=str)
    assert model.predict(as_text).tolist() == as_text.y.tolist()
    with pytest.raises(ValueError, match=r"column 'x' holds 1\.2, but was fitted on whole numbers"):
        model.predict(pd.read_csv("d.csv", sep=";"))


def test_a_remembered_decimal_comma_is_not_forced_on_another_kind_of_file(fewbits):
    fitted(fewbits, ["1,234", "2,000", "3,751", "4,125"], "--decimal ,", ";")
    rows = pl.DataFrame({"id": [1, 2], "x": [1.234, 4.125]})
    rows.write_excel("new.xlsx")
    rows.write_parquet("new.parquet")
    rows.write_csv("new.csv")
    for data in ("new.xlsx", "new.parquet", "new.csv --decimal ."):
        assert fewbits(f"predict m.json {data}").out.split()[1:] == ["paid", "late"]
    assert "column 'x' holds '1.234', and nothing shows" in fewbits("predict m.json new.csv").err


@pytest.mark.parametrize("cells", [["1", "2", "3", "X"], ["01", "02", "03", "04"]])
def test_text_codes_match_when_they_are_read_as_numbers(fewbits, cells):
    model = fitted(fewbits, cells, "--categorical x")
    for numbers in ([1, 2, 3], [1.0, 2.0, 3.0]):
        assert model.predict(pd.DataFrame({"x": numbers})).tolist() == ["paid", "paid", "late"]


def test_a_number_that_could_be_either_of_two_codes_is_refused(fewbits):
    model = fitted(fewbits, ["250.1", "250.10"], "--categorical x")
    assert decided(fewbits, "250.1", "250.10") == ["paid", "late"]
    with pytest.raises(ValueError, match=r"column 'x' holds 250\.1, which could be"):
        model.predict(pd.read_csv("d.csv", sep="\t"))


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (["1", "2", "-999.9", "-999.9"], "--missing -999.9"),
        ([1.1, 5.5, 3.3, 3.3], "--categorical x"),
    ],
)
def test_a_code_is_known_as_a_32_bit_float(fewbits, cells, flags):
    model = fitted(fewbits, cells, flags)
    narrow = pl.DataFrame({"x": np.array(cells, np.float32)})
    narrow.write_parquet("new.parquet")
    assert model.predict(narrow).tolist() == ["paid", "paid", "late", "late"]
    assert fewbits("predict m.json new.parquet").out.split()[1:] == ["paid", "paid", "late", "late"]


def test_rare_categories_are_neither_kept_nor_called_new(fewbits):
    rare = [f" Name{i}" for i in range(50)]
    rows = [f"{cell},{i % 2}" for i, cell in enumerate(["a", "b"] * 200 + rare)]
    Path("d.csv").write_text("\n".join(["x,y", *rows, ""]))
    assert fewbits("fit d.csv --target y -o m.json").status == 0
    assert "name1" not in Path("m.json").read_text().lower()
    assert fewbits("predict m.json d.csv").err == ""
    Path("new.csv").write_text("x\n" + "c\n" * 30 + "a\n")
    assert "column 'x' has values new to the model: 'c'" in fewbits("predict m.json new.csv").err


@pytest.mark.filterwarnings("ignore::fewbits.files.table.FileWarning")
def test_a_fit_in_python_on_what_the_reader_gave_remembers_too(fewbits):
    Path("d.csv").write_text("x,z,y\n" + 'own,"$1,200.5",0\nRent.,$5,1\nrent,$5,1\n' * 30)
    data = read_training("d.csv", Roles("y"))
    binner = Binner().fit(data.features, data.target)
    assert np.array_equal(binner.transform(pd.read_csv("d.csv")), binner.transform(data.features))
