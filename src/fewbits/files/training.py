"""Rows to fit on: in memory, or left in their files and read again for each pass."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import ClassVar, TypeVar

import numpy as np
import polars as pl

from fewbits.arrays import Floats
from fewbits.files import source
from fewbits.files.pieces import head, pieces_of
from fewbits.files.schema import Cast, Schema, added
from fewbits.files.settings import Reading, Roles
from fewbits.files.source import Piece
from fewbits.files.table import FileTable, stacked
from fewbits.model import Conventions
from fewbits.tasks import Add, OfPart, Runner, ThisMachine, in_tree

Summary = TypeVar("Summary")

_BLOCKS_A_PIECE = 2**20  # only to give every block a number of its own


@dataclass(frozen=True)
class _Passes:
    pieces: Sequence[Piece]
    runner: Runner
    progress: Callable[[str, float], None]
    numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def total(
        self, summary: Callable[[FileTable, int], Summary], add: Add[Summary], read: Sequence[str]
    ) -> Summary:
        """One pass over the files, with a task for each piece. `summary` takes a block."""
        report = partial(self.progress, f"pass {next(self.numbers)} over the rows")
        tables = partial(Piece.tables, block_bytes=source.BLOCK_BYTES, columns=read)
        if len(self.pieces) == 1 and isinstance(self.runner, ThisMachine):
            tables = partial(tables, report=report)  # or one long file would show no progress
        tasks = [partial(_of_piece, tables, summary, add, p, i) for i, p in enumerate(self.pieces)]
        report(0.0)
        return self.runner.total(tasks, add, report)


@dataclass(frozen=True)
class Dataset:
    """Pass `categorical` and `numeric` to an estimator, and this to its `fit`, with None as `y`."""

    library: ClassVar[str] = "polars"  # of the tables that an estimator then gives

    passes: _Passes
    schema: Schema
    names: tuple[str, ...]
    target: str
    grouping: str | None
    categorical: list[str]
    numeric: list[str]
    conventions: Conventions | None = None

    def over_parts(
        self, summary: OfPart[Summary], add: Add[Summary], columns: Collection[str]
    ) -> Summary:
        typed = partial(self.schema.read, columns=columns)
        read = [*columns, self.target, *filter(None, [self.schema.cast.weight, self.grouping])]
        return self.passes.total(lambda table, i: summary(*typed(table), i), add, read)


def open_dataset(
    path: str | os.PathLike[str],
    roles: Roles,
    reading: Reading | None = None,
    *,
    runner: Runner | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Dataset:
    """A folder, a glob or one file. One pass over it sets each column's type."""
    pieces = _pieces(path, roles, reading)
    cast = Cast.of(head(pieces[0]), roles)
    passes = _Passes(pieces, runner or ThisMachine(), progress)
    survey = passes.total(lambda table, _: cast.survey(table), added, list(cast.role_of))
    schema = Schema.of(os.fspath(path), cast, survey, pieces[0].reading)
    passes = replace(passes, pieces=[replace(piece, text=schema.as_text) for piece in pieces])
    named = cast.target, cast.groups, cast.having("--categorical"), cast.having("--numeric")
    return Dataset(passes, schema, tuple(schema.features), *named, schema.conventions)


class Features(pl.DataFrame):
    """A data frame that tells an estimator how its file was written, for the model to keep."""

    library = "polars"
    conventions: Conventions | None = None


@dataclass(frozen=True)
class TrainingData:
    """Pass `categorical` and `numeric` to the estimator, and the rest to its `fit`."""

    features: pl.DataFrame
    target: pl.Series
    weights: Floats | None
    groups: pl.Series | None
    categorical: list[str]
    numeric: list[str]
    schema: Schema


def read_training(
    path: str | os.PathLike[str], roles: Roles, reading: Reading | None = None
) -> TrainingData:
    """The features, target, weights and groups, all in memory. `-` is standard input."""
    pieces = _pieces(path, roles, reading)
    tables = [piece.whole() for piece in pieces]
    cast = Cast.of(tables[0], roles)
    schema = Schema.of(os.fspath(path), cast, added(map(cast.survey, tables)), pieces[0].reading)
    if len({piece.path for piece in pieces}) > 1:  # one file can show another's numbers to be text
        tables = [replace(piece, text=schema.as_text).whole() for piece in pieces]
    parts = (schema.read(table, schema.features) for table in tables)
    frames, labels, each, groups = zip(*parts, strict=True)
    features = Features(stacked(frames))
    features.conventions = schema.conventions
    weights = np.concatenate(each) if roles.weight else None
    if weights is not None and not weights.any():
        raise ValueError(f"{path}: column {roles.weight!r} holds weights, and all of them are zero")
    target = pl.concat([own for own in labels if len(own)])
    named = cast.having("--categorical"), cast.having("--numeric")
    grouped = pl.concat(groups) if roles.groups else None
    return TrainingData(features, target, weights, grouped, *named, schema)


def _pieces(path: str | os.PathLike[str], roles: Roles, reading: Reading | None) -> list[Piece]:
    """Columns with a role show which row is the header, and most must be seen as written."""
    written = [roles.target, *filter(None, [roles.groups])]
    expected = [*written, *filter(None, [roles.weight])]
    return pieces_of(path, reading or Reading(), expected, [*written, *roles.categorical])


def _of_piece(
    tables: Callable[[Piece], Iterator[FileTable]],
    summary: Callable[[FileTable, int], Summary],
    add: Add[Summary],
    piece: Piece,
    number: int,
) -> Summary:
    numbered = enumerate(tables(piece), number * _BLOCKS_A_PIECE)
    try:
        return in_tree((summary(table, i) for i, table in numbered), add)
    except ValueError as error:
        if piece.source in str(error):
            raise
        raise ValueError(f"{piece.source}: {error}") from None
