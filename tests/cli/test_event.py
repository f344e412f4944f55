"""The commands choose the event, name it, and notice a stray label."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fewbits import load

RNG = np.random.default_rng(0)
DEBT = RNG.normal(size=3000).round(2)
IS_BAD = DEBT + RNG.logistic(size=3000) / 2 > 1.5


def write(path, event, other):
    pl.DataFrame({"debt": DEBT, "y": np.where(IS_BAD, event, other)}).write_csv(path)


def test_a_card_of_words_is_the_card_of_zeros_and_ones(fewbits):
    write("words.csv", "bad", "good")
    write("digits.csv", 1, 0)
    done = fewbits("scorecard words.csv --target y -o words.json")
    assert fewbits("scorecard digits.csv --target y -o digits.json").status == 0
    assert "less likely to be bad" in done.out
    assert load("words.json").card == load("digits.json").card


@pytest.mark.parametrize("command", ["fit", "bin", "scorecard"])
@pytest.mark.parametrize(("flag", "event"), [("", 7), ("--positive 9", 9), ("--positive 9.0", 9)])
def test_the_event_is_the_rarer_class_or_the_one_named(fewbits, command, flag, event):
    write("d.csv", 7, 9)
    assert fewbits(f"{command} d.csv --target y -o m.json {flag}").status == 0
    assert load("m.json").positive == event
    assert f"event {event}" in fewbits("show m.json").out


def test_the_false_alarms_are_those_of_the_event(fewbits):
    write("d.csv", "fire", "normal")
    assert fewbits("fit d.csv --target y --false-alarm 0.01 -o m.json").status == 0
    alarms = load("m.json").predict(DEBT[:, None]) == "fire"
    assert alarms[~IS_BAD].mean() <= 0.01 < 0.1 < alarms[IS_BAD].mean()


def test_frontier_and_the_report_take_the_event(fewbits):
    write("d.csv", "bad", "good")
    assert "'good'" in fewbits("frontier d.csv --target y --bits 1 --positive GOOD").out
    assert "none of the classes" in fewbits("fit d.csv --target y -o m.json --positive ugly").err
    assert fewbits("fit d.csv --target y -o m.json").status == 0
    for label in ("bad", "good"):
        assert fewbits(f"report m.json d.csv --title t --positive {label} -o {label}").status == 0
    assert Path("bad").read_text() != Path("good").read_text()


@pytest.mark.parametrize("last", ["0.5,goof", "1234.5,Total"])
@pytest.mark.parametrize(("command", "status"), [("bin", 1), ("scorecard", 1), ("fit", 0)])
def test_a_stray_label_is_named_with_its_row(fewbits, last, command, status):
    write("d.csv", "bad", "good")
    Path("d.csv").write_text(f"{Path('d.csv').read_text()}{last}\n")
    done = fewbits(f"{command} d.csv --target y -o m.json")
    assert (done.status, done.err.count("\n")) == (status, 1)
    assert f"{last.split(',')[1]!r} has only 1 row of 3,001, first at d.csv, row 3002" in done.err


def test_a_slip_that_was_copied_down_is_still_a_stray(fewbits):
    write("d.csv", "bad", "good")
    Path("d.csv").write_text(Path("d.csv").read_text() + "0.5,god\n" * 12)
    assert "'god' has only 12 rows of 3,012" in fewbits("bin d.csv --target y").err
