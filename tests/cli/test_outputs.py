"""Every output is checked before any work, and no input is written over."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hand_models import cut_at, model_of

UNREAD = "absent.csv --target y"  # so the error shows that the output was checked first


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"scorecard {UNREAD} -o x --table ./x", "named for two outputs"),
        (f"bin {UNREAD} -o x --table x", "named for two outputs"),
        (f"scorecard {UNREAD} --table x.xlsx -o m.json", "choose .csv"),
        (f"fit {UNREAD} -o -", "standard output"),
        (f"fit {UNREAD} -o nowhere/m.json", "folder does not exist"),
        (f"fit {UNREAD} -o /proc/m.json", "cannot write /proc/m.json"),
        (f"frontier {UNREAD} --plot x.docx", "choose .png"),
        ("predict absent.json absent.csv -o x.xlsx", "choose .csv"),
        ("report absent.json absent.csv -o .", "is a folder"),
        ("export absent.json --to c -o nowhere/m.h", "folder does not exist"),
        ("design --negative no --positive no -o x.png --plot x.png", "named for two outputs"),
        ("loss nonsense --plot x.docx", "choose .png"),
    ],
)
def test_a_bad_output_is_refused_first(fewbits, line, cause):
    done = fewbits(line)
    assert (done.status, list(Path().iterdir())) == (1, [])
    assert cause in done.err


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "flags"), [("stdin", "- -o c.csv"), ("stdout", "c.csv")])
def test_a_file_that_the_shell_opened_is_no_output(fewbits, stream, flags):
    model_of(cut_at("x", 0)).save("m.json")
    Path("c.csv").write_text("x\n1\n")
    line = [sys.executable, "-m", "fewbits", "predict", "m.json", *flags.split()]
    with Path("c.csv").open("r" if stream == "stdin" else "a") as file:
        done = subprocess.run(line, stderr=subprocess.PIPE, text=True, **{stream: file})
    assert "also an input" in done.stderr
    assert Path("c.csv").read_text() == "x\n1\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_full_disk_is_one_line(fewbits, name):
    model_of(cut_at("x", 0)).save("m.json")
    pl.DataFrame({"x": [1]}).write_csv("c.csv")
    Path(name).symlink_to("/dev/full")
    done = fewbits(f"predict m.json c.csv -o {name}")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "space" in done.err
