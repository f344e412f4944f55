"""Training rows that stay in their files, and are read again for each pass of a fit."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, TypeVar

import polars as pl

from fewbits.files import source
from fewbits.files.inference import kind_of, require_labels
from fewbits.files.kinds import Kind
from fewbits.files.pieces import pieces_of, preview
from fewbits.files.settings import Reading, Roles
from fewbits.files.source import Piece
from fewbits.files.table import FileTable
from fewbits.files.training import training_data
from fewbits.files.weights import read_some_weights
from fewbits.tasks import Add, Runner, ThisMachine, in_tree

Summary = TypeVar("Summary")

_BLOCKS_A_PIECE = 2**20  # only to give every block a number of its own


@dataclass(frozen=True)
class _Schema:
    features: Mapping[str, Kind]
    target: str
    labels: Kind
    weight: str | None

    def parts(
        self,
        piece: Piece,
        columns: Collection[str],
        size: int,
        report: Callable[[float], None] = lambda done: None,
    ) -> Iterator[tuple[Any, ...]]:
        """Each block's features, labels and weights."""
        needed = [*columns, self.target, *filter(None, [self.weight])]
        for table in piece.tables(size, needed, report):
            yield self._typed(table.without(table.bare), columns)

    def _typed(self, table: FileTable, columns: Collection[str]) -> tuple[Any, ...]:
        target = table.find(self.target, "--target")
        weight = None if self.weight is None else table.find(self.weight, "--weight")
        return (
            pl.DataFrame({c: self.features[c].read(table.find(c, "the fit"))[0] for c in columns}),
            require_labels(target, self.labels.read(target)[0]),
            None if weight is None else read_some_weights(weight),
        )


@dataclass(frozen=True)
class Dataset:
    """Pass `categorical` to an estimator, and this as `X` to its `fit`, with None as `y`."""

    library: ClassVar[str] = "polars"  # of the tables that an estimator then gives

    pieces: Sequence[Piece]
    schema: _Schema
    runner: Runner
    progress: Callable[[str, float], None]
    _passes: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.schema.features)

    @property
    def target(self) -> str:
        return self.schema.target

    @property
    def categorical(self) -> list[str]:
        return [name for name, kind in self.schema.features.items() if kind.as_written]

    def over_parts(
        self,
        summary: Callable[[Any, Any, Any, int], Summary],
        add: Add[Summary],
        columns: Collection[str],
    ) -> Summary:
        """One pass over the files, with a task for each piece."""
        report = partial(self.progress, f"pass {next(self._passes)} over the rows")
        parts = partial(self.schema.parts, columns=columns, size=source.BLOCK_BYTES)
        if len(self.pieces) == 1 and isinstance(self.runner, ThisMachine):
            parts = partial(parts, report=report)  # or one long file would show no progress
        tasks = [
            partial(_of_piece, parts, summary, add, piece, i) for i, piece in enumerate(self.pieces)
        ]
        report(0.0)
        return self.runner.total(tasks, add, report)


def open_dataset(
    path: str | os.PathLike[str],
    roles: Roles,
    reading: Reading | None = None,
    *,
    runner: Runner | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Dataset:
    """A folder, a glob or one file. The first rows of a few pieces set each column's type."""
    pieces = pieces_of(path, reading or Reading(), roles.expected, roles.as_text)
    table = preview(path, pieces)
    weight = None if roles.weight is None else table.find(roles.weight, "--weight").name
    seen = training_data(table, roles, read_some_weights)
    as_written = {column.name for column in table.find_all(roles.categorical, "--categorical")}
    features = {v.name: kind_of(v, as_written=v.name in as_written) for v in seen.features}
    target = seen.target.name
    labels = kind_of(seen.target, as_written=target in as_written, is_target=True)
    # Text that happens to start with numbers in one file must not be parsed as floats there.
    text = [*roles.as_text, *(name for name, kind in features.items() if kind.known is not None)]
    pieces = [replace(piece, text=text) for piece in pieces]
    schema = _Schema(features, target, labels, weight)
    return Dataset(pieces, schema, runner or ThisMachine(), progress)


def _of_piece(
    parts: Callable[[Piece], Iterator[tuple[Any, ...]]],
    summary: Callable[..., Summary],
    add: Add[Summary],
    piece: Piece,
    number: int,
) -> Summary:
    numbered = enumerate(parts(piece), number * _BLOCKS_A_PIECE)
    try:
        return in_tree((summary(*part, i) for i, part in numbered), add)
    except ValueError as error:
        if piece.source in str(error):
            raise
        raise ValueError(f"{piece.source}: {error}") from None
