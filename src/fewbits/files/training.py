"""Read a file to fit on."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from fewbits.arrays import Floats
from fewbits.files import inference
from fewbits.files.pieces import open_table
from fewbits.files.settings import Reading, Roles
from fewbits.files.table import FileColumn, FileTable
from fewbits.files.weights import read_weights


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
    """The features, the target and the weights, all in memory. `-` is standard input."""
    table = open_table(path, reading or Reading(), roles.expected, roles.as_text)
    return training_data(table, roles)


def training_data(
    table: FileTable, roles: Roles, weights: Callable[[FileColumn], Floats] = read_weights
) -> TrainingData:
    """Give each column of an open table its role and its type."""
    table = table.without(table.bare).require_rows()
    target = table.find(roles.target, "--target")
    weight = None if roles.weight is None else table.find(roles.weight, "--weight")
    role_of = _roles_by_name(table, roles, target, weight)
    labels = inference.labels(target, as_written=role_of[target.name] == "--categorical")
    features = {}
    for column in table.columns:
        role = role_of.get(column.name)
        if column is target or role in ("--weight", "--drop"):
            continue
        if column.name in features:
            raise column.refusal("appears twice: rename one")
        if (values := inference.feature(column, role)) is not None:
            features[column.name] = values
    if not features:
        raise ValueError(f"{table.source} has no column to learn from, besides {target.name!r}")
    return TrainingData(
        pl.DataFrame(features),
        labels.alias(target.name),
        None if weight is None else weights(weight),
        [name for name in features if role_of.get(name) == "--categorical"],
    )


def _roles_by_name(
    table: FileTable, roles: Roles, target: FileColumn, weight: FileColumn | None
) -> dict[str, str]:
    role_of = {target.name: "--target"}
    listed = {"--drop": roles.drop, "--categorical": roles.categorical, "--numeric": roles.numeric}
    claims = [(c, role) for role, names in listed.items() for c in table.find_all(names, role)]
    for column, role in claims if weight is None else [(weight, "--weight"), *claims]:
        earlier = role_of.get(column.name, role)
        if earlier != role and (earlier, role) != ("--target", "--categorical"):
            raise column.refusal(f"is given to both {earlier} and {role}")
        role_of[column.name] = role
    return role_of
