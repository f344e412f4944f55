"""A scorecard's rows, and the passes that settle a card found on a sample of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.data.source import Source
from fewbits.data.training import Training
from fewbits.data.weights import WeightSums
from fewbits.fitting.card_columns import CardColumn, cells_of
from fewbits.search.fusion.newton import Statistics
from fewbits.search.scorecard.card import Card, histograms, measure_of, recut, refit_by
from fewbits.search.scorecard.rows import Rows
from fewbits.tasks import Add, added_by_key

Summary = TypeVar("Summary")

_NEWTON_PASSES = 3
_TOLERANCE = 1e-4  # a row of the rarer class; the last step, taken unchecked, gains less than this


@dataclass(frozen=True)
class Weighing:
    """Turns sample weights into weights of evidence."""

    sums: WeightSums
    factors: Floats  # for each class
    totals: Floats  # of each class, once weighed

    @classmethod
    def of(cls, source: Source, class_weights: Floats) -> "Weighing":
        """Scaled to the effective sample size, since weighting a class up adds no evidence."""
        sums, factors = source.weight_sums, class_weights / class_weights.max()
        totals = sums.as_rows(source.class_totals, 0)
        totals = source.class_rows.astype(np.float64) if totals is None else totals
        factors = factors * (totals @ factors) / (totals @ factors**2)
        return cls(sums, factors, factors * totals)

    def rows(self, part: Training, cells: Sequence[Ints]) -> Rows:
        counts = self.sums.as_rows(part.weights, len(part.labels))
        weights = self.factors[part.labels]
        events = part.labels.astype(np.float64)
        return Rows(cells, events, weights if counts is None else weights * counts)


@dataclass(frozen=True)
class CardPasses:
    """The card's last steps, on every row of a source."""

    source: Source
    columns: Sequence[CardColumn]
    weighing: Weighing

    def recut(self, card: Card, *, may_grow: bool) -> Card:
        """One pass, after which each column has its best bins given the others' old ones."""
        candidates = [column.candidates for column in self.columns]
        sizes = {j: len(candidates[j].weights) for j in card.bins}
        found = self._total(lambda rows: histograms(rows, card, sizes), added_by_key, card.bins)
        return recut(candidates, card, found, self.weighing.totals.min(), may_grow=may_grow)

    def refit(self, card: Card) -> Card:
        """A pass for each Newton step."""

        def measure(intercept: float, scores: list[Floats]) -> Statistics:
            return self._total(
                lambda rows: measure_of(rows, card)(intercept, scores),
                lambda parts: reduce(Statistics.plus, parts),
                card.bins,
            )

        candidates = [column.candidates for column in self.columns]
        tolerance = _TOLERANCE * self.weighing.totals.min()
        return refit_by(measure, candidates, card, tolerance, _NEWTON_PASSES - 1)

    def _total(
        self, summary: Callable[[Rows], Summary], add: Add[Summary], used: Collection[int]
    ) -> Summary:
        read, width, weighing = {j: self.columns[j] for j in used}, len(self.columns), self.weighing

        def of_part(part: Training, _: int) -> Summary:
            unread = np.zeros(0, np.uint16)
            cells = [cells_of(read[j], part) if j in read else unread for j in range(width)]
            return summary(weighing.rows(part, cells))

        return self.source.summarise(of_part, add, [c.tally.name for c in read.values()])
