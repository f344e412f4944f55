"""`Scorecard`: bins and points, fitted together."""

import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from fewbits.arrays import Array, Floats, Ints
from fewbits.data.source import InMemory, Source, source_of
from fewbits.data.training import ClassWeight, Training, whole_number
from fewbits.estimators.base import ModelClassifier
from fewbits.estimators.tables import (
    ByColumn,
    count_columns,
    cuts_by_column,
    data_frame,
    library_of,
    warn_of,
)
from fewbits.fitting.bin_options import PerColumn, column_options, flag, real_number
from fewbits.fitting.card import CardPasses, Weighing
from fewbits.fitting.card_columns import INTERVALS, CardColumn, card_column, cells_of
from fewbits.fitting.counting import Counts, at_hand, level_counts, tallier
from fewbits.model import Axis, Fusion, Model, Points, Sensor, Table
from fewbits.model.evidence import filled_shares, weight_of_evidence
from fewbits.model.labels import level_labels
from fewbits.model.stability import stability
from fewbits.search.column import pooled
from fewbits.search.scorecard.card import Card, best_card, refit
from fewbits.search.scorecard.rows import Rows
from fewbits.search.scorecard.screening import Smooth, smooth_model
from fewbits.threads import thread_map

_SEARCHED_ROWS = 200_000
_THREADED_CELLS = 200_000


class Scorecard(ClassifierMixin, ModelClassifier):
    """A logistic model that gives points for the bin of each column. More points, fewer events.

    Cuts and points are fitted together, so a cut goes where it adds most to the other columns.
    Each column's points obey its trend, and a column that adds too little is left out.

    Parameters
    ----------
    pdo, base_points, base_odds : `base_points` stands for non-event odds of `base_odds`, and the
        odds double with every `pdo` points.
    whole_points : Round the points. Probabilities then follow the rounded points.
    max_columns : The most columns on the card.
    max_bins : The most bins in all, counting each missing or special bin that holds rows.
    class_weight : None, "balanced" or `{class: factor}`; the odds are then the weighted ones.
    random_state : Seeds the sample on which cuts are chosen, beyond 200,000 rows.

    The rest are `Binner`'s, each one value or `{column: value}`. `monotone="auto"` takes the
    trend that the column shows on its own. `cuts`, `min_levels` or `max_share` keeps a column in.
    """

    def __init__(
        self,
        pdo: float = 20,
        base_points: float = 600,
        base_odds: float = 50,
        *,
        whole_points: bool = False,
        max_columns: int | None = None,
        max_bins: int | None = None,
        class_weight: ClassWeight = None,
        levels: PerColumn[int] = 8,
        monotone: PerColumn[str | None] = "auto",
        min_share: PerColumn[float] = 0.01,
        special: PerColumn[Sequence[Any] | None] = None,
        cuts: PerColumn[Sequence[float] | None] = None,
        categorical: PerColumn[bool] | Sequence[Any] | None = None,
        min_levels: PerColumn[int] = 1,
        max_share: PerColumn[float] = 1.0,
        min_events: PerColumn[float] = 0,
        min_non_events: PerColumn[float] = 0,
        max_pvalue: PerColumn[float | None] = None,
        decimals: PerColumn[int | None] = None,
        rare: PerColumn[float | None] = None,
        merge: PerColumn[bool | Sequence[Any]] = False,
        random_state: int = 0,
    ) -> None:
        self.pdo = pdo
        self.base_points = base_points
        self.base_odds = base_odds
        self.whole_points = whole_points
        self.max_columns = max_columns
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.levels = levels
        self.monotone = monotone
        self.min_share = min_share
        self.special = special
        self.cuts = cuts
        self.categorical = categorical
        self.min_levels = min_levels
        self.max_share = max_share
        self.min_events = min_events
        self.min_non_events = min_non_events
        self.max_pvalue = max_pvalue
        self.decimals = decimals
        self.rare = rare
        self.merge = merge
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns, bins and points. The event is the second class in sorted order."""
        scale = self._scale()
        seed = whole_number("random_state", self.random_state or 0, 0)
        source = source_of(X, y, sample_weight, self.class_weight)
        source, training = at_hand(source, _SEARCHED_ROWS, seed)
        if len(training.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported: y has {len(training.classes)} classes"
            )
        weighing = Weighing.of(source, training.class_weights)
        columns, cells = self._ranked(source, training)
        rows = weighing.rows(training, cells)
        # The matrices are small, and idle BLAS threads spin against the threads that count rows.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if isinstance(source, InMemory):
                card, useful = self._search(columns, rows, seed)
            else:
                card, useful = self._search_parts(CardPasses(source, columns, weighing), rows)
        self._library = library_of(X)
        self._finish(source, training, columns, card, scale)
        warn_of({columns[j].tally.name: columns[j].unmet(card.bins.get(j)) for j in useful})
        if not card.bins:
            message = "no column is of use within the limits, so every row gets the same points"
            warnings.warn(message, stacklevel=2)
        return self

    def points(self, X: Any) -> Floats:
        """Each row's points."""
        return self._model().points(self._rows(X))

    def reasons(self, X: Any, top: int = 3) -> Array:
        """The columns in which each row falls furthest below the best points; None past those."""
        return self._model().reasons(self._rows(X), top)

    def table(self) -> Any:
        """A row for each bin of each column on the card. A row's points are its bins' sum."""
        model = self._model()
        assert model.card is not None
        parts = []
        for j, (rows, as_rows) in self._counts.items():
            sensor, weights = model.sensors[j], np.array(model.sensors[j].masses)
            parts.append(
                {
                    "column": [sensor.name] * sensor.levels,
                    "code": np.arange(sensor.levels),
                    "bin": level_labels(sensor.quantizer),
                    **count_columns(rows, weights, model.classes),
                    "woe": weight_of_evidence(filled_shares(as_rows))[:, 0],
                    "points": np.array(model.card.by_sensor[j]),
                }
            )
        joined = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return data_frame(joined, self._library)

    def stability(self, X_old: Any, X_new: Any) -> Any:
        """The population stability index of the score, then of each column on the card."""
        found = stability(self._model(), self._frame(X_old), self._frame(X_new))
        shifts = [found.score, *found.sensors]
        columns = {
            "column": [shift.name for shift in shifts],
            "psi": [shift.psi for shift in shifts],
        }
        return data_frame(columns, library_of(X_old) or self._library)

    def _scale(self) -> Points:
        flag("whole_points", self.whole_points)
        pdo = real_number("pdo", self.pdo, 1e-9, 1e9)
        base_points = real_number("base_points", self.base_points, -1e9, 1e9)
        return Points(
            pdo, base_points, real_number("base_odds", self.base_odds, 1e-9, 1e9), 0.0, ()
        )

    def _caps(self, columns: Sequence[CardColumn]) -> tuple[int, float]:
        most = (
            len(columns)
            if self.max_columns is None
            else whole_number("max_columns", self.max_columns, 1)
        )
        if sum(column.candidates.required for column in columns) > most:
            raise ValueError(f"max_columns={most} is too few for the columns that must be kept")
        return most, math.inf if self.max_bins is None else whole_number(
            "max_bins", self.max_bins, 2
        )

    def _ranked(self, source: Source, training: Training) -> tuple[list[CardColumn], list[Ints]]:
        """Each column's candidates, and the cell among them of each row at hand."""
        options = column_options(self, training)
        tally_of = tallier(source, training, options, INTERVALS)

        def rank(name: str) -> tuple[CardColumn, Ints]:
            column = card_column(tally_of(name), options[name])
            return column, cells_of(column, training)

        large = len(training.labels) * len(options) > _THREADED_CELLS
        columns, cells = zip(*thread_map(rank, options, worthwhile=large), strict=True)
        return list(columns), list(cells)

    def _design(self, columns: Sequence[CardColumn], sample: Rows) -> tuple[Card, Smooth]:
        candidates, caps = [column.candidates for column in columns], self._caps(columns)
        smooth = smooth_model(candidates, sample)
        return best_card(candidates, smooth, *caps), smooth

    def _search(self, columns: list[CardColumn], rows: Rows, seed: int) -> tuple[Card, list[int]]:
        """The card, and the columns that there is evidence for."""
        sample = rows.sample(_SEARCHED_ROWS, seed)
        card, smooth = self._design(columns, sample)
        # Past the sample's size the labels need no softening, and every row has its say.
        final = smooth.rows if sample is rows else rows
        tolerance = 1e-6 * rows.weights.sum()
        candidates = [column.candidates for column in columns]
        return refit(candidates, final, _merged(columns, card), tolerance), smooth.useful

    def _search_parts(self, passes: CardPasses, sample: Rows) -> tuple[Card, list[int]]:
        """As `_search`, with the cuts too settled on every row."""
        drawn = np.bincount(sample.events.astype(np.uint8))
        sample = sample.standing_for(passes.source.class_rows, drawn)
        card, smooth = self._design(passes.columns, sample)
        card = passes.recut(card, may_grow=self.max_bins is None)
        return passes.refit(_merged(passes.columns, card)), smooth.useful

    def _finish(
        self,
        source: Source,
        training: Training,
        columns: list[CardColumn],
        card: Card,
        scale: Points,
    ) -> None:
        quantizers = [column.quantizer(card.bins.get(j)) for j, column in enumerate(columns)]
        weighted = None if source.weight_sums.are_ones else level_counts(source, quantizers)
        sensors, scores, self._counts = [], [], {}
        for j, (column, quantizer) in enumerate(zip(columns, quantizers, strict=True)):
            bins, cells = card.bins.get(j), column.candidates.weights
            level_of = np.zeros(len(cells), np.int64) if bins is None else bins.level_of
            unseen = (0, quantizer.levels - 1 - int(level_of.max()))
            as_rows = np.pad(pooled(cells, level_of), (unseen, (0, 0)))
            count, given, _ = weighted[j] if weighted else Counts.unweighted(as_rows)
            sensors.append(Sensor(column.tally.name, quantizer, tuple(map(tuple, given.tolist()))))
            scores.append(np.zeros(1) if bins is None else np.pad(bins.scores, unseen))
            if bins is not None or (not card.bins and j == 0):
                self._counts[j] = (count, as_rows)
        points = scale.sharing(card.intercept, scores, list(self._counts), whole=self.whole_points)
        self._keep(_model_of(training, sensors, points))
        names = training.frame.names
        self.columns_ = [names[j] for j in card.bins]
        self.cuts_ = cuts_by_column(self.model_)
        trends = ((names[j], columns[j].trend(bins)) for j, bins in card.bins.items())
        self.trends_ = ByColumn(trends, names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _merged(columns: Sequence[CardColumn], card: Card) -> Card:
    return Card(card.intercept, {j: columns[j].merged(bins) for j, bins in card.bins.items()})


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()  # finding the libraries takes longer than a small fit


def _model_of(training: Training, sensors: list[Sensor], points: Points) -> Model:
    """The log-odds are worked out from the points, so that the two agree after any rounding."""
    intercept, scores = points.log_odds()
    tables = [Table.of([Axis.whole(j, len(s))], s) for j, s in enumerate(scores) if len(s) > 1]
    return training.model(
        kind="scorecard",
        loss="logistic",
        sensors=tuple(sensors),
        fusion=Fusion((Table.of([], np.array(intercept)), *tables)),
        card=points,
    )
