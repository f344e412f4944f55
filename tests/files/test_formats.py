"""However a table is saved, it reads as the clean file does, or the error names the cause."""

import csv
import gzip
import io
import sys
import zipfile
from dataclasses import replace

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fewbits.files import Reading, Roles, read_training
from fewbits.files.delimited import settle
from fewbits.files.table import FileWarning

CLEAN = "âge,debt,job,y\n30,1234.5,café,no\n41,,chef,yes\n52,-0.25,,no\n"
EXPECTED = {
    "âge": [30, 41, 52],
    "debt": [1234.5, None, -0.25],
    "job": ["café", "chef", None],
    "y": ["no", "yes", "no"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join(f'"{line}"\n' for line in CLEAN.replace(",", '","').splitlines())
SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": GERMAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "title": "Loans, by y\n\n" + CLEAN,
    "padded title": "Loans,,,\n,,,\n" + CLEAN,
    "many details": "from,bank\n" * 9 + CLEAN,
    "title of two lines": '"Loans\nof May"\n' + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "group names": "who,how much,what,result\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\nyears,EUR,,\n"),
    "empty rows": CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": QUOTED,
    "spaces and quotes": QUOTED.replace(",", " , "),
    "final separators": CLEAN.replace("\n", ",\n"),
    "final separators below the header": CLEAN.replace("no\n", "no,\n"),
    "final separator in the header": CLEAN.replace("y\n", "y,\n"),
    "row labels": "," + CLEAN.replace("\n", "\n7,", 3),
    "row names, as R writes them": CLEAN.replace("\n", '\n"{}",', 3).format(1, 2, 5),
    "R's write.table": 'âge debt job y\n"1" 30 1234.5 café no\n2 41 NA chef yes\n3 52 -0.25 NA no',
    "separate accents": CLEAN.replace("é", "e\u0301").replace("â", "a\u0302"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question marks": CLEAN.replace(",,", ", ?,"),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
}


@pytest.mark.filterwarnings("ignore::fewbits.files.table.FileWarning")
@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(read, name):
    assert read(SAME[name]) == EXPECTED


def test_parquet_is_known_by_its_content(read):
    content = io.BytesIO()
    pl.DataFrame(EXPECTED | {"__index_level_0__": [5, 1, 9]}).write_parquet(content)
    assert read(content.getvalue()) == EXPECTED


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    assert read_training("-", Roles("y")).features["debt"].to_list() == EXPECTED["debt"]


def test_a_name_is_never_a_pattern(saved):
    assert read_training(saved(CLEAN, "loans [1]*.csv"), Roles("y")).features.height == 3


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    return content.getvalue()


ROWS = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]


def test_workbook_with_notes_a_title_and_an_empty_row(read):
    rows = [[], ["Loans"], *ROWS[:2], [], *ROWS[2:]]
    assert read(workbook(notes=[["read me"]], empty=[], loans=rows)) == EXPECTED


def test_workbook_numbers_keep_every_digit_beside_text(read):
    values = [0.1234567890123456, 1e-12, "-", "2.5"]
    found = read(workbook(a=[["x", "y"], *([value, i % 2] for i, value in enumerate(values))]))
    assert found == {"x": [0.1234567890123456, 1e-12, None, 2.5], "y": [0, 1, 0, 1]}


def test_two_sheets_with_the_columns_need_a_choice(read):
    content = workbook(may=ROWS[:3], june=ROWS)
    with pytest.raises(ValueError, match="'may', 'june': pass --sheet"):
        read(content)
    with pytest.raises(ValueError, match="no sheet 'july'"):
        read(content, sheet="july")
    assert read(content, sheet="June") == EXPECTED


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_a_number_cell_is_never_parsed_as_text(read, decimal):
    rows = [["x", "z", "y"], [1.234, 1.234, 0], [2.751, "NA", 1], [4.125, 7, 0]]
    found = read(workbook(a=rows), decimal=decimal)
    assert (found["x"], found["z"]) == ([1.234, 2.751, 4.125], [1.234, None, 7])


def test_text_beside_number_cells_has_its_own_decimal_mark(read):
    rows = [["x", "y"], [1.234, 0], ["1.234", 1], ["2,5", 0]]
    assert read(workbook(a=rows))["x"] == [1.234, 1234, 2.5]


@pytest.mark.parametrize("value", [b"", b"<v></v>", b"<v />"])
def test_a_formula_that_was_never_worked_out_is_refused(read, value):
    saved = workbook(notes=[["read me"]], a=[["x", "y"], [1, 0], ["=1+1", 1]])
    assert read(saved)["x"] == [1, 0]  # what its writer stored
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved)) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f>" + value))
    with pytest.raises(ValueError, match="sheet 'a': cell B3 holds a formula with no saved value"):
        read(content.getvalue())


def test_workbook_errors_name_the_sheets_own_row(read):
    with pytest.raises(ValueError, match="row 5: column 'x'"):
        read(workbook(a=[[], ["x", "y"], [1, 0], [2, 1], ["three", 0]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y", "no rows"),
        ("x,y\n,\n", "no rows"),
        (workbook(a=[["x", "y"]]), "no rows"),
        (workbook(a=[]), "is empty"),
        ("x,y\n1,a\n2,b,c\n3,a\n", "row 3: found 3 fields where the header has 2"),
        ("y,x,z\na,1,2\nb,3\na,4,\n", "row 3: found 2 fields where the header has 3"),
        ('y,x,z\n"a,",1,2\nb,3\n', "row 3: found 2 fields"),
        ("y,x,z\n" + "a,1,2\n" * 999 + "b,3", "row 1001: found 2 fields"),
        ('y,x\na,b\nb,"c\na,d\n', "line 3: a quote is opened and never closed"),
        ("y,x\n" + "a,b\n" * 999 + 'b,"c\na,d\n', "line 1001: a quote is opened"),
        ("1,2,0\n3,4,1\n", "--header-row 0"),
        ("x:y\n1:0\n", "pass --separator"),
        ("x,yy\n1,y\n2,y\n", "no column 'y' for --target"),
        ("x,x,y\n1,2,0\n", "'x' appears twice"),
        ("x,y,y\n1,2,0\n", "2 columns named 'y'"),
        ("x,y\n1,0\n".encode("utf-16-le"), "--encoding"),
        (b"x,y\n\x81\xff,0\n", "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged gzip"),
        (b"PAR1\x15\x00 cut short", "damaged Parquet"),
        (workbook(a=ROWS)[:-99], "not a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_flags_settle_what_the_file_does_not(read):
    assert read("x:y\n1:0\n", separator=":") == {"x": [1], "y": [0]}
    assert read("x,y\nда,0\n".encode("cp1251"), encoding="cp1251")["x"] == ["да"]
    assert read("x,y\n1,0\n".encode("utf-16-le"), encoding="utf-16-le") == {"x": [1], "y": [0]}
    assert read("1,0\n2,1\n", Roles("x1"), header_row=0) == {"x0": [1, 2], "x1": [0, 1]}
    assert read("a,y\nb,y\n1,0\n", header_row=2) == {"b": [1], "y": [0]}


@pytest.mark.parametrize(
    "reading",
    [
        {"separator": "::"},
        {"decimal": ";"},
        {"header_row": -1},
        {"header_row": 10**30},
        {"encoding": "klingon"},
        {"encoding": "ascii"},
    ],
)
def test_bad_flags_are_named(read, reading):
    with pytest.raises(ValueError, match="--" + next(iter(reading)).replace("_", "-")):
        read(CLEAN, **reading)


def test_a_legacy_encoding_is_announced(read):
    with pytest.warns(FileWarning, match="cp1252; pass --encoding"):
        read(CLEAN.encode("cp1252"))


@pytest.mark.parametrize("first", ["inf,-inf", "$5,$6", "−1,−2", "NA,NA", "-,-"])
def test_an_odd_first_row_is_not_taken_for_units(read, first):
    assert read(f"a,b,y\n{first},no\n1,2,yes\n3,4,no\n")["y"] == ["no", "yes", "no"]


def test_a_first_row_of_missing_readings_is_a_row(read):
    rows = "\nB,1,2,0\nA,3,4,1\n"
    assert read("k,a,b,y\nC,-,-,1" + rows)["a"] == [None, 1, 3]
    assert read("k,a,b,y\nC,n.d.,n.d.,1" + rows, missing=["n.d."])["a"] == [None, 1, 3]
    with pytest.raises(ValueError, match="row 2: column 'a' should hold numbers"):
        read("k,a,b,y\nA,n.d.,n.d.,1" + rows)


def test_a_first_row_of_faults_is_not_taken_for_units(read):
    with pytest.raises(ValueError, match="row 2: column 'a' should hold numbers"):
        read("a,b,y\nERR,ERR,ok\n1,2,no\n3,4,yes\n")


def test_a_quote_inside_a_cell_is_text(read):
    assert read('x,y\n5" pipe,0\nrod,1\n6" pipe,0\n')["x"] == ['5" pipe', "rod", '6" pipe']


def test_a_class_named_like_the_target_is_not_the_header(read):
    with pytest.warns(FileWarning, match="no name"):
        found = read(",x,spam\na,b,spam\nc,d,ham\n", Roles("spam"))
    assert found == {"x": ["b", "d"], "spam": ["spam", "ham"]}


def test_a_settled_layout_reads_later_blocks():
    layout = settle("f", ("Loans\n" + GERMAN).encode(), Reading(), ["y"], [])
    table, _ = replace(layout, skipped_lines=0, first_row=50).read(b"7;1,5;chef;no\n")
    debt = table.find("debt", "the test")
    assert (debt.cells.to_list(), debt.rows.to_list(), debt.style.shown) == (
        ["1,5"],
        [50],
        ",",
    )


WORDS = st.text('ab,;"\t\n é', max_size=4).map(lambda text: f"k{text}k")


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(st.none() | st.floats(allow_nan=False), WORDS), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
)
def test_whatever_the_csv_module_writes_comes_back(read, rows, separator, ending, quoting, mark):
    rows = [(0.5, "k"), *rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerow(["y", "word", "x"])
    writer.writerows([1, word, "" if x is None else repr(x).replace(".", mark)] for x, word in rows)
    found = read(text.getvalue(), Roles("y", categorical=["word"]))
    assert list(zip(found["x"], found["word"], strict=True)) == rows
