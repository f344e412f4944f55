"""At predict time the model says what each column holds."""

import polars as pl
import pytest
import xlsxwriter
from hand_models import cut_at, model_of, one_of

from fewbits.files import Reading, read_for_model
from fewbits.files.table import FileWarning
from fewbits.model import NumericQuantizer

LOANS = model_of(cut_at("debt", 1.5), one_of("job", "chef", "Café"), NumericQuantizer("spare"))


def codes(path, model, **reading):
    return model.transform(read_for_model(path, model, Reading(**reading)).features).tolist()


def test_columns_are_found_by_name_in_any_order_and_case(saved):
    path = saved("Report\nnote;JOB ;note;Spare;Debt\na;CHEF;b;1;1,4\na; cafe\u0301;b;1;1,5\n")
    assert codes(path, LOANS) == [[0, 0, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (("1", "01"), ["1", "01", "", "001"]),
        ((1, 2), ["1.0", " 2", "NA", "3"]),
        ((1, 2), ["1", "2", "-", "two"]),
        ((0.5, 1.5), ["0.50", "1.5", "nan", "2.5"]),
        ((2**53, 2**53 + 1), [2**53, 2**53 + 1, "", 2**53 + 2]),
        ((False, True), ["FALSE", "True", "", "maybe"]),
        ((1, "one"), ["1", "One", "?", "2"]),
        (("NA", "None"), ["NA", "None", "null", "EU"]),
        (("a", "A"), ["a", " A", "", "b"]),
    ],
)
def test_categories_match_the_models_then_missing_then_unseen(saved, categories, cells):
    path = saved("k,x\n" + "".join(f"1,{cell}\n" for cell in cells))
    with pytest.warns(FileWarning, match=f"'x' has values new to the model: '{cells[3]}'$"):
        assert codes(path, model_of(one_of("x", *categories))) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("categories", [(1, 2), ("1", "2"), (1.0, 2.0)])
@pytest.mark.parametrize("dtype", [pl.Int8, pl.Float32, pl.String])
def test_a_files_own_types_do_not_change_the_codes(tmp_path, categories, dtype):
    pl.DataFrame({"x": [1, 2, None]}).cast(dtype).write_parquet(tmp_path / "x")
    assert codes(tmp_path / "x", model_of(one_of("x", *categories))) == [[0], [1], [2]]


def test_empty_columns_are_missing(saved):
    assert codes(saved("debt,job,spare\n,,1\n"), LOANS) == [[0, 2, 0]]


def test_words_are_refused_only_where_they_matter(saved):
    assert codes(saved("debt,job,spare\n2,chef,oops\n"), LOANS) == [[1, 0, 0]]
    with pytest.raises(ValueError, match="row 2: column 'debt' should hold numbers"):
        codes(saved("debt,job,spare\noops,chef,1\n"), LOANS)


def test_true_and_false_are_numbers(saved):
    assert codes(saved("x\nTrue\nfalse\n"), model_of(cut_at("x", 0.5))) == [[1], [0]]


def test_an_empty_line_of_a_single_column_is_a_missing_reading(saved):
    assert codes(saved("x\nb\n\na\n"), model_of(one_of("x", "a", "b"))) == [[1], [2], [0]]


@pytest.mark.parametrize(
    ("content", "sent"),
    [
        ("x,z\nb,1\n,\na,1\n", [1, 2, 0]),
        ("x,z\nb,1\n\na,1\n\n", [1, 0]),
        ("x,z\nb,1\n\n,\na,1\n", [1, 2, 0]),
        ("x,z,id\nb,1,7\n,,\na,1,8\n,,\n", [1, 0]),
    ],
)
def test_bare_separators_are_a_row_only_in_a_file_of_readings_alone(saved, content, sent):
    model = model_of(one_of("x", "a", "b"), cut_at("z", 0))
    assert [row[0] for row in codes(saved(content), model)] == sent


def test_the_last_rows_may_have_no_readings(saved):
    assert codes(saved("debt,job\n2,chef\n,\n,\n"), LOANS) == [[1, 0, 0], [0, 2, 0], [0, 2, 0]]


def test_only_the_columns_in_use_are_needed(saved):
    assert codes(saved("job,debt\nchef,2\n"), LOANS) == [[1, 0, 0]]
    with pytest.raises(ValueError, match="no column 'debt', 'job' for the model"):
        codes(saved("spare,other,more\n1,2,3\n"), LOANS)


@pytest.mark.parametrize("renamed", ["spare", "job"])
def test_a_sheet_with_a_renamed_column_is_not_passed_over(tmp_path, renamed):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        rows = pl.DataFrame({"debt": [2], "job": ["chef"], "spare": [0]})
        rows.write_excel(book, "Jan")
        rows.rename({renamed: "other"}).write_excel(book, "Feb")
    with pytest.raises(ValueError, match="'Jan', 'Feb': pass --sheet"):
        codes(tmp_path / "book.xlsx", LOANS)


def test_names_that_differ_in_case_never_stand_in_for_each_other(saved):
    model = model_of(cut_at("a", 1.5), cut_at("A", 1.5))
    assert codes(saved("A,a\n1,2\n"), model) == [[1, 0]]
    with pytest.raises(ValueError, match="no column 'A'"):
        codes(saved("a,b\n1,2\n"), model)


def test_a_model_without_names_takes_columns_in_order(saved):
    model = model_of(cut_at("x0", 1.5), cut_at("x1", 1.5), named=False)
    assert codes(saved("p,q\n2,1\n"), model) == [[1, 0]]
    assert codes(saved("x1,more,x0\n2,0,1\n"), model) == [[0, 1]]
    assert codes(saved("2,1\n1,2\n"), model, header_row=0) == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="--header-row 0"):
        codes(saved("2,1\n1,2\n"), model)
    with pytest.raises(ValueError, match="takes 2 columns in order"):
        codes(saved("id,p,q\n1,2,3\n"), model)


def test_target_weights_and_kept_columns(saved):
    path = saved("id,debt,job,spare,w,Label\n007,1.50,chef,1,2,BAD\nNA,1,chef,1,3,good.\n")
    data = read_for_model(path, LOANS, target=True, weight="w", keep=["id,debt"])
    assert data.target.to_list() == ["bad", "good"]
    assert data.weights.tolist() == [2, 3]
    assert data.kept.rows() == [("007", "1.50"), ("NA", "1")]
    assert data.features["debt"].to_list() == [1.5, 1]


@pytest.mark.parametrize(("label", "message"), [("ugly", "classes are"), ("", "is missing")])
def test_a_label_that_is_no_class_is_refused(saved, label, message):
    path = saved(f"debt,job,spare,label\n1,chef,1,bad\n1,chef,1,{label}\n")
    with pytest.raises(ValueError, match=f"row 3: column 'label' .*{message}"):
        read_for_model(path, LOANS, target=True)


def test_a_model_that_does_not_know_its_target_asks_for_it(saved):
    with pytest.raises(ValueError, match="--target"):
        read_for_model(saved("x\n1\n"), model_of(cut_at("x", 0), target=None), target=True)
