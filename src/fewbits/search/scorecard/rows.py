"""The rows that a scorecard's search looks at, and their odds as it goes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.randomness import stream
from fewbits.search.jit import kernel


class Rows(NamedTuple):
    """For each column, each row's cell; and each row's label, or its chance of the event."""

    cells: Sequence[Ints]
    events: Floats
    weights: Floats

    def totals(self) -> tuple[float, float]:
        """The weight of non-events and of events."""
        return float((self.weights * (1 - self.events)).sum()), float(
            (self.weights * self.events).sum()
        )

    def log_odds(self) -> float:
        non_events, events = self.totals()
        return math.log(events / non_events)

    def rarer(self) -> float:
        """The weight of the rarer class."""
        return min(self.totals())

    def sample(self, size: int, seed: int) -> "Rows":
        """About `size` rows, as evenly from the classes as can be, weighted to stand for all."""
        if len(self.events) <= size:
            return self
        labels = self.events.astype(np.uint8)
        counts = np.bincount(labels)
        wanted = np.minimum(counts, np.maximum(size // 2, size - counts[::-1]))
        chances = (wanted / counts)[labels]
        chosen = np.flatnonzero(stream("sample", seed).random(len(labels)) < chances)
        cells = [cells.take(chosen) for cells in self.cells]
        return Rows(cells, self.events[chosen], self.weights[chosen]).standing_for(counts, wanted)

    def standing_for(self, counts: Ints, drawn: Ints) -> "Rows":
        """These rows were `drawn` from `counts` of each class; weigh them to stand for those."""
        chances = (drawn / counts)[self.events.astype(np.uint8)]
        # Scaled down to the evidence that the sample holds.
        return self._replace(
            weights=self.weights / chances * np.sum(1 / counts) / np.sum(1 / drawn)
        )


class Odds:
    """Each row's odds of the event, from an intercept and the `scores` of some columns' cells."""

    def __init__(self, rows: Rows, intercept: float) -> None:
        self.rows, self.scores = rows, dict[int, Floats]()
        self._odds = np.full(len(rows.events), math.exp(intercept))

    def set(self, column: int, scores: Floats | None) -> None:
        """Replace a column's scores, or with None take it out."""
        change = -self.scores.pop(column, np.zeros(1))
        if scores is not None:
            self.scores[column], change = scores, change + scores
        if change.any():
            _multiply(self._odds, self.rows.cells[column], np.exp(change))

    def histogram(self, column: int, cells: int) -> tuple[Floats, Floats]:
        """Each cell's pull and curvature: a score s gains `pull * s - curvature * s**2 / 2`."""
        sums = np.zeros((cells, 2))
        _histogram(self.rows.cells[column], self._odds, self.rows.events, self.rows.weights, sums)
        curvatures = sums[:, 1] + 1e-9
        return sums[:, 0] + curvatures * self.scores.get(column, 0.0), curvatures

    def chances(self) -> Floats:
        return np.asarray(1 - 1 / (1 + self._odds))

    def recentre(self) -> None:
        """A Newton step on the intercept."""
        chances, weights = self.chances(), self.rows.weights
        pull = (weights * (self.rows.events - chances)).sum()
        self._odds *= np.exp(
            np.clip(pull / ((weights * chances * (1 - chances)).sum() + 1e-9), -1, 1)
        )


@kernel
def _histogram(cells: Ints, odds: Floats, events: Floats, weights: Floats, sums: Floats) -> None:
    for row in range(len(cells)):
        against = 1 / (1 + odds[row])
        sums[cells[row], 0] += weights[row] * (events[row] - 1 + against)
        sums[cells[row], 1] += weights[row] * against * (1 - against)


@kernel
def _multiply(odds: Floats, cells: Ints, factors: Floats) -> None:
    for row in range(len(cells)):
        odds[row] *= factors[cells[row]]
