"""A file's column as a fitted model means it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fewbits.files.numbers import numbers_by_cell, read_numbers, require_numbers
from fewbits.files.table import FileColumn, respelled
from fewbits.model import CategoricalQuantizer, Categories, Frame, NumericQuantizer, Value
from fewbits.model.likeness import key, loosely
from fewbits.model.meanings import BadCell, Meaning, NumberMeaning, unseen
from fewbits.model.spelling import folded


def read_meant(column: FileColumn, meaning: Meaning) -> tuple[pl.Series, list[str]]:
    """The values, and those that are new to the model, unless rare categories explain them."""
    quantizer = meaning.quantizer
    if isinstance(quantizer, NumericQuantizer):
        assert isinstance(meaning, NumberMeaning)
        return _numbers(column, meaning), []
    values = _categories(column, meaning, quantizer)
    found = respelled(column.text(), values)
    new = sorted(c for c, v in values.items() if v is not None and v not in quantizer.level_of)
    if new and quantizer.pooled:
        _, is_mostly = unseen(quantizer, Frame(found.alias("x")).categories("x"))
        return found, new if is_mostly else []
    return found, new


def read_labels(column: FileColumn, classes: Sequence[Value]) -> pl.Series:
    values = _loosely(column, classes)
    for cell in (cell for cell, label in values.items() if label not in (None, *classes)):
        problem = f"holds the label {cell!r}, but the model's classes are {list(classes)}"
        raise column.refusal(problem, column.text() == cell)
    return column.require_labels(respelled(column.text(), values)).alias(column.name)


def _numbers(column: FileColumn, meaning: NumberMeaning) -> pl.Series:
    mark = meaning.notation.decimal or meaning.conventions.decimal
    values = require_numbers(column, read_numbers(column, mark, meaning.words))
    try:
        if not column.is_typed:
            meaning.check_text(column.text(), values.to_numpy())
        elif meaning.notation.percent or meaning.notation.whole:
            meaning.check_typed(values.to_numpy())
    except BadCell as bad:
        raise column.refusal(bad.problem, column.rows == column.rows[bad.row]) from None
    return values


def _categories(
    column: FileColumn, meaning: Meaning, quantizer: CategoricalQuantizer
) -> dict[str, Value | None]:
    """The category of each distinct cell."""
    if meaning.conventions.exact:  # to a version 1 model, tidying is the reader's business
        return _loosely(column, quantizer.categories)
    if isinstance(meaning, NumberMeaning):
        numbers = numbers_by_cell(column, meaning.notation.decimal or meaning.conventions.decimal)
        known: dict[Any, Value | None] = {c: c for c in quantizer.categories} | meaning.aliases
        meant = ((cell, meaning.words.get(folded(cell), value)) for cell, value in numbers.items())
        return {cell: known.get(value, value) for cell, value in meant}
    text = column.text()
    given = numbers_by_cell(column) if column.is_typed else _themselves(text)
    stated = {key(text) for text in column.style.missing if text not in meaning.conventions.missing}
    cells = [None if stated and key(cell) in stated else value for cell, value in given.items()]
    try:
        found = meaning.read(Categories([], np.arange(len(cells))).renamed(cells))
    except BadCell as bad:
        raise column.refusal(bad.problem, text == list(given)[bad.row]) from None
    return dict(zip(given, map([*found.values, None].__getitem__, found.indices), strict=True))


def _loosely(column: FileColumn, known: Sequence[Value]) -> dict[str, Value | None]:
    is_text = all(isinstance(value, str) for value in known)
    values = loosely(_themselves(column.text()) if is_text else numbers_by_cell(column), known)
    stated = set(map(key, column.style.missing))
    return {cell: None if key(cell) in stated else value for cell, value in values.items()}


def _themselves(text: pl.Series) -> dict[str, Value | None]:
    return {cell: cell for cell in text.drop_nulls().unique()}
