"""Training rows that stay in their files, and are read again for each pass of a fit."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, NamedTuple, TypeVar

import polars as pl

from fewbits.files import inference, source
from fewbits.files.numbers import read_numbers, read_truths
from fewbits.files.pieces import pieces_of, preview
from fewbits.files.scoring import matched
from fewbits.files.settings import Reading, Roles
from fewbits.files.source import Piece
from fewbits.files.table import Column, Table
from fewbits.files.training import training_data
from fewbits.files.weights import read_some_weights
from fewbits.model import Value
from fewbits.tasks import Add, Runner, ThisMachine, in_tree

Summary = TypeVar("Summary")

_BLOCKS_A_PIECE = 2**20  # only to give every block a number of its own


class _Kind(NamedTuple):
    """What the preview showed a column to be. Every piece is then read so, whatever it holds."""

    known: tuple[Value, ...] | None  # its categories; None for numbers
    as_written: bool

    @classmethod
    def of(cls, values: pl.Series, *, as_written: bool, is_target: bool = False) -> "_Kind":
        is_numeric = values.dtype != pl.String and not as_written and not is_target
        known = None if is_numeric else tuple(values.drop_nulls().unique().sort())
        return cls(known, as_written)

    def read(self, column: Column) -> pl.Series:
        if self.known is None:
            found = read_numbers(column)
            truths = read_truths(column, found)
            return inference.numbers(column, found) if truths is None else truths
        if self.known and not isinstance(self.known[0], str):
            found = read_numbers(column)
            if (codes := inference.as_codes(column, found)) is not None:
                return codes
            if not self.as_written:
                inference.numbers(column, found)  # which refuses a word
        elif self.as_written:
            return inference.text_as_written(column)
        return matched(column, self.known, admit=True)[0]


@dataclass(frozen=True)
class _Schema:
    features: Mapping[str, _Kind]
    target: str
    labels: _Kind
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

    def _typed(self, table: Table, columns: Collection[str]) -> tuple[Any, ...]:
        target = table.find(self.target, "--target")
        weight = None if self.weight is None else table.find(self.weight, "--weight")
        return (
            pl.DataFrame({c: self.features[c].read(table.find(c, "the fit")) for c in columns}),
            inference.require_labels(target, self.labels.read(target)),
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
    features = {v.name: _Kind.of(v, as_written=v.name in as_written) for v in seen.features}
    target = seen.target.name
    labels = _Kind.of(seen.target, as_written=target in as_written, is_target=True)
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
