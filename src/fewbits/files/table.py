"""A file's cells under their column names, before any column is given its type."""

import difflib
import shlex
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from fewbits.model import Value
from fewbits.model.conventions import Mark
from fewbits.model.likeness import key


class FileWarning(UserWarning):
    """The reader made a choice that the user should know of."""


def warn(message: str) -> None:
    warnings.warn(message, FileWarning, stacklevel=2)


def flag(name: str, value: str) -> str:
    """A flag as it would be typed."""
    return f"--{name} {shlex.quote(value)}"


@dataclass(frozen=True)
class Style:
    """How one file writes its numbers and its missing values."""

    stated: Mark | None = None  # the decimal mark that the user gave
    shown: Mark | None = None  # that most cells at the top of the file have
    separator: str | None = None  # None unless it is text of several columns
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileColumn:
    """`cells` are text, or of the type that the file gave them; `rows` numbers them from 1."""

    source: str
    name: str
    cells: pl.Series
    rows: pl.Series
    style: Style
    top: tuple[str, ...] = ()  # the file's first cells of text, the same for each of its blocks
    typed: pl.Series | None = None  # in a sheet, the cells that are numbers and not text

    @property
    def is_typed(self) -> bool:
        return self.cells.dtype.is_numeric() or self.cells.dtype in (pl.Boolean, pl.Null)

    def only(self, kept: pl.Series, rows: pl.Series | None = None) -> "FileColumn":
        """The rows marked, whose numbers may be known already."""
        typed = None if self.typed is None else self.typed.filter(kept)
        rows = self.rows.filter(kept) if rows is None else rows
        return replace(self, cells=self.cells.filter(kept), rows=rows, typed=typed)

    def distinct(self) -> "FileColumn":
        """The first row of each different cell."""
        return self.only(self.text().is_first_distinct() & self.text().is_not_null())

    def written(self) -> pl.Series:
        """The cells that are text in the file, and null for the others."""
        if self.is_typed:
            return _repeated(None, len(self.cells))
        return self.text() if self.typed is None else self.cells.set(self.typed.is_not_null(), None)

    def text(self) -> pl.Series:
        """The cells as text, with whole numbers written without a point."""
        cells = self.cells
        if cells.dtype.is_float():
            return cells.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if not has_text(cells):
            raise self.refusal(f"holds {cells.dtype} values, which are neither numbers nor text")
        return cells.cast(pl.String)

    def first(self, where: pl.Series) -> str:
        """The text of the first cell marked."""
        return self.only(where).text()[0] or ""

    def refusal(self, problem: str, where: pl.Series | None = None) -> ValueError:
        """An error about this column, at the first row marked."""
        row = "" if where is None else f", row {self.rows.filter(where)[0]}"
        return ValueError(f"{self.source}{row}: column {self.name!r} {problem}")

    def require_labels(self, labels: pl.Series, remedy: str = "") -> pl.Series:
        """The labels that this column was read as, if none is missing."""
        if labels.has_nulls():
            cell = self.first(labels.is_null()).strip()
            spelled = f" ({cell!r}): remove the row{remedy}" if cell else ": remove the row"
            raise self.refusal(f"is the target, and a label is missing{spelled}", labels.is_null())
        return labels


@dataclass(frozen=True)
class FileTable:
    """The columns of a file, in order. Names may be empty or repeated.

    `bare` marks rows written as nothing but separators. A spreadsheet saves its empty rows so,
    and a data frame its rows of missing values, so the caller says which of them to leave out.
    """

    source: str
    columns: tuple[FileColumn, ...]
    bare: pl.Series

    @classmethod
    def of(
        cls,
        source: str,
        names: Sequence[str],
        cells: pl.DataFrame,
        first_row: int,
        style: Style,
        tops: Sequence[tuple[str, ...]] = (),
    ) -> "FileTable":
        rows = pl.int_range(first_row, first_row + cells.height, eager=True)
        each = zip(names, anonymous_columns(cells), tops or [()] * len(names), strict=True)
        columns = tuple(FileColumn(source, name, own, rows, style, top) for name, own, top in each)
        return cls(source, columns, pl.repeat(False, cells.height, eager=True))

    def without(self, marked: pl.Series) -> "FileTable":
        """The table less some of its rows."""
        if not marked.any():
            return self
        kept = ~marked
        rows = self.columns[0].rows.filter(kept)
        columns = tuple(column.only(kept, rows) for column in self.columns)
        return FileTable(self.source, columns, self.bare.filter(kept))

    def with_constants(self, constants: Mapping[str, str | None]) -> "FileTable":
        """The table with a column of text for each of these that it lacks."""
        rows, style = self.columns[0].rows, self.columns[0].style
        added = tuple(
            FileColumn(self.source, name, _repeated(value, len(rows)), rows, style)
            for name, value in constants.items()
            if not self.matches(name)
        )
        return replace(self, columns=self.columns + added) if added else self

    def matches(self, name: str) -> list[FileColumn]:
        """The columns with exactly this name or, failing that, with another spelling of it."""
        alike = self._by_key.get(key(name), [])
        return [column for column in alike if column.name == name] or alike

    @cached_property
    def _by_key(self) -> dict[str, list[FileColumn]]:
        found: dict[str, list[FileColumn]] = {}
        for column in self.columns:
            found.setdefault(key(column.name), []).append(column)
        return found

    def find(self, name: str, role: str) -> FileColumn:
        """The one column of this name; `role` tells the user what wanted it."""
        found = self.matches(name)
        if len(found) > 1:
            raise ValueError(f"{self.source} has {len(found)} columns named {name!r}: rename one")
        if not found:
            raise self.lacks([name], role)
        return found[0]

    def find_all(self, lists: Iterable[str], role: str) -> list[FileColumn]:
        """The columns in some lists such as `a,b`. A name may itself hold a comma."""
        names = [n for item in lists for n in ([item] if self.matches(item) else item.split(","))]
        return [self.find(name, role) for name in names]

    def lacks(self, absent: Sequence[str], role: str) -> ValueError:
        names = [column.name for column in self.columns]
        close = difflib.get_close_matches(absent[0], names, n=1, cutoff=0.8)
        hint = f"its columns are {listed(names)}"
        if len(names) == 1:
            hint = f"it has one column, {names[0][:60]!r}: pass --separator if it has more"
        elif close and len(absent) == 1:
            hint = f"the nearest is {close[0]!r}"
        return ValueError(f"{self.source} has no column {listed(absent)} for {role}; {hint}")


def _repeated(text: str | None, rows: int) -> pl.Series:
    return pl.repeat(text, rows, dtype=pl.String, eager=True).alias("")


def listed(names: Sequence[str], most: int = 8) -> str:
    """Some quoted names, kept short."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + rest


def anonymous_columns(cells: pl.DataFrame) -> list[pl.Series]:
    """The columns without their names, since Polars takes a name like `^a$` for a pattern."""
    return [column.alias("") for column in cells.iter_columns()]


def has_text(cells: pl.Series) -> bool:
    """Whether cells of this type can be written as text."""
    kinds = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null, pl.Date, pl.Datetime, pl.Time)
    return cells.dtype.is_numeric() or cells.dtype in kinds


def blank(cells: pl.Series) -> pl.Series:
    """Which cells hold nothing but spaces."""
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars() == "").fill_null(True)


def empty_rows(cells: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, cells.height, eager=True)
    for column in cells.iter_columns():
        empty &= blank(column)
        if not empty.any():
            break
    return empty


def respelled(text: pl.Series, values: Mapping[str, Value | None]) -> pl.Series:
    """The column with each of its distinct cells replaced by a value of any type."""
    types = {type(value) for value in values.values() if value is not None}
    if types <= {str}:
        changed = {cell: value for cell, value in values.items() if cell != value}
        return text.replace(changed) if changed else text
    distinct = pl.Series([*values.values(), None], dtype=pl.Object if len(types) > 1 else None)
    positions = pl.int_range(len(values), eager=True)
    return distinct.gather(text.replace_strict(list(values), positions, default=len(values)))


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames one after another. Numbers and text in one column stay what they are."""

    def column(parts: list[pl.Series]) -> pl.Series:
        kinds = {part.dtype for part in parts if part.count()} or {parts[0].dtype}
        if len(kinds) == 1 or all(kind.is_numeric() for kind in kinds):
            kind = kinds.pop() if len(kinds) == 1 else pl.Float64()
            return pl.concat([part.cast(kind) for part in parts])
        return pl.Series([cell for part in parts for cell in part], dtype=pl.Object)

    columns = enumerate(frames[0].columns)
    return pl.DataFrame({n: column([f.to_series(j).alias("") for f in frames]) for j, n in columns})
