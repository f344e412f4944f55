"""What a model says about the rows of any number of files, a block at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import msgspec
import polars as pl

from fewbits.files import source
from fewbits.files.pieces import pieces_of
from fewbits.files.scoring import ModelData, how_to_read, model_data, warn_of_unseen
from fewbits.files.settings import Reading
from fewbits.files.source import Piece
from fewbits.files.table import FileTable
from fewbits.model import Model
from fewbits.tasks import Runner, ThisMachine

_STAGE = "predicting"
_Decided: TypeAlias = tuple[pl.DataFrame, dict[str, list[str]]]  # a block, and its unseen values


def predictions(
    model: Model,
    data: ModelData,
    *,
    probabilities: bool = False,
    codes: bool = False,
    points: bool = False,
    reasons: int = 0,
) -> pl.DataFrame:
    """The kept columns, `prediction`, and whichever further columns are asked for."""
    frame = model.frame(data.features)
    # Deciding positions and looking the labels up in Polars avoids a NumPy array of text.
    by_position = msgspec.structs.replace(model, classes=tuple(range(len(model.classes))))
    is_mixed = len(set(map(type, model.classes))) > 1
    classes = pl.Series("prediction", list(map(str, model.classes)) if is_mixed else model.classes)
    columns = [classes.gather(by_position.predict(frame))]
    if probabilities:
        names = [f"probability_{label}" for label in model.classes]
        columns += map(pl.Series, names, model.predict_proba(frame).T)
    if codes:
        sent = zip(model.sensors, model.transform(frame).T, strict=True)
        columns += [pl.Series(f"code_{s.name}", code) for s, code in sent if s.levels > 1]
    if points:
        columns.append(pl.Series("points", model.points(frame)))
    if reasons:
        ranked = model.reasons(frame, min(reasons, len(model.sensors))).T
        columns += (pl.Series(f"reason_{i}", [*r], pl.String) for i, r in enumerate(ranked, 1))
    table: dict[str, pl.Series] = {}
    for column in [*data.kept.iter_columns(), *columns]:
        if table.setdefault(column.name, column) is not column:
            raise ValueError(f"the output would have two columns named {column.name!r}")
    return pl.DataFrame(table)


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
    pieces = pieces_of(path, *how_to_read(model, reading, (), keep))
    decide = partial(_decided, model, keep, columns)
    if runner is None:  # the next block is read while the last ones are decided
        tasks = (partial(decide, [table]) for table in _tables(pieces, progress))
        results = ThisMachine().results(tasks)
    else:
        size = source.BLOCK_BYTES
        results = runner.results(partial(lambda p: decide(p.tables(size)), p) for p in pieces)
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
        raise ValueError(
            f"{pieces[0].source if len(pieces) == 1 else path} has no rows below its header"
        )


def _tables(pieces: Sequence[Piece], progress: Callable[[str, float], None]) -> Iterator[FileTable]:
    def report(before: int, done: float) -> None:
        progress(_STAGE, (before + done) / len(pieces))

    for i, piece in enumerate(pieces):
        yield from piece.tables(source.BLOCK_BYTES, report=partial(report, i))
        report(i, 1.0)


def _decided(
    model: Model, keep: Sequence[str], columns: dict[str, Any], tables: Iterable[FileTable]
) -> list[_Decided]:
    each = (model_data(table, model, keep=keep) for table in tables)
    return [(predictions(model, d, **columns), d.unseen) for d in each if d.features.height]
