"""The program as a whole: help, errors, progress, and what it imports."""

import io
import itertools
import subprocess
import sys
from pathlib import Path

import pytest
from hand_models import cut_at, model_of, one_of

from fewbits.cli import progress
from fewbits.cli.app import COMMANDS
from fewbits.cli.progress import line_reporter, showing_progress
from fewbits.model.limits import MAX_FILE_BYTES


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(fewbits, command):
    assert f"\n  {command} " in fewbits("").out
    result = fewbits(f"{command} --help")
    assert (result.status, result.out.split()[:3]) == (0, ["Usage:", "fewbits", command])


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("nonsense", 2, "No such command"),
        ("fit data.csv -o m.json", 2, "--target"),
        ("fit data.csv --target y --bits many -o m.json", 2, "--bits"),
        ("fit data.csv --target y --fusion forest -o m.json", 2, "--fusion"),
        ("predict --colour", 2, "--colour"),
        ("show absent.json", 1, "absent.json: no such file"),
        ("show 'two\nlines'", 1, "two lines"),
        ("show .", 1, "is a directory"),
        ("show data.csv", 1, "not a fewbits model"),
    ],
)
def test_a_failure_is_one_line(fewbits, line, status, cause):
    Path("data.csv").write_text("x,y\n1,0\n")
    result = fewbits(line)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert result.err.startswith("fewbits: error: ")
    assert cause in result.err


def test_model_files_past_the_limits_are_refused(fewbits):
    with Path("large.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    Path("deep.json").write_text('{"format":"fewbits","version":1,"model":' + "[" * 10**6)
    assert "larger than a model file may be" in fewbits("show large.json").err
    assert "damaged" in fewbits("show deep.json").err


def test_markup_and_control_codes_are_shown_as_text(fewbits):
    model_of(one_of("[bold]x[/red]", "\x1b[2J", "b"), loss="\x1b]0;title\x07").save("m.json")
    out = fewbits("show m.json").out
    assert "[bold]x[/red]: 2 bits" in out
    assert r"\x1b]0;title\x07 loss" in out
    assert "\x1b" not in out + fewbits("show '\x1b[2J'").err


def run_python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, **options)


def imported_by(*arguments):
    result = run_python("-X", "importtime", "-m", "fewbits", *arguments, text=True, check=True)
    return {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}


@pytest.mark.slow
def test_help_and_predict_import_nothing_heavy(tmp_path):
    model_of(cut_at("x", 0)).save(tmp_path / "m.json")
    (tmp_path / "x.csv").write_text("x\n1\n")
    heavy = {"numba", "sklearn", "scipy", "pandas", "pyarrow", "matplotlib", "rich"}
    assert not imported_by("--help") & {*heavy, "numpy", "polars"}
    predicting = imported_by("predict", tmp_path / "m.json", tmp_path / "x.csv")
    assert "polars" in predicting
    assert not predicting & heavy


@pytest.mark.slow
def test_pipes_carry_utf8_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    model_of(cut_at("x", 0), classes=("été", "冬")).save(tmp_path / "m.json")
    result = run_python("-m", "fewbits", "predict", tmp_path / "m.json", "-", input=b"x\n1\n-1\n")
    assert result.stdout.decode() == "prediction\n冬\nété\n"
    assert rb"\u51ac" in run_python("-m", "fewbits", "show", tmp_path / "m.json").stdout


def test_a_log_gets_a_line_now_and_then(capsys):
    now = 0
    report = line_reporter(lambda: now)
    for now in range(20):
        report("searching", now / 20)
    lines = ["searching (15%)", "searching (65%)"]
    assert capsys.readouterr().err.splitlines() == [f"fewbits: {line}" for line in lines]


def test_only_the_clock_makes_a_command_show_progress(capsys, monkeypatch):
    with showing_progress() as report:
        report("stopped", 0.5)
    monkeypatch.setattr(progress, "monotonic", itertools.count(step=60).__next__)
    with showing_progress() as report:
        report("running", 0.5)
    assert capsys.readouterr().err == "fewbits: running (50%)\n"


def test_a_terminal_gets_a_bar_that_reads_no_markup(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with showing_progress() as report:
        report("column [/red]", 0.5)
    assert "column [/red]" in terminal.getvalue()
    assert "50%" in terminal.getvalue()
