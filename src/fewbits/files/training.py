"""Read a file to fit on."""

import os
from dataclasses import dataclass

import polars as pl

from fewbits.arrays import Floats
from fewbits.files.settings import Reading, Roles
from fewbits.files.source import read_table


@dataclass(frozen=True)
class TrainingData:
    """Pass `categorical` to the estimator, and the rest to its `fit`."""

    features: pl.DataFrame
    target: pl.Series
    weights: Floats | None
    categorical: list[str]


def read_training(
    path: str | os.PathLike[str], roles: Roles, reading: Reading | None = None
) -> TrainingData:
    """The features, the target and the weights in a file."""
    table = read_table(path, reading or Reading())
    others = [roles.target, *roles.drop, *filter(None, [roles.weight])]
    for name in others:
        if name not in table.columns:
            raise ValueError(f"{path} has no column {name!r}")
    weights = table[roles.weight].to_numpy() if roles.weight else None
    return TrainingData(table.drop(others), table[roles.target], weights, [*roles.categorical])
