"""A file's cells under their column names, before any column is given its type."""

import difflib
import shlex
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from fewbits.files.spelling import key


class FileWarning(UserWarning):
    """The reader made a choice that the user should know of."""


def warn(message: str) -> None:
    warnings.warn(message, FileWarning, stacklevel=2)


def flag(name: str, value: str) -> str:
    """A flag as it would be typed."""
    return f"--{name} {shlex.quote(value)}"


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers and its missing values."""

    decimal: str | None = None  # None if the top of the file does not show it
    stated: bool = False  # by the user, so that no column may differ
    point_is_usual: bool = True  # whether 1.234 is a fraction when nothing says otherwise
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileColumn:
    """`cells` are text, or of the type that the file gave them; `rows` numbers them from 1."""

    source: str
    name: str
    cells: pl.Series
    rows: pl.Series
    notation: Notation

    def text(self) -> pl.Series:
        """The cells as text, with whole numbers written without a point."""
        cells = self.cells
        if cells.dtype.is_float():
            return cells.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
            raise self.refusal(f"holds {cells.dtype} values, which are neither numbers nor text")
        return cells.cast(pl.String)

    def first(self, where: pl.Series) -> str:
        """The text of the first cell marked."""
        return replace(self, cells=self.cells.filter(where).head(1)).text()[0] or ""

    def refusal(self, problem: str, where: pl.Series | None = None) -> ValueError:
        """An error about this column, at the first row marked."""
        row = "" if where is None else f", row {self.rows.filter(where)[0]}"
        return ValueError(f"{self.source}{row}: column {self.name!r} {problem}")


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
        notation: Notation,
    ) -> "FileTable":
        rows = pl.int_range(first_row, first_row + cells.height, eager=True)
        pairs = zip(names, anonymous_columns(cells), strict=True)
        columns = tuple(FileColumn(source, *pair, rows, notation) for pair in pairs)
        return cls(source, columns, pl.repeat(False, cells.height, eager=True))

    def without(self, marked: pl.Series) -> "FileTable":
        """The table less some of its rows."""
        if not marked.any():
            return self
        kept = ~marked
        rows = self.columns[0].rows.filter(kept)
        columns = tuple(replace(c, cells=c.cells.filter(kept), rows=rows) for c in self.columns)
        return FileTable(self.source, columns, self.bare.filter(kept))

    def with_constants(self, constants: Mapping[str, str | None]) -> "FileTable":
        """The table with a column of text for each of these that it lacks."""
        added = tuple(
            replace(self.columns[0], name=name, cells=_repeated(value, len(self.bare)))
            for name, value in constants.items()
            if not self.matches(name)
        )
        return replace(self, columns=self.columns + added) if added else self

    def require_rows(self) -> "FileTable":
        if self.bare.is_empty():
            raise ValueError(f"{self.source} has no rows below its header")
        return self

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
