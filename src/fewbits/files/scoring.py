"""Read a file for a fitted model, which says what each column holds: nothing is guessed again."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from fewbits.arrays import Floats
from fewbits.files.conventions import recalled
from fewbits.files.inference import require_labels
from fewbits.files.kinds import Kind
from fewbits.files.numbers import read_numbers
from fewbits.files.pieces import open_table
from fewbits.files.settings import Reading
from fewbits.files.spelling import by_key
from fewbits.files.table import FileColumn, FileTable, blank, listed, warn
from fewbits.files.weights import read_weights
from fewbits.model import CategoricalQuantizer, ColumnQuantizer, GroupQuantizer, Model, Value


@dataclass(frozen=True)
class ModelData:
    """`features` has the model's columns, and `target` its classes; `kept` is as in the file."""

    features: pl.DataFrame
    target: pl.Series | None
    weights: Floats | None
    kept: pl.DataFrame
    unseen: dict[str, list[str]]  # by column, the values that are new to the model


def read_for_model(
    path: str | os.PathLike[str],
    model: Model,
    reading: Reading | None = None,
    *,
    target: str | bool = False,
    weight: str | None = None,
    keep: Sequence[str] = (),
) -> ModelData:
    """The model's columns in a file, with the types that the model has for them.

    `target` names the column of labels; `True` means the one that the model was fitted on.
    """
    if target is True and model.target is None:
        raise ValueError("the model does not record the name of its target: pass --target")
    name = (model.target if target is True else target) or None
    labels = [name] if name else []
    reading, text = (
        recalled(model, reading or Reading()),
        [*categorical_columns(model), *labels, *keep],
    )
    table = records(open_table(path, reading, [*model.columns, *labels], text), model)
    data = model_data(table.require_rows(), model, target=name, weight=weight, keep=keep)
    warn_of_unseen(data.unseen)
    return data


def categorical_columns(model: Model) -> list[str]:
    return [c for c, q in _quantizers(model).items() if isinstance(q, CategoricalQuantizer)]


def warn_of_unseen(unseen: dict[str, list[str]]) -> None:
    for name, values in unseen.items():
        warn(f"column {name!r} has values new to the model: {listed(values, 3)}")


def model_data(
    table: FileTable,
    model: Model,
    *,
    target: str | None = None,
    weight: str | None = None,
    keep: Sequence[str] = (),
) -> ModelData:
    """Convert the `records` of an open table for a model."""
    labels = None if target is None else table.find(target, "the target")
    weights = None if weight is None else table.find(weight, "--weight")
    kept = table.find_all(keep, "--keep")
    others = [column.name for column in (labels, weights, *kept) if column is not None]
    columns, quantizers = _model_columns(table, model, others), _quantizers(model)
    used = {c for sensor in model.sensors if sensor.levels > 1 for c in sensor.quantizer.columns}
    features, unseen = {}, {}
    for name, column in columns.items():
        quantizer = quantizers.get(name)
        if quantizer is None or name not in used or quantizer.levels == 1:
            features[name] = _unused(column, quantizer)
        else:
            known = quantizer.categories if isinstance(quantizer, CategoricalQuantizer) else None
            features[name], unseen[column.name] = Kind(known, fitted=True).read(column)
    return ModelData(
        pl.DataFrame(features),
        None if labels is None else _labels(labels, model.classes).alias(labels.name),
        None if weights is None else read_weights(weights),
        pl.DataFrame({column.name: column.cells for column in kept}),
        {name: values for name, values in unseen.items() if values},
    )


def records(table: FileTable, model: Model) -> FileTable:
    """In a file of readings alone, bare separators are a row whose readings are all missing."""
    if sum(bool(column.name) for column in table.columns) > len(model.columns):
        return table.without(table.bare)
    final = table.bare.cum_min(reverse=True)
    if final.any():
        warn(f"{table.source}: skipped the empty rows at the end, {final.sum():,} in all")
    return table.without(final)


def _quantizers(model: Model) -> dict[str, ColumnQuantizer]:
    found: dict[str, ColumnQuantizer] = {}
    for sensor in model.sensors:
        quantizer = sensor.quantizer
        parts = quantizer.parts if isinstance(quantizer, GroupQuantizer) else (quantizer,)
        found |= {part.column: part for part in parts}
    return found


def _model_columns(
    table: FileTable, model: Model, others: Collection[str]
) -> dict[str, FileColumn]:
    """By name or, for a model fitted on an array, by position among the columns with no role."""
    # Where the model has both `a` and `A`, one must not stand in for the other.
    distinct = set(by_key(model.columns).values())
    names = {column.name for column in table.columns}
    absent = [
        name
        for name in model.columns
        if name not in names and not (name in distinct and table.matches(name))
    ]
    if not absent:
        return {name: table.find(name, "the model") for name in model.columns}
    if model.named:
        raise table.lacks(absent, "the model")
    spare = [
        column
        for column in table.columns
        if column.name not in (*others, model.target)
        and (column.name or not blank(column.cells).all())
    ]
    if len(spare) != len(model.columns):
        raise ValueError(
            f"the model has no column names and takes {len(model.columns)} columns in order, but "
            f"{table.source} has {len(spare)}: name them {listed(model.columns, 3)}, or pass the "
            "others to --keep"
        )
    return dict(zip(model.columns, spare, strict=True))


def _unused(column: FileColumn, quantizer: ColumnQuantizer | None) -> pl.Series:
    """What cannot be read in a column that decides nothing is missing, not an error."""
    try:
        if isinstance(quantizer, CategoricalQuantizer):
            known = quantizer.categories
            return Kind(known, fitted=True).read(column)[0] if known else column.text()
        return read_numbers(column).values
    except ValueError:
        return pl.repeat(None, len(column.cells), dtype=pl.Float64, eager=True)


def _labels(column: FileColumn, classes: Sequence[Value]) -> pl.Series:
    values, unseen = Kind(classes, fitted=True).read(column)
    if unseen:
        problem = f"holds the label {unseen[0]!r}, but the model's classes are {list(classes)}"
        raise column.refusal(problem, (column.text() == unseen[0]).fill_null(False))
    return require_labels(column, values)
