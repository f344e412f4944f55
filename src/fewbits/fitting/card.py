"""A scorecard's fit, from top to bottom."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from fewbits.arrays import Floats
from fewbits.data.dependence import column_inflations, unthinned
from fewbits.data.sampling import thinned
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.data.weights import Evidence
from fewbits.fitting.bin_options import BinOptions
from fewbits.fitting.card_columns import INTERVALS, CardColumn, card_column
from fewbits.fitting.counting import Counts, level_counts, over_columns, tallier
from fewbits.model import Axis, Fusion, Model, Points, Sensor, Table
from fewbits.search.column import pooled
from fewbits.search.fusion.newton import Statistics
from fewbits.search.scorecard.card import (
    Card,
    backfit_of,
    best_card,
    measure_of,
    recentred,
    recut,
    refit,
)
from fewbits.search.scorecard.rebin import Candidates, CardRows
from fewbits.search.scorecard.screening import screened
from fewbits.search.settings import Settings
from fewbits.tasks import Add, added_by_key

Summary = TypeVar("Summary")

_NEWTON_PASSES = 3
_TOLERANCE = 1e-4  # a row of the rarer class; the last step, taken unchecked, gains less than this


class CardRequest(NamedTuple):
    options: Mapping[str, BinOptions]
    max_columns: int | None
    max_bins: int | None
    points: Points
    whole_points: bool
    settings: Settings


class FittedCard(NamedTuple):
    model: Model
    counts: dict[str, Counts]  # of the columns that its table shows
    trends: dict[str, str | None]  # of the columns in use
    notes: dict[str, list[str]]  # what to warn of


def fit_card(
    source: Source, rows: Training, evidence: Evidence, request: CardRequest
) -> FittedCard:
    """`rows` are all those of a source in memory, and a sample of any other.

    In a logistic model the classes' shares bear only on the intercept. So each class's rows count
    as they were drawn, which wastes none, and the intercept is then set for the weighted classes.
    """
    settings, options = request.settings, request.options
    tally_of = tallier(source, rows, options, evidence.scale, INTERVALS)
    columns = over_columns(lambda name: card_column(tally_of(name), options[name]), rows)
    candidates = [column.candidates for column in columns]
    most = request.max_columns or len(columns)
    if sum(column.required for column in candidates) > most:
        raise ValueError(f"max_columns={most} is too few for the columns that must be kept")
    drawn = replace(evidence, class_weights=1 / evidence.units)
    passes = _Passes(source, columns, drawn.factors)
    some = _sample(rows, source, settings) if isinstance(source, InMemory) else rows
    sample = _card_rows(some, columns, range(len(columns)), drawn.among(some.totals))
    if some.is_dependent:
        candidates = _inflated(candidates, column_inflations(some, sample.cells).round(3))

    def bin_price(rarer: float) -> float:
        """Smoothing has dealt with noise, so this only keeps out bins that no one would miss."""
        return settings.bin_price[0] + settings.bin_price[1] * rarer

    smooth, useful = screened(candidates, sample, settings)
    price, max_bins = bin_price(sample.rarer), request.max_bins or math.inf
    card = best_card(candidates, smooth, useful, price, most, max_bins)
    rarer = float(np.min(drawn.factors * drawn.totals))
    if not isinstance(source, InMemory):
        found = passes.histograms(card)
        inflation = np.array([column.inflation for column in candidates])
        share = len(rows.labels) / source.class_rows.sum()
        candidates = _inflated(candidates, unthinned(inflation, share))
        card = recut(candidates, card, found, bin_price(rarer), may_grow=not request.max_bins)
    card = Card(card.intercept, {j: columns[j].merged(bins) for j, bins in card.bins.items()})
    if not isinstance(source, InMemory):
        measure, tolerance = passes.measure(card), _TOLERANCE * rarer
        card = refit(measure, candidates, card, tolerance, _NEWTON_PASSES - 1)
    else:  # past the sample's size the labels need no softening, and every row has its say
        final = smooth if some is rows else _card_rows(rows, columns, card.bins, drawn.factors)
        card = refit(measure_of(final, card), candidates, card, 1e-6 * final.masses.sum())
    if not np.allclose(factors := evidence.factors / drawn.factors, factors[0], rtol=1e-9, atol=0):
        card = recentred(candidates, sample._replace(masses=sample.masses * factors[:, None]), card)
    notes = {columns[j].tally.name: columns[j].unmet(card.bins.get(j)) for j in useful}
    trends = {columns[j].tally.name: columns[j].trend(bins) for j, bins in card.bins.items()}
    return FittedCard(*_model_of(source, rows, evidence, columns, card, request), trends, notes)


@dataclass(frozen=True)
class _Passes:
    """What every row says of a card."""

    source: Source
    columns: Sequence[CardColumn]
    factors: Floats

    def histograms(self, card: Card) -> dict[int, Floats]:
        candidates = [column.candidates for column in self.columns]

        def of_rows(rows: CardRows) -> dict[int, Floats]:
            fit = backfit_of(candidates, rows, card)
            return {j: fit.histogram(j)[0] for j in card.bins}

        return self._total(of_rows, added_by_key, card)

    def measure(self, card: Card) -> Callable[[Floats], Statistics]:
        return lambda scores: self._total(
            lambda rows: measure_of(rows, card)(scores), Statistics.added, card
        )

    def _total(
        self, summary: Callable[[CardRows], Summary], add: Add[Summary], card: Card
    ) -> Summary:
        columns, factors = self.columns, self.factors
        read = [columns[j].tally.name for j in card.bins]
        return self.source.summarise(
            lambda part, _: summary(_card_rows(part, columns, card.bins, factors)), add, read
        )


def _inflated(columns: Sequence[Candidates], inflations: Floats) -> list[Candidates]:
    return [replace(c, inflation=float(own)) for c, own in zip(columns, inflations, strict=True)]


def _sample(rows: Training, source: Source, settings: Settings) -> Training:
    """As evenly from the two classes as can be, since the rarer sets the evidence."""
    size, class_rows = settings.fusion_rows, source.class_rows
    wanted = np.minimum(class_rows, np.maximum(size // 2, size - class_rows[::-1]))
    return (
        rows
        if len(rows.labels) <= size
        else thinned(rows, wanted / class_rows, source.class_totals, settings.seed)
    )


def _card_rows(
    rows: Training, columns: Sequence[CardColumn], read: Collection[int], factors: Floats
) -> CardRows:
    of_name = {columns[j].tally.name: columns[j].cells for j in read}
    found = dict(
        zip(read, over_columns(lambda name: of_name[name].of(rows), rows, [*of_name]), strict=True)
    )
    cells = [found.get(j, np.zeros(0, np.uint16)) for j in range(len(columns))]
    return CardRows(cells, np.where(rows.labels == [[0], [1]], rows.weighed(factors), 0.0))


def _model_of(
    source: Source,
    rows: Training,
    evidence: Evidence,
    columns: list[CardColumn],
    card: Card,
    request: CardRequest,
) -> tuple[Model, dict[str, Counts]]:
    """The log-odds are worked out from the points, so that the two agree after any rounding."""
    quantizers = [column.quantizer(card.bins.get(j)) for j, column in enumerate(columns)]
    weighted = None if evidence.is_plain else level_counts(source, quantizers, evidence.units)
    sensors, scores, shown = [], [], {}
    for j, (column, quantizer) in enumerate(zip(columns, quantizers, strict=True)):
        bins, cells = card.bins.get(j), column.candidates.weights
        level_of = np.zeros(len(cells), np.int64) if bins is None else bins.level_of
        unseen = (0, quantizer.levels - 1 - int(level_of.max()))
        counts = (
            weighted[j]
            if weighted
            else Counts.unweighted(np.pad(pooled(cells, level_of), (unseen, (0, 0))))
        )
        sensors.append(
            Sensor(column.tally.name, quantizer, tuple(map(tuple, counts.weights.tolist())))
        )
        scores.append(np.zeros(1) if bins is None else np.pad(bins.scores, unseen))
        if bins is not None or (not card.bins and j == 0):
            shown[j] = counts
    points = request.points.sharing(card.intercept, scores, list(shown), whole=request.whole_points)
    intercept, scores = points.log_odds()
    tables = [Table.of([Axis.whole(j, len(s))], s) for j, s in enumerate(scores) if len(s) > 1]
    fusion = Fusion((Table.of([], np.array(intercept)), *tables))
    model = rows.model(
        kind="scorecard", loss="logistic", sensors=tuple(sensors), fusion=fusion, card=points
    )
    return model, {sensors[j].name: counts for j, counts in shown.items()}
