"""Results are written whole, and text in them stays text."""

import csv
import io
import os
import sys

import polars as pl
import pytest

from fewbits.files import check_output, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t=1", '=HYPERLINK("a","b")']
HARMLESS = ["-5", "+1.5e3", "-1,5", "-", "+", "<=50K", 'say "a,b"\nc', "-inf"]


def test_formulas_are_marked_as_text_in_cells_and_names(tmp_path):
    write_table(pl.DataFrame({"=name": FORMULAS + HARMLESS}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=name", *(f"'{formula}" for formula in FORMULAS), *HARMLESS]


def test_parquet_holds_the_text_unchanged(tmp_path):
    table = pl.DataFrame({"=name": FORMULAS})
    write_table(table, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(table)


@pytest.mark.parametrize(("name", "separator"), [("a.TSV", "\t"), ("a.csv.gz", ","), ("a", ",")])
def test_the_name_sets_the_format_and_floats_keep_every_digit(tmp_path, name, separator):
    table = pl.DataFrame({"*": [0.1 + 0.2, -5e-324], "^a$": [True, False], "c": ["x", None]})
    write_table(table, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    assert pl.read_csv(tmp_path / name, separator=separator).rows() == table.rows()


def test_control_codes_do_not_reach_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    write_table(pl.DataFrame({"a": ["\x1b[2Jx"]}))
    assert terminal.getvalue() == "a\n?[2Jx\n"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch, name):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_impossible_outputs_are_refused(tmp_path, saved):
    data = saved("x\n1\n")
    with pytest.raises(ValueError, match="also an input"):
        check_output(tmp_path / "." / data.name, "-", data)
    with pytest.raises(OSError, match="folder does not exist"):
        check_output(tmp_path / "absent" / "out.csv")
    with pytest.raises(OSError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(ValueError, match=r"choose \.csv"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "out.xlsx")
