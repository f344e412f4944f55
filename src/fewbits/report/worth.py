"""How many equal, independent rows would give as steady an error as those of a report."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from fewbits.arrays import Array, Flags, Floats, Ints
from fewbits.data.dependence import inflation
from fewbits.data.order import FEWEST_ROWS, is_log
from fewbits.data.repeats import row_units
from fewbits.data.training import Training, group_hashes
from fewbits.data.views import View
from fewbits.model import Frame, Model


def as_training(
    model: Model, frame: Frame, labels: Ints, weights: Floats | None, ordered: Any, groups: Any
) -> Training:
    """The rows as a fit would see them: as a log if `ordered` is True, or "auto" and they are."""
    columns = {}
    for name in model.columns:
        with suppress(TypeError, ValueError):  # one that the model does not use may hold anything
            frame.column(name)
            columns[name] = frame.read(name)
    kept = np.arange(frame.rows) if weights is None else np.flatnonzero(weights)
    present, labels = np.unique(labels[kept], return_inverse=True)
    rows = Training(
        Frame.of(columns, frame.rows),
        tuple(present),
        labels,
        None if weights is None else weights[kept],
        np.ones(0),
        None,
        kept,
        True,
        View(tuple(columns)),
        None if groups is None else group_hashes(groups, frame.rows)[kept],
    )
    if isinstance(ordered, str):  # for few rows, or one class, the training rows speak
        can_tell = len(present) > 1 and len(kept) >= FEWEST_ROWS and columns
        ordered = is_log(rows) if can_tell else model.ordered
    return replace(rows, view=replace(rows.view, is_ordered=bool(ordered)))


def worth(rows: Training, wrong: Flags) -> float:
    """`wrong` has a flag for each row of the frame."""
    count = float(len(rows.labels))
    if rows.weights is not None:
        total = rows.weights.sum()
        count = float(total / (rows.totals / total @ row_units(rows)[0]))
    return max(count / _inflation(rows, wrong[rows.kept]), 1.0) if rows.is_dependent else count


def _inflation(rows: Training, wrong: Flags) -> float:
    """Errors come in bursts, and a few bursts say little of how long the next may be.

    So one is added that lasts as long as a class or a group does. It is all that counts where there
    are no errors, and hardly counts among many.
    """
    weights: Array = np.ones(len(wrong)) if rows.weights is None else rows.weights
    seen = inflation(rows, weights / weights.mean() * (wrong - np.average(wrong, weights=weights)))
    bursts, spells = min(wrong.sum(), (~wrong).sum()) / seen, _spells(rows)
    found = (bursts * seen + max(len(wrong) / spells, seen)) / (bursts + 1)
    # It is an estimate too, from so many spells, which Student's t allows for.
    return float(found * (stdtrit(max(spells - 1, 1), 0.975) / ndtri(0.975)) ** 2)


def _spells(rows: Training) -> int:
    """The runs of one class in a log, and otherwise the groups."""
    groups = np.zeros(len(rows.labels)) if rows.groups is None else rows.groups
    order = np.argsort(groups, kind="stable")
    ends = np.diff(groups[order]) != 0
    if rows.view.is_ordered:
        ends |= np.diff(rows.labels[order]) != 0
    return 1 + int(ends.sum())
