"""Scores under lost messages, where a slot for each would make the tables too large."""

from collections.abc import Sequence

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.model.fusion import LOST, Table, on_grid


def averaged_scores(
    table: Table, shares: Sequence[Floats], codes: dict[int, Ints], rows: int
) -> Floats:
    """What `table.accepting_lost(shares)` holds for each row, one set of lost sensors at a time."""
    slots = np.empty((rows, len(table.axes)), dtype=np.intp)
    for i, axis in enumerate(table.axes):
        slots[:, i] = np.take(
            [*axis.slots, LOST if axis.lost is None else axis.lost], codes[axis.sensor]
        )
    losses, which = np.unique(slots == LOST, axis=0, return_inverse=True)
    groups = np.split(np.argsort(which), np.cumsum(np.bincount(which))[:-1])
    weights = [np.bincount(axis.slots, shares[axis.sensor]) for axis in table.axes]
    scores = np.empty((rows, len(table.scores)))
    for lost, members in zip(losses, groups, strict=True):
        mean = table.array.reshape(*table.shape, -1)
        for i in np.flatnonzero(lost)[::-1]:
            mean = np.tensordot(weights[i], mean, (0, i))
        scores[members] = mean[tuple(slots[members][:, ~lost].T)]
    return on_grid(scores)
