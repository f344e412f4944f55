"""Choose a scorecard's columns, cuts and log-odds together.

Each round rebins every column given the others, adds the columns that pay their price, and then
refits all the scores at once. It ends at a local optimum of the priced log-likelihood.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.fusion.newton import ROUNDS, Fit, Measure, fit_scores, statistics
from fewbits.search.scorecard.rebin import RIDGE, Bins, Candidates, rebin, without_ties
from fewbits.search.scorecard.rows import Odds, Rows
from fewbits.search.scorecard.screening import Smooth

_ROUNDS = 8
_LONGEST_STEP = 3.0  # in log-odds; the quadratic model is worthless further out
_PRICE_TRIALS = 7

# What a bin must add to the log-likelihood. Smoothing has dealt with noise, so this only keeps
# out bins whose gain no one would notice.
_BIN_PRICE = 0.03
_BIN_PRICE_PER_EVENT = 2e-5


@dataclass(frozen=True)
class Card:
    """The bins of the columns in use, by position, and the penalised loss that they leave."""

    intercept: float
    bins: dict[int, Bins]
    loss: float = math.inf


def best_card(
    columns: Sequence[Candidates], smooth: Smooth, max_columns: int, max_bins: float
) -> Card:
    """The best card found. To fit under `max_bins`, every bin's price is raised just enough."""

    def size(card: Card) -> int:
        return sum(bins.held(columns[j]) for j, bins in card.bins.items())

    rows = smooth.rows
    search = partial(_Search, columns, smooth.useful, rows, max_columns)
    least = _least_price(rows.rarer())
    over = search(least).run(Card(rows.log_odds(), {}))
    if size(over) <= max_bins:
        return over
    low, high = least, 4 * least
    while size(best := search(high).run(over)) > max_bins:
        if high > rows.weights.sum():  # no bin could pay this, so only required ones are left
            raise ValueError(f"max_bins={max_bins} is too few for the columns that must be kept")
        over, low, high = best, high, 4 * high
    for _ in range(_PRICE_TRIALS):
        if size(best) == max_bins:
            break
        price = math.sqrt(low * high)
        card = search(price).run(over)
        if size(card) > max_bins:
            over, low = card, price
        else:
            best, high = min(best, card, key=lambda card: card.loss), price
    return best


def refit(columns: Sequence[Candidates], rows: Rows, card: Card, tolerance: float) -> Card:
    """The best scores on these rows for the card's bins."""
    return refit_by(measure_of(rows, card), columns, card, tolerance)


def measure_of(rows: Rows, card: Card) -> Measure:
    """What these rows say of any scores for the card's bins."""
    used = sorted(card.bins)
    codes = [card.bins[j].level_of.astype(np.uint16).take(rows.cells[j]) for j in used]
    return partial(statistics, codes, rows.events, rows.weights)


def refit_by(
    measure: Measure,
    columns: Sequence[Candidates],
    card: Card,
    tolerance: float,
    rounds: int = ROUNDS,
) -> Card:
    """As `refit`, for rows that only `measure` sees."""
    used = sorted(card.bins)
    steps = [card.bins[j].steps(columns[j]) for j in used]
    start = Fit(card.intercept, [card.bins[j].scores for j in used], math.inf)
    fit = fit_scores(measure, steps, start, RIDGE, tolerance, rounds)
    fitted = zip(used, fit.scores, strict=True)
    bins = {j: without_ties(columns[j], card.bins[j]._replace(scores=s)) for j, s in fitted}
    kept = {j: b for j, b in bins.items() if columns[j].required or b.held(columns[j]) > 1}
    return Card(fit.intercept, kept, fit.objective)


def histograms(rows: Rows, card: Card, sizes: Mapping[int, int]) -> dict[int, Floats]:
    """The pull and curvature in each cell of the card's columns, which add up over rows."""
    odds = Odds(rows, card.intercept)
    for j, bins in card.bins.items():
        odds.set(j, bins.scores[bins.level_of])
    return {j: np.array(odds.histogram(j, sizes[j])) for j in card.bins}


def recut(
    columns: Sequence[Candidates],
    card: Card,
    found: Mapping[int, Floats],
    rarer: float,
    *,
    may_grow: bool,
) -> Card:
    """Rebin all the card's columns at once, from `histograms` of more rows than it was made on."""
    intercept, bins = card.intercept, dict(card.bins)
    for j, old in card.bins.items():
        column, (pulls, curvatures), before = columns[j], found[j], old.scores[old.level_of]
        if not may_grow:
            column = replace(column, limits=replace(column.limits, levels=max(old.ordinary, 1)))
        bins[j] = _within_reach(rebin(column, pulls, curvatures, _least_price(rarer))[0], before)
        intercept += curvatures @ before / curvatures.sum()  # since new scores have a mean of zero
    return Card(intercept, bins)


def _least_price(rarer: float) -> float:
    return _BIN_PRICE + _BIN_PRICE_PER_EVENT * rarer


def _within_reach(bins: Bins, before: Floats | float) -> Bins:
    reach = np.abs(before).max() + _LONGEST_STEP
    return bins._replace(scores=bins.scores.clip(-reach, reach))


class _Search:
    """The search at one price for a bin."""

    def __init__(
        self,
        columns: Sequence[Candidates],
        useful: list[int],
        rows: Rows,
        most: int,
        bin_price: float,
    ) -> None:
        self.columns, self.useful, self.rows = columns, useful, rows
        self.most, self.bin_price = most, bin_price

    def run(self, card: Card) -> Card:
        best, least = card, math.inf
        for _ in range(_ROUNDS):
            self._start_from(card)
            for j in list(self.bins):
                self._revise(j)
            self._add_columns()
            card = refit(self.columns, self.rows, Card(card.intercept, self.bins), 1e-2)
            total = card.loss + sum(
                self.bin_price * b.held(self.columns[j]) for j, b in card.bins.items()
            )
            if total > least - self.bin_price:
                return card if total < least - 1e-6 else best
            best, least = card, total
        return best

    def _start_from(self, card: Card) -> None:
        self.bins: dict[int, Bins] = {}
        self.odds = Odds(self.rows, card.intercept)
        for j, bins in card.bins.items():
            self._set(j, bins)

    def _set(self, j: int, bins: Bins | None) -> None:
        self.odds.set(j, None if bins is None else bins.scores[bins.level_of])
        self.bins.pop(j, None)
        if bins is not None:
            self.bins[j] = bins

    def _proposal(self, j: int) -> tuple[Bins, float]:
        column = self.columns[j]
        bins, gain = rebin(column, *self.odds.histogram(j, len(column.weights)), self.bin_price)
        bins = _within_reach(bins, self.odds.scores.get(j, 0.0))
        return bins, math.inf if column.required else round(gain, 7)

    def _revise(self, j: int) -> None:
        bins, gain = self._proposal(j)
        full = len(self.bins) == self.most < len(self.useful)
        self._set(j, bins if gain > 0 else None)
        if full and 0 < gain < math.inf:  # the place may be better used by another column
            self._set(j, None)
            self._add_columns()

    def _add_columns(self) -> None:
        """Greedily, looking again at a column's gain only when it could still be the largest."""
        queue = [(-math.inf, j) for j in self.useful if j not in self.bins]
        while queue and len(self.bins) < self.most:
            _, j = heapq.heappop(queue)
            bins, gain = self._proposal(j)
            if gain > 0 and queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, j))
            elif gain > 0:
                self._set(j, bins)
