"""One view of NumPy, pandas, Polars and Arrow input: named columns of numbers or categories."""

import copy
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fewbits.arrays import Array, Ints
from fewbits.threads import thread_map

Value: TypeAlias = str | bool | int | float


class Categories(NamedTuple):
    """A column as its distinct values and each row's index among them; -1 is missing."""

    values: list[Value]
    indices: Ints

    def renamed(self, values: Sequence[Value | None]) -> "Categories":
        """With these in place of its values. Equal ones merge, and None or NaN is missing."""
        places: dict[Value, int] = {}
        moved = [-1 if v is None or v != v else places.setdefault(v, len(places)) for v in values]
        is_same = len(places) == len(values)
        return Categories(
            list(places), self.indices if is_same else np.array([*moved, -1]).take(self.indices)
        )


Column: TypeAlias = Array | Categories
Readers: TypeAlias = Mapping[str, Callable[[Column], Column]]


class Frame:
    """Columns of an array or a data frame, converted one at a time and never changed.

    An array's columns are called `x0`, `x1` and so on, and `named` is false. Data whose type
    says that it `is_read`, as the reader of files gives it, has its meanings already.
    """

    def __init__(self, data: Any) -> None:
        self._array: Array | None = None
        self._native: Any = None
        self._held: dict[int, Column] = {}  # a fit reads a column several times
        self._meant: dict[str, Column] = {}
        self._readers: Readers = {}
        self._is_read = getattr(type(data), "is_read", False) is True
        if not isinstance(data, np.ndarray | list | tuple):
            self._native = _as_data_frame(data)
        self.named = self._native is not None
        if self.named:
            self._keys = list(self._native.columns)
            self.names = tuple(map(str, self._keys))
            self.rows = len(self._native)
        else:
            self._array = _as_matrix(data)
            self.names = tuple(f"x{j}" for j in range(self._array.shape[1]))
            self.rows = len(self._array)
        self._positions = {name: j for j, name in enumerate(self.names)}
        if len(self._positions) < len(self.names):
            raise ValueError(f"column {Counter(self.names).most_common(1)[0][0]!r} appears twice")

    @classmethod
    def of(cls, columns: Mapping[str, Column], rows: int) -> "Frame":
        """A frame of columns that `read` gave."""
        frame = cls(np.empty((rows, 0)))
        frame.named, frame.names = True, tuple(columns)
        frame._positions = {name: j for j, name in enumerate(columns)}
        frame._held = dict(enumerate(columns.values()))
        return frame

    @classmethod
    def given(cls, data: Any, names: Collection[str]) -> "Frame":
        """As `Frame(data)`, where a dict, or a series that these `names` index, may be one row."""
        if isinstance(data, Frame):
            return data
        if hasattr(data, "iloc") and data.ndim == 1 and _is_row(data, names):
            data = dict(data.items())
        if not isinstance(data, Mapping):
            return cls(data)
        columns = {str(key): _as_cells(cells) for key, cells in data.items()}
        shapes = {column.shape for column in columns.values()}
        if list(map(len, shapes)) != [1]:
            raise ValueError("a dict must give every column one value, or as many as the others")
        return cls.of(columns, shapes.pop()[0])

    def renamed(self, rename: Callable[[str], str]) -> "Frame":
        """A view in which each column has a second name, unless another column has that too."""
        names = Counter(map(rename, self.names))
        second = {rename(n): j for n, j in self._positions.items() if names[rename(n)] == 1}
        view = copy.copy(self)
        view._positions = second | self._positions
        return view

    def only(self, names: Iterable[str]) -> "Frame":
        """These columns, and no others."""
        return Frame.of({name: self.read(name) for name in names}, self.rows)

    def match(
        self, names: Sequence[str], *, by_name: bool = True, needed: Collection[str] | None = None
    ) -> "Frame":
        """A view with a model's columns: by name where both sides have names, else by position.

        By name, a column that is not `needed` may be absent, and is then missing in every row.
        """
        absent = [name for name in names if name not in self._positions]
        if self.named and not absent:
            return self
        lacking = absent if needed is None else [name for name in absent if name in needed]
        if self.named and lacking and by_name:
            raise ValueError(f"the data has no column {', '.join(map(repr, lacking))}")
        if self.named and not lacking and (by_name or len(names) != len(self.names)):
            view = copy.copy(self)
            view._meant = self._meant | dict.fromkeys(absent, np.broadcast_to(np.nan, self.rows))
            view._positions = self._positions | dict.fromkeys(absent, -1)
            return view
        if len(names) != len(self.names):
            raise ValueError(
                f"X has {len(self.names)} features, but the model is expecting {len(names)} "
                "features as input"
            )
        view = copy.copy(self)  # which shares the data, and the columns already converted
        view._positions = {name: j for j, name in enumerate(names)}
        return view

    def reading(self, readers: Readers) -> "Frame":
        """A view in which these columns pass through their readers, once, when first read."""
        if self._is_read or self._readers is readers:
            return self
        view = copy.copy(self)
        view._readers, view._meant = readers, dict(self._meant)
        return view

    def then(self, readers: Readers) -> "Frame":
        """A frame that is read already: this one's columns, some of them through these readers."""
        view = copy.copy(self)
        view._is_read = True
        changed = thread_map(
            lambda n: readers[n](self.read(n)), readers, worthwhile=self.rows > 2**15
        )
        view._meant = self._meant | dict(zip(readers, changed, strict=True))
        return view

    def column(self, name: str) -> Column:
        """The column as its type suggests; numbers are floats, with NaN for missing."""
        column = self.read(name)
        if isinstance(column, Categories):
            return column
        if column.dtype.kind in "OUS":
            found = _categories_of_objects(name, column)
            if any(isinstance(value, str) for value in found.values):
                self._held[self._positions[name]] = found
                return found
            _refuse_merging(name, np.array(found.values, dtype=object))
            return _numbers_of_categories(name, found)
        if column.dtype.kind in "iu" and column.dtype.itemsize == 8 and len(column):
            largest = max(int(column.max()), -int(column.min()))
            if largest > 2**53:
                _refuse_merging(name, np.unique(column))
        if column.dtype.itemsize > 8:
            _refuse_merging(name, np.unique(column), "long doubles")
        return _floats(column)

    def numbers(self, name: str) -> Array:
        """The column as numbers of any NumPy type; text is refused."""
        column = self.read(name)
        if not isinstance(column, Categories):
            if column.dtype.kind not in "OUS":
                return column
            column = _categories_of_objects(name, column)
        return _numbers_of_categories(name, column)

    def categories(self, name: str) -> Categories:
        """The column as categories, whatever its type."""
        return as_categories(name, self.read(name))

    def read(self, name: str) -> Column:
        """The column as an array of any usable type, or as categories."""
        if name in self._readers and name not in self._meant:
            self._meant[name] = self._readers[name](self._as_held(name))
        return self._meant[name] if name in self._meant else self._as_held(name)

    def _as_held(self, name: str) -> Column:
        position = self._positions[name]
        if position in self._held:
            return self._held[position]
        if self._array is not None:
            column: Column = self._array[:, position]
        elif hasattr(self._native, "iloc"):
            column = _read_pandas(name, self._native[self._keys[position]])
        else:
            column = _read_narwhals(name, self._native.get_column(self._keys[position]))
        if isinstance(column, Categories):
            self._held[position] = column
        elif column.dtype.kind not in "biufOUS":
            raise _unusable(name, column.dtype)
        return column


def as_categories(name: str, column: Column) -> Categories:
    if isinstance(column, Categories):
        return column
    if column.dtype.kind in "OUS":
        return _categories_of_objects(name, column)
    return _tidied(name, *np.unique(column, return_inverse=True))


def _is_row(series: Any, names: Collection[str]) -> bool:
    """Whether a pandas series is one row of these columns, and not one of the columns."""
    if series.index.dtype.kind == "O" and any(name in series.index for name in names):
        return True
    is_as_long = len(series) == len(names) > 1
    return is_as_long and (str(series.name) not in names or {*map(str, series.index)} == {*names})


def _as_cells(cells: Any) -> Array:
    is_numeric = isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"
    return np.array(cells, None if is_numeric else object, ndmin=1, copy=None)


def _as_data_frame(data: Any) -> Any:
    # pandas is read directly, because Narwhals has no type for its mixed object columns.
    if hasattr(data, "iloc") and hasattr(data, "to_numpy"):
        return data.to_frame() if data.ndim == 1 else data
    import narwhals as nw

    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect it first")
    if isinstance(frame, nw.Series):
        return frame.to_frame()
    return frame if isinstance(frame, nw.DataFrame) else None


def _as_matrix(data: Any) -> Array:
    if hasattr(data, "toarray"):
        raise TypeError("sparse input is not supported: pass X.toarray()")
    if np.ma.isMaskedArray(data):
        missing: Any = np.nan if data.dtype.kind in "biuf" else None
        data = np.where(data.mask, missing, data.data)
    matrix = np.asarray(data)
    if matrix.dtype.kind == "T":  # NumPy's strings of any length
        matrix = matrix.astype(object)
    if matrix.dtype.kind in "US" and not isinstance(data, np.ndarray):
        matrix = np.asarray(data, dtype=object)  # keeps the numbers beside the text as numbers
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if matrix.ndim == 0 and matrix.dtype == object:
        raise TypeError(f"X must be a data frame, an array or rows, not {type(data).__name__}")
    if matrix.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {matrix.shape}. Reshape your data "
            "with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    return matrix


def _read_pandas(name: str, series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(series.to_numpy())
    if dtype.kind in "iu" and not series.hasnans:
        return np.asarray(series.to_numpy(dtype=dtype.numpy_dtype))
    if dtype.kind in "iu" and series.notna().any() and _beyond_doubles(series):
        return np.asarray(series.to_numpy(dtype=object))
    if dtype.kind in "biuf":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    if "decimal" in dtype.name:
        return np.asarray(series.to_numpy(dtype=object))
    indices, values = series.factorize()
    return _tidied(name, values, indices)


def _read_narwhals(name: str, series: Any) -> Column:
    import narwhals as nw

    series = series.alias("")  # Polars takes a name like `^a$` for a pattern
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _categories_of_text(series)
    if dtype.is_temporal() or dtype.is_nested():
        raise _unusable(name, dtype)
    if dtype in (nw.Int128, nw.UInt128):  # which NumPy lacks
        return np.array(series.to_list(), dtype=object)
    has_nulls = series.null_count() > 0
    if dtype.is_integer() and has_nulls and _beyond_doubles(series):
        return np.array(series.to_list(), dtype=object)
    if dtype == nw.Boolean and has_nulls:
        series = series.cast(nw.Float64)
    return np.asarray(series.to_numpy())


def _categories_of_text(series: Any) -> Categories:
    import narwhals as nw

    if series.implementation.is_polars():  # whose Enum holds just the indices wanted
        if series.dtype != nw.Enum:
            series = series.cast(nw.String)
            series = series.cast(nw.Enum(series.unique().drop_nulls().to_list()))
        indices = nw.from_native(series.to_native().to_physical(), series_only=True)
        values = list(series.dtype.categories)
    else:
        series = series.cast(nw.String)
        values = series.drop_nulls().unique().to_list()
        if not values:
            return Categories([], np.full(len(series), -1))
        indices = series.replace_strict(values, range(len(values)), default=-1)
    return Categories(values, indices.cast(nw.Int32).fill_null(-1).to_numpy())


def _beyond_doubles(integers: Any) -> bool:
    # In Python's integers, since 2**53 and the absolute value may not fit the column's own type.
    return max(int(integers.max() or 0), -int(integers.min() or 0)) > 2**53


def _categories_of_objects(name: str, column: Array) -> Categories:
    cells = column.tolist()
    try:
        index = {value: i for i, value in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise TypeError(
            f"column {name!r}: each argument must be a string or a number, not a container"
        ) from None
    return _tidied(name, index, np.fromiter(map(index.__getitem__, cells), np.intp, len(cells)))


def _tidied(name: str, distinct: Any, indices: Ints) -> Categories:
    """Turn the values into plain Python ones, and every spelling of missing into index -1."""
    values = distinct.tolist() if hasattr(distinct, "tolist") else distinct
    return Categories(values, indices).renamed(
        [value if type(value) is str else _plain(name, value) for value in values]
    )


def _plain(name: str, value: Any) -> Value | None:
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, Decimal):
        if value.is_finite() and Decimal(repr(float(value))) != value:
            raise ValueError(f"column {name!r}: {value} has more digits than a float can hold")
        value = float(value)
    pandas = sys.modules.get("pandas")
    if value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT)):
        return None
    if pandas is not None and isinstance(value, pandas.Interval):  # as `cut` gives
        return str(value)
    if isinstance(value, str | int | float):
        return value
    raise _unusable(name, type(value).__name__)


def _numbers_of_categories(name: str, column: Categories) -> Array:
    for value in column.values:
        if isinstance(value, str):
            raise ValueError(f"column {name!r} should hold numbers, but holds the text {value!r}")
    return np.array([*column.values, np.nan], dtype=np.float64)[column.indices]


def _floats(column: Array) -> Array:
    return column if column.dtype in (np.float32, np.float64) else column.astype(np.float64)


def _refuse_merging(name: str, distinct: Array, what: str = "integers beyond 2**53") -> None:
    if len(np.unique(distinct.astype(np.float64))) < len(distinct):
        raise ValueError(
            f"column {name!r} holds {what} that floats cannot tell apart: "
            "subtract an offset from it, or make it text"
        )


def _unusable(name: str, kind: object) -> ValueError:
    return ValueError(
        f"column {name!r} holds {kind} values, which are neither numbers nor text: "
        "convert it (a date to a number of days, say) or drop it"
    )
