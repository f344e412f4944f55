"""How a model reads a cell, whichever library holds it."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hand_models import cut_at, model_of, one_of
from msgspec.structs import replace

from fewbits.model import Conventions, Notation
from fewbits.model.meanings import UnseenWarning

MISSING, UNSEEN = 2, 3


def codes(model, *cells):
    return model.transform({"x": list(cells)})[:, 0].tolist()


def written(quantizer, missing=(), **notation):
    conventions = Conventions(missing, columns=(Notation("x", **notation),))
    return model_of(quantizer, conventions=conventions)


@pytest.mark.parametrize(
    ("categories", "cells", "expected"),
    [
        (("rent", "café"), [" RENT\t", "CAFE\u0301", "cafe", "rent."], [0, 1, UNSEEN, UNSEEN]),
        (("ab", "AB"), ["ab ", " AB", "Ab"], [0, 1, UNSEEN]),
        (("a", "b"), ["", "N/A", "None", "none", None], [MISSING] * 3 + [UNSEEN, MISSING]),
        (("NA", "None"), ["na", "None", "null"], [0, 1, MISSING]),
        (("no", "yes"), [False, True], [0, 1]),
        (("01", "3.3"), [1, float(np.float32(3.3)), 2], [0, 1, UNSEEN]),
        ((1, 2), [" 1", "2.0", "?", "two"], [0, 1, MISSING, UNSEEN]),
        ((float(np.float32(3.3)), 5), [3.3, 3.3001], [0, UNSEEN]),
        ((2**53, 2**53 + 1), [str(2**53), str(2**53 + 1)], [0, 1]),
    ],
)
def test_categories(categories, cells, expected):
    assert codes(model_of(one_of("x", *categories)), *cells) == expected


def test_the_training_files_own_spellings_come_first():
    model = written(one_of("x", "a", "b"), ("Lost",), spellings=(("A", "b"), ("a.", None)))
    assert codes(model, "A", "a.", "LOST", "a") == [1, MISSING, MISSING, 0]
    with pytest.raises(ValueError, match="stands for no category"):
        written(one_of("x", "a", "b"), spellings=(("A", "c"),))


@pytest.mark.parametrize(
    ("decimal", "low", "high"), [(None, " 1.233", "1,234.5"), (",", "1,233", "1.234")]
)
def test_text_has_the_models_decimal_mark_and_a_typed_cell_has_none(decimal, low, high):
    model = written(replace(cut_at("x", 1000), levels=3, missing=2), decimal=decimal)
    assert codes(model, low, high, 1.234, "n/a") == [0, 1, 0, MISSING]


@pytest.mark.parametrize("cell", ["ten", "1,234", "1,5", "true", "5%"])
def test_what_is_not_surely_a_number_is_refused(cell):
    with pytest.raises(ValueError, match=f"column 'x' .*'{cell}'"):
        codes(model_of(cut_at("x", 10)), "5", cell)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_batch_of_mostly_new_values_is_noticed(frame):
    own = one_of("x", "a", "b")
    with pytest.warns(UnseenWarning, match="column 'x' .* such as 'c'"):
        model_of(own).predict(frame({"x": ["c"] * 12 + ["a"] * 10}))
    with warnings.catch_warnings(action="error"):
        model_of(own).predict(frame({"x": ["c"] * 12 + ["a"] * 12}))
        model_of(own).predict(frame({"x": ["c"]}))
        model_of(replace(own, pooled=0.5)).predict(frame({"x": ["c"] * 120 + ["a"] * 100}))
