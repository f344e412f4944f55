"""Decide the rows of any number of files, a block at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from fewbits.files import source
from fewbits.files.conventions import recalled
from fewbits.files.pieces import pieces_of
from fewbits.files.results import predictions
from fewbits.files.scoring import categorical_columns, model_data, records, warn_of_unseen
from fewbits.files.settings import Reading
from fewbits.files.source import Piece
from fewbits.files.table import FileTable
from fewbits.model import Model
from fewbits.tasks import Runner, ThisMachine

_STAGE = "predicting"


class _Decided(NamedTuple):
    table: pl.DataFrame
    unseen: dict[str, list[str]]


def stream_predictions(
    path: str | os.PathLike[str],
    model: Model,
    reading: Reading | None = None,
    *,
    keep: Sequence[str] = (),
    runner: Runner | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
    **columns: Any,
) -> Iterator[pl.DataFrame]:
    """`predictions` for each block in order, which `columns` are passed to.

    With a `runner`, the files are read where its tasks run.
    """
    reading = recalled(model, reading or Reading())
    pieces = pieces_of(path, reading, model.columns, [*categorical_columns(model), *keep])
    decide = partial(_decided, model, keep, columns)
    if runner is None:  # the next block is read while the last ones are decided
        tasks = (partial(decide, [table]) for table in _tables(pieces, progress))
        results = ThisMachine().results(tasks)
    else:
        results = runner.results(partial(_of_piece, decide, piece) for piece in pieces)
    warned: set[str] = set()
    rows = 0
    for done, blocks in enumerate(results, 1):
        if runner is not None:
            progress(_STAGE, done / len(pieces))
        for table, unseen in blocks:
            warn_of_unseen({name: new for name, new in unseen.items() if name not in warned})
            warned.update(unseen)
            rows += table.height
            yield table
    if not rows:
        name = pieces[0].source if len(pieces) == 1 else path
        raise ValueError(f"{name} has no rows below its header")


def _tables(pieces: Sequence[Piece], progress: Callable[[str, float], None]) -> Iterator[FileTable]:
    def report(before: int, done: float) -> None:
        progress(_STAGE, (before + done) / len(pieces))

    for i, piece in enumerate(pieces):
        yield from piece.tables(source.BLOCK_BYTES, report=partial(report, i))
        report(i, 1.0)


def _of_piece(
    decide: Callable[[Iterable[FileTable]], list[_Decided]], piece: Piece
) -> list[_Decided]:
    return decide(piece.tables(source.BLOCK_BYTES))


def _decided(
    model: Model, keep: Sequence[str], columns: dict[str, Any], tables: Iterable[FileTable]
) -> list[_Decided]:
    held = (records(table, model) for table in tables)
    each = (model_data(table, model, keep=keep) for table in held if len(table.bare))
    return [_Decided(predictions(model, data, **columns), data.unseen) for data in each]
