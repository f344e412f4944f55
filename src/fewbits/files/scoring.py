"""Read a file for a fitted model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fewbits.arrays import Floats
from fewbits.files.settings import Reading
from fewbits.files.source import read_table
from fewbits.model import Model


@dataclass(frozen=True)
class ModelData:
    """`features` has the model's columns, and `target` its classes; `kept` is as in the file."""

    features: pl.DataFrame
    target: pl.Series | None
    weights: Floats | None
    kept: pl.DataFrame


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
    table = read_table(path, reading or Reading())
    model.frame(table)
    name = model.target if target is True else target
    weights = table[weight].to_numpy() if weight else None
    labels = table[name] if name else None
    return ModelData(table.select(model.columns), labels, weights, table.select(keep))
