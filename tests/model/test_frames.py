import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hand_models import cut_at
from msgspec.structs import replace
from random_models import model_of

from fewbits.model import CategoricalQuantizer, Frame, NumericQuantizer

MODEL = model_of(
    NumericQuantizer("size", 3, (1.5,), (0, 1), missing=2),
    CategoricalQuantizer("kind", 4, ("a", "b"), (0, 1), missing=2, unseen=3),
    CategoricalQuantizer("grade", 4, (1, 2), (0, 1), missing=2, unseen=3),
)
COLUMNS = {"size": [1, 2, None, 2], "kind": ["b", None, "z", "a"], "grade": [2, 1, 9, None]}
CODES = [[0, 1, 1], [1, 2, 0], [2, 3, 3], [1, 0, 2]]

FRAMES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object, index=[9, 7, 5, 3]),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas arrow": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categorical": lambda c: pd.DataFrame(c).astype("category"),
    "polars": pl.DataFrame,
    "polars enum": lambda c: pl.DataFrame(c).cast({"kind": pl.Enum(["z", "u", "b", "a"])}),
    "polars narrow": lambda c: pl.DataFrame(c).cast({"size": pl.Float32, "grade": pl.UInt8}),
    "polars decimal": lambda c: pl.DataFrame(c).cast({"size": pl.Decimal(9, 2)}),
    "arrow": pa.table,
    "arrow dictionary": lambda c: pa.table(c | {"kind": pa.array(c["kind"]).dictionary_encode()}),
    "arrow chunks": lambda c: pa.concat_tables([pa.table(c)[:1], pa.table(c)[1:]]),
}


@pytest.mark.parametrize("library", FRAMES)
def test_every_library_gives_the_same_codes_by_name(library):
    shuffled = {"extra": [datetime.date.min] * 4} | dict(reversed(COLUMNS.items()))
    assert MODEL.transform(FRAMES[library](shuffled)).tolist() == CODES


def test_rows_without_names_follow_the_order_of_the_model():
    rows = list(zip(*COLUMNS.values(), strict=True))
    assert MODEL.transform(rows).tolist() == CODES
    with pytest.raises(ValueError, match="has 2 features"):
        MODEL.transform(np.zeros((1, 2)))


def test_matching_by_position_leaves_the_frame_as_it_was():
    frame = Frame(np.array([[1.0, 2.0]]))
    swapped, renamed = frame.match(["x1", "x0"]), frame.match(["a", "b"])
    assert [frame.numbers("x0"), swapped.numbers("x0"), renamed.numbers("a")] == [1, 2, 1]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
class TestEachLibrary:
    def test_columns_of_only_missing_values(self, make):
        assert MODEL.transform(make({name: [None] for name in COLUMNS})).tolist() == [[2, 2, 2]]

    def test_an_absent_column_is_named(self, make):
        with pytest.raises(ValueError, match="no column 'kind'"):
            MODEL.predict(make({"size": [1], "grade": [1], "Kind": ["a"]}))

    @pytest.mark.parametrize("value", ["big", datetime.datetime(2024, 1, 1)])
    def test_what_is_not_a_number_is_refused(self, make, value):
        with pytest.raises(ValueError, match="column 'size'"):
            MODEL.predict(make(COLUMNS | {"size": [value] * 4}))

    def test_a_float32_is_compared_as_its_exact_double(self, make):
        model = model_of(NumericQuantizer("x", 2, (0.7,), (0, 1)))
        assert not model.transform(make({"x": np.full(600, 0.7, np.float32)})).any()


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect it first"):
        MODEL.predict(pl.LazyFrame(COLUMNS))


@pytest.mark.parametrize("name", ["^a$", "*", ""])
def test_polars_names_are_never_patterns(name):
    model = model_of(CategoricalQuantizer(name, 4, ("a", "b"), (0, 1), missing=2, unseen=3))
    frame = pl.DataFrame({name: COLUMNS["kind"], "a": ["b"] * 4})
    assert model.transform(frame)[:, 0].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    "data",
    [
        np.array([["b"], [None], ["a"]], dtype=np.dtypes.StringDType(na_object=None)),
        pd.DataFrame({"x0": ["b", pd.NaT, "a"]}, dtype=object),
    ],
)
def test_rarer_spellings_of_text_and_of_missing_are_read(data):
    model = model_of(CategoricalQuantizer("x0", 4, ("a", "b"), (0, 1), missing=2, unseen=3))
    assert model.transform(data)[:, 0].tolist() == [1, 2, 0]


def test_integers_of_128_bits_are_numbers():
    data = pl.DataFrame(COLUMNS).cast({"size": pl.Int128, "grade": pl.Int128})
    assert MODEL.transform(data).tolist() == CODES


@pytest.mark.skipif(np.dtype(np.longdouble).itemsize == 8, reason="a long double is a double here")
def test_long_doubles_are_never_merged_silently():
    one = np.longdouble(1)
    assert Frame(np.array([[one], [2 * one]])).column("x0").tolist() == [1, 2]
    with pytest.raises(ValueError, match="'x0' holds long doubles"):
        Frame(np.array([[one], [np.nextafter(one, 2 * one)]])).column("x0")


@pytest.mark.parametrize("data", [{1, 2}, "rows.csv", None])
def test_what_is_no_table_is_refused_by_its_type(data):
    with pytest.raises(TypeError, match=f"X must be a data frame.*not {type(data).__name__}"):
        MODEL.transform(data)


def test_a_padded_name_matches_unless_another_does_too():
    model = model_of(cut_at("debt", 1.5))
    assert model.transform(pd.DataFrame({"id": [1], " debt": 2})).tolist() == [[1]]
    with pytest.raises(ValueError, match="no column 'debt'"):
        model.transform(pd.DataFrame({" debt": [2], "debt ": 1}))


@pytest.mark.parametrize("names", [("p", "q"), (0, 1), ("x0", "x1")])
def test_one_row_may_be_a_series_or_a_dict(names):
    model = replace(model_of(*(cut_at(str(n), 1.5) for n in names)), named=names[0] != "x0")
    rows = pd.DataFrame([[2, 1]], columns=names if model.named else None)
    for row in (rows.iloc[0], rows.iloc[0].to_dict(), {k: rows[k].to_numpy() for k in rows}):
        assert model.transform(row).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="as many as the others"):
        model.transform(dict(zip(names, ([1, 2], [1]), strict=True)))
