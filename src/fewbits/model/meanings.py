"""What the cells of a model's columns mean.

Python, Dask, the reader of files, C and SQL all take their rules from here, so that one cell gets
one code everywhere. A cell that a rule cannot read is an error that names its column.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fewbits.arrays import Array, Flags, Floats
from fewbits.model.conventions import Conventions, Notation
from fewbits.model.frames import Categories, Column, Value, as_categories
from fewbits.model.quantizers import CategoricalQuantizer, ColumnQuantizer, NumericQuantizer
from fewbits.model.spelling import (
    MISSING,
    MISSING_NUMBER,
    TRUTHS,
    folded,
    forms,
    text_of,
    twins,
    typed_forms,
    unblanked,
)

if TYPE_CHECKING:
    import polars as pl

Spellings: TypeAlias = dict[str, Value | None]  # the category of each; None is missing

STEPS: tuple[Callable[[str], str], ...] = (str, unblanked, folded)

_CHANCE = 1e-3  # that so many unlisted values are bad luck, which takes ten of them at the least


class UnseenWarning(UserWarning):
    """Most of a column's values are new to the model."""


class BadCell(ValueError):
    """A cell that cannot be read, at a `row` of what was given."""

    def __init__(self, column: str, problem: str, row: int) -> None:
        super().__init__(column, problem, row)
        self.column, self.problem, self.row = column, problem, row

    def __str__(self) -> str:
        return f"column {self.column!r} {self.problem}"


@dataclass(frozen=True)
class TextMeaning:
    """A column whose categories are text. A typed cell is read as the text that it prints as."""

    quantizer: CategoricalQuantizer
    notation: Notation
    conventions: Conventions

    @cached_property
    def tables(self) -> tuple[Spellings, ...]:
        """One for each of `STEPS`. The first that holds the cell, after its step, decides."""
        own: Spellings = {c: c for c in self.quantizer.categories if isinstance(c, str)}
        if self.conventions.exact:
            return own, {}, {}
        own = dict(self.notation.spellings) | own
        stated = self.conventions.missing
        missing = {*MISSING, "-", *(f for text in stated for f in forms(text) | typed_forms(text))}
        typed = {f: values[0] for f, values in self._typed.items() if len(values) == 1}
        return (
            {"None": None} | own,
            _agreed((unblanked(cell), value) for cell, value in own.items()),
            typed
            | dict.fromkeys(missing)
            | _agreed((f, value) for cell, value in own.items() for f in forms(cell)),
        )

    @cached_property
    def level_tables(self) -> tuple[dict[str, int], ...]:
        """As `tables`, with levels, and without what a later step or `unseen` would give anyway."""
        quantizer, level_of = self.quantizer, self.quantizer.level_of
        kept: list[dict[str, int]] = []
        for table in reversed(self.tables):
            later = [*zip(STEPS[len(STEPS) - len(kept) :], kept, strict=True)]
            levels = (
                (c, quantizer.missing if v is None else level_of[v]) for c, v in table.items()
            )
            kept.insert(0, {c: k for c, k in levels if k != _first(c, later, quantizer.unseen)})
        return tuple(kept)

    @cached_property
    def clashes(self) -> dict[str, list[Value]]:
        """The typed cells that could stand for categories of different levels, as 1.1 and 1.10."""
        level_of = self.quantizer.level_of
        return {
            form: values
            for form, values in self._typed.items()
            if len({level_of[value] for value in values}) > 1 and not self.conventions.exact
        }

    @cached_property
    def _typed(self) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = defaultdict(list)
        for category in self.quantizer.categories:
            for form in typed_forms(category):
                found[form].append(category)
        level_of = self.quantizer.level_of
        # Categories of one level decide alike, so any of them may stand for all.
        return {f: [*{level_of[v]: v for v in own[::-1]}.values()] for f, own in found.items()}

    def read(self, column: Column) -> Categories:
        """Each cell as the category that it spells. One that spells none stays as it is."""
        found = as_categories(self.quantizer.column, column)
        known = self.quantizer.level_of
        if all(value in known for value in found.values):
            return found
        steps = [*zip(STEPS, self.tables, strict=True)]

        def meant(place: int, value: Value) -> Value | None:
            if value in known or self.conventions.exact:
                return value
            if not isinstance(value, str) and (both := self.clashes.get(text_of(value))):
                problem = (
                    f"holds {value}, which could be {both[0]!r} or {both[1]!r}: read it as text"
                )
                raise BadCell(self.quantizer.column, problem, _row_of(found, place))
            category: Value | None = _first(text_of(value), steps, value)
            return category

        return found.renamed([meant(place, value) for place, value in enumerate(found.values)])


@dataclass(frozen=True)
class NumberMeaning:
    """A column of numbers, or of categories that are numbers. A typed cell is never parsed."""

    quantizer: ColumnQuantizer
    notation: Notation
    conventions: Conventions

    @cached_property
    def takes_fractions(self) -> bool:
        """Whether 85% and true can only mean 0.85 and 1, as no cut lies beyond one."""
        quantizer = self.quantizer
        if self.conventions.exact or self.notation.percent:
            return True
        known = quantizer.cuts if isinstance(quantizer, NumericQuantizer) else quantizer.categories
        return all(abs(float(number)) <= 1 for number in known)

    @cached_property
    def words(self) -> dict[str, float | None]:
        """The folded text that means a number, or missing."""
        truths = {word: float(truth) for word, truth in TRUTHS.items() if self.takes_fractions}
        return truths | missing_words(self.conventions.missing)

    @cached_property
    def aliases(self) -> dict[float, Value | None]:
        """Further numbers that stand for a category, or for missing. Cuts have `special` ones."""
        if isinstance(self.quantizer, NumericQuantizer) or self.conventions.exact:
            return {}
        known = self.quantizer.level_of
        pairs = [(twin, c) for c in known if isinstance(c, float) for twin in twins([c])]
        found = dict.fromkeys(missing_codes(self.conventions)) | _agreed(pairs)
        return {number: value for number, value in found.items() if number not in known}

    def read(self, column: Column) -> Column:
        """Numbers; or categories, among which a word is an unseen one and no error."""
        name, is_numeric = self.quantizer.column, isinstance(self.quantizer, NumericQuantizer)
        if is_numeric and not isinstance(column, Categories) and column.dtype.kind not in "OUS":
            self.check_typed(column)
            return column
        found = as_categories(name, column)
        try:
            values = self._values(found.values)
        except BadCell as bad:
            raise BadCell(name, bad.problem, _row_of(found, bad.row)) from None
        if is_numeric:
            return np.array([*values, None], dtype=np.float64)[found.indices]
        return found.renamed([self.aliases.get(value, value) for value in values])

    def check_typed(self, numbers: Array) -> None:
        """Refuse what another reader made of this column's cells, where it is seen to be wrong."""
        self.check_bare(numbers)
        if self.notation.whole:
            odd = np.isfinite(numbers) & (numbers != np.floor(numbers))
            why = "was fitted on whole numbers with points between the thousands, such as 1.234"
            self._refuse(odd, numbers, f"{why}: read it as text")

    def check_bare(self, numbers: Array) -> None:
        """Refuse numbers with no percent sign that are too large to be fractions."""
        if self.notation.percent:
            odd = np.abs(numbers) > self.notation.percent
            if odd.any():
                odd &= ~np.isin(numbers, missing_codes(self.conventions))
            self._refuse(odd, numbers, "was fitted on percentages: write 85% or 0.85, not 85")

    def check_text(self, text: "pl.Series", numbers: Floats) -> None:
        """Refuse cells whose percent sign, or lack of one, is at odds with the training file."""
        if self.notation.percent or not self.takes_fractions:
            signed = text.str.contains("[%％]").fill_null(False).to_numpy() & ~np.isnan(numbers)
            self.check_bare(np.where(signed, 0.0, numbers))
            if not self.takes_fractions:
                self._refuse(signed, text, "was fitted on plain numbers: write it as those were")

    def _refuse(self, odd: Flags, cells: Any, why: str) -> None:
        if odd.any():
            row = int(odd.argmax())
            cell = repr(cells[row]) if isinstance(cells[row], str) else f"{cells[row]:g}"
            raise BadCell(self.quantizer.column, f"holds {cell}, but {why}", row)

    def _values(self, cells: Sequence[Value]) -> list[Any]:
        self.check_typed(np.array([math.nan if isinstance(c, str) else c for c in cells], float))
        if not any(isinstance(cell, str) for cell in cells):
            return list(cells)
        import polars as pl

        from fewbits.model.numerals import numbers_in, reads_two_ways

        text = pl.Series([c if isinstance(c, str) else None for c in cells], dtype=pl.String)
        numbers, words = numbers_in(text, self.notation.decimal or ".", self.words)
        if self.notation.decimal is None:
            words |= reads_two_ways(text) & text.str.contains(",").fill_null(False)
        if isinstance(self.quantizer, NumericQuantizer):
            if words.any():
                row = int(words.arg_max() or 0)
                problem = f"should hold numbers, but holds the text {cells[row]!r}"
                raise BadCell(self.quantizer.column, problem, row)
            self.check_text(text, numbers.to_numpy())
        exact = text.str.strip_chars().cast(pl.Int64, strict=False)
        return [
            cell if is_word or not isinstance(cell, str) else number if whole is None else whole
            for cell, is_word, number, whole in zip(cells, words, numbers, exact, strict=True)
        ]


Meaning: TypeAlias = TextMeaning | NumberMeaning


def meaning_of(quantizer: ColumnQuantizer, notation: Notation, conventions: Conventions) -> Meaning:
    if isinstance(quantizer, CategoricalQuantizer) and quantizer.holds_text:
        return TextMeaning(quantizer, notation, conventions)
    return NumberMeaning(quantizer, notation, conventions)


def read_aloud(meaning: Meaning, column: Column) -> Column:
    """`meaning.read`, with a warning if most of the values are new."""
    found = meaning.read(column)
    if isinstance(found, Categories) and isinstance(meaning.quantizer, CategoricalQuantizer):
        values, is_mostly = unseen(meaning.quantizer, found)
        if is_mostly:
            message = f"column {meaning.quantizer.column!r} has mostly values new to the model"
            warnings.warn(f"{message}, such as {values[0]!r}", UnseenWarning, stacklevel=2)
    return found


def unseen(quantizer: CategoricalQuantizer, column: Categories) -> tuple[list[Value], bool]:
    """The values that are not listed, and whether rare categories cannot explain so many."""
    is_new = np.array([value not in quantizer.level_of for value in column.values], dtype=bool)
    if not is_new.any():
        return [], False
    counts = np.bincount(column.indices + 1, minlength=len(is_new) + 1)[1:]
    values = [column.values[i] for i in np.flatnonzero(is_new & (counts > 0))]
    new, pooled = int(counts[is_new].sum()), quantizer.pooled
    return values, 2 * new > (1 + pooled) * counts.sum() and max(pooled, 0.5) ** new < _CHANCE


def missing_words(stated: Iterable[str]) -> dict[str, float | None]:
    """The folded text that means missing among numbers."""
    return dict.fromkeys([*sorted(MISSING_NUMBER), *(f for s in stated for f in sorted(forms(s)))])


@lru_cache(maxsize=16)
def missing_codes(conventions: Conventions) -> Sequence[float]:
    """The numbers that were said to mean missing, and their 32-bit twins."""
    if not conventions.missing:
        return []
    import polars as pl

    from fewbits.model.numerals import OTHER_MARK, numbers_in

    text, mark = pl.Series(conventions.missing), conventions.decimal or "."
    usual, other = (numbers_in(text, own, {}).values for own in (mark, OTHER_MARK[mark]))
    numbers = [number + 0.0 for number in usual.fill_null(other).drop_nulls().drop_nans()]
    return [*numbers, *twins(numbers)]


def _agreed(pairs: Iterable[tuple[Any, Value | None]]) -> dict[Any, Value | None]:
    """Each key with its value, leaving out any key that two values share."""
    found: dict[Any, Value | None] = {}
    shared = {key for key, value in pairs if found.setdefault(key, value) != value}
    return {key: value for key, value in found.items() if key not in shared}


def _first(
    cell: str, steps: Iterable[tuple[Callable[[str], str], dict[str, Any]]], otherwise: Any
) -> Any:
    for step, table in steps:
        if (key := step(cell)) in table:
            return table[key]
    return otherwise


def _row_of(column: Categories, place: int) -> int:
    return int((column.indices == place).argmax())
