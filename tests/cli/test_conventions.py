"""A model remembers the flags that change what a cell means."""

import sqlite3
from pathlib import Path

import pytest

from fewbits import load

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
