"""Tell a log from independent rows, which may have been sorted.

In a log the class persists, and so does some column beyond what the class explains. Sorting makes
neighbours alike too, but only through its keys. So those are found first, and rows are compared
only with neighbours that share them.
"""

from typing import NamedTuple

import numpy as np

from fewbits.arrays import Array, Flags, Floats, Ints, class_counts, summed
from fewbits.data.partitioned import Partitioned
from fewbits.data.source import Source
from fewbits.data.training import Training
from fewbits.model import Categories

FEWEST_ROWS = 200
_MOST_CELLS = 400_000  # that are looked at
_WINDOWS = 8
_ALIKE = 0.2  # a correlation between neighbours that is worth heeding
_LASTING = 0.05  # the same for the class, whose labels may be noisy, where no key explains it
_ASTRAY = 0.03  # of a key's steps, that may go the wrong way where rows were moved or added
_SURE = 5.0  # standard errors, so that luck never makes a log
_CHUNK, _CHUNKS = 32, 16  # most rows, and fewest to a run: so that a key hardly changes in one


class _Column(NamedTuple):
    numbers: Floats
    is_text: bool


def check_ordered(ordered: object) -> None:
    if not isinstance(ordered, bool | np.bool_) and ordered != "auto":
        raise ValueError(f'ordered must be True, False or "auto", not {ordered!r}')


def holds_a_log(source: Source, rows: Training) -> bool:
    """`rows` are the source's, or a sample. Where that may have lost the signs, it takes a pass."""
    if (found := is_log(rows)) or not isinstance(source, Partitioned):
        return found
    has_runs = source.changes >= len(source.classes)  # and was not merely sorted by class
    may_be = has_runs and _persists(source.changes, source.class_rows)
    return may_be and is_log(source.stretches(_rows_to_look_at(rows)))


def is_log(rows: Training) -> bool:
    if rows.groups is not None:  # which may take turns
        rows = rows.subset(np.argsort(rows.groups, kind="stable"))
    count, labels, size = len(rows.labels), rows.labels, _rows_to_look_at(rows)
    turns = int(np.count_nonzero(labels[1:] != labels[:-1]))
    if count < FEWEST_ROWS or not _persists(turns, class_counts(labels, len(rows.classes))):
        return False
    if count > size:
        starts = np.linspace(0, count - size // _WINDOWS, _WINDOWS).astype(np.intp)
        rows = rows.subset((starts[:, None] + np.arange(size // _WINDOWS)).ravel())
    # A row that is listed twice running is one row with a weight.
    rows = rows.subset(np.flatnonzero(_starts(rows.hashes(0)) | _starts(rows.labels)))
    if len(rows.labels) < FEWEST_ROWS:
        return False
    columns = [_as_numbers(rows.column(name)) for name in rows.frame.names]
    strata, columns, is_chunked = _unsorted(rows, columns)
    classes = np.array([rows.labels == k for k in np.unique(rows.labels)], float)
    changes = _starts(rows.labels) & ~_starts(strata)
    least = _ALIKE if strata[-1] else _LASTING
    if (is_chunked or changes.any()) and not _are_alike(classes, strata, least):
        return False
    cells = strata * 256 + rows.labels

    def is_alike(column: Floats) -> bool:
        held = ~np.isnan(column)  # as a slow channel may be read only now and then
        ranks, own = (np.unique(a[held], return_inverse=True)[1] for a in (column, cells))
        return len(ranks) > 1 and _are_alike(ranks[None].astype(float), own, _ALIKE)

    return any(is_alike(column.numbers) for column in columns)


def _rows_to_look_at(rows: Training) -> int:
    return int(np.clip(_MOST_CELLS // len(rows.frame.names), 2000, 20_000))


def _persists(changes: int, class_rows: Ints) -> bool:
    """Whether neighbours share a class more often than chance has it. Most data stops here."""
    shares = class_rows / class_rows.sum()
    least = max(_LASTING, min(_SURE / np.sqrt(class_rows.sum()), _ALIKE))
    return bool(changes / class_rows.sum() < (1 - least) * (1 - shares @ shares))


def _unsorted(rows: Training, columns: list[_Column]) -> tuple[Ints, list[_Column], bool]:
    """Runs of rows that share a group and all keys, and the columns that are no keys or clocks.

    A key with few ties leaves short chunks of rows instead, which the last value tells.
    """
    labels, classes = rows.labels, _Column(rows.labels.astype(float), True)
    starts = np.arange(len(labels)) == 0 if rows.groups is None else _starts(rows.groups)
    while True:
        strata = np.cumsum(starts) - 1
        tried = ((c, astray) for astray in (0, _ASTRAY) for c in (classes, *columns))
        keys = (column for column, astray in tried if _is_key(column, strata, starts, astray))
        if (key := next(keys, None)) is None:
            return strata, columns, False
        columns = [column for column in columns if column is not key]
        if _is_clock(key.numbers, starts):
            continue
        if 4 * np.count_nonzero(starts | _starts(key.numbers)) <= len(labels):
            starts |= _starts(key.numbers)
            continue
        others = [column for column in columns if not _is_key(column, strata, starts, _ASTRAY)]
        signs = np.sign(np.diff(key.numbers))
        starts[1:] |= signs * np.nansum(signs) < 0  # where the sorting begins anew
        chunk = np.clip(len(labels) // (_CHUNKS * starts.sum()), 1, _CHUNK)
        return np.cumsum(starts | (np.arange(len(labels)) % chunk == 0)) - 1, others, True


def _is_key(column: _Column, strata: Ints, starts: Flags, astray: float) -> bool:
    """Whether it changes within strata, and nearly always one way.

    Text has no known order, so it is enough that it never comes back to a value.
    """
    steps = np.diff(column.numbers)[~starts[1:]]
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(rises, falls) <= astray * (rises + falls):
        return bool(rises + falls)
    if not column.is_text or 8 * (rises + falls) > len(strata):
        return False
    runs = starts | _starts(column.numbers)
    return len({*zip(strata[runs], column.numbers[runs], strict=True)}) == int(runs.sum())


def _is_clock(column: Floats, starts: Flags) -> bool:
    steps = np.abs(np.diff(column)[~starts[1:]])
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= usual / 10) > 0.5)


def _are_alike(series: Floats, cells: Ints, least: float) -> bool:
    """Whether neighbours in one cell lie on the same side of that cell's mean."""
    left = np.array([own - (summed(cells, own) / summed(cells, None))[cells] for own in series])
    is_pair = cells[1:] == cells[:-1]
    products = (left[:, 1:] * left[:, :-1]).sum(axis=0)[is_pair]
    squares = (left[:, 1:] ** 2 + left[:, :-1] ** 2).sum(axis=0)[is_pair].sum() / 2
    return bool(products.sum() > max(least * squares, _SURE * np.linalg.norm(products), 1e-9))


def _starts(values: Array) -> Flags:
    """Where a run of equal values begins. Missing readings are equal."""
    differs = (values[1:] != values[:-1]) & (
        (values[1:] == values[1:]) | (values[:-1] == values[:-1])
    )
    return np.append(True, differs)


def _as_numbers(column: Array | Categories) -> _Column:
    """Infinities are kept finite, so that steps between them are numbers."""
    if isinstance(column, Categories):
        return _Column(np.where(column.indices < 0, np.nan, column.indices), True)
    return _Column(np.clip(column.astype(np.float64), -1e300, 1e300), False)
