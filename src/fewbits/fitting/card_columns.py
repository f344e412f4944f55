"""A column's candidate cells for the scorecard search, and the way back to its quantizer."""

from dataclasses import dataclass, replace

import numpy as np

from fewbits.fitting.bin_options import BinOptions
from fewbits.fitting.cells import Cells
from fewbits.fitting.column_bins import unmet
from fewbits.fitting.tallies import CategoricalTally, Tally, extra_levels
from fewbits.model import ColumnQuantizer
from fewbits.search.column import Binning, best_bins, pooled, running_sums, trend_of
from fewbits.search.cost import Cost
from fewbits.search.scorecard.rebin import Bins, Candidates

INTERVALS = 64
_MOST_LEVELS = 64


@dataclass(frozen=True)
class CardColumn:
    tally: Tally
    options: BinOptions
    cells: Cells
    candidates: Candidates

    def quantizer(self, bins: Bins | None) -> ColumnQuantizer:
        """The quantizer that sends these bins; with none, one that sends nothing."""
        return self.cells.silent() if bins is None else self.cells.quantizer(bins.level_of)

    def trend(self, bins: Bins) -> str | None:
        """The trend that the event's log-odds have."""
        return None if self.candidates.categorical else trend_of(bins.scores[: bins.ordinary])

    def unmet(self, bins: Bins | None) -> list[str]:
        """What to warn of, for a column that the data shows to be of use."""
        asked = self.options.monotone
        if bins is None:
            return self._why_left_out()
        count = self.candidates.ordinary
        weights = pooled(self.candidates.weights[:count], bins.level_of[:count])
        notes = unmet(weights, 1, self.options, self.candidates.limits)
        tied = self.candidates.fixed and (np.diff(bins.scores[: bins.ordinary]) == 0).any()
        if tied and asked not in (None, "auto"):
            notes.append(f"monotone={asked!r} gives equal points across given cuts")
        return notes

    def _why_left_out(self) -> list[str]:
        column, asked = self.candidates, self.options.monotone
        if column.ordinary < 2:
            return []
        alone = _alone(column, self.options)
        if not column.categorical and {asked, alone.trend} == {"rising", "falling"}:
            return [f"left out, as the data runs against monotone={asked!r}"]
        if len(alone.edges) > 2:
            return []
        whole = column.weights[: column.ordinary].sum(axis=0, keepdims=True)
        return unmet(whole, column.ordinary, self.options, column.limits)

    def merged(self, bins: Bins) -> Bins:
        """With the special and missing cells that `merge` names in the bin nearest in score."""
        scores, count = bins.scores[:, None], bins.ordinary
        levels = extra_levels(self.tally, self.options, scores[:count], scores[count:])
        kept = [*range(count), *(count + i for i, level in enumerate(levels) if level >= count)]
        level_of = np.concatenate([bins.level_of[: self.candidates.ordinary], levels])
        return Bins(level_of.astype(np.int64), bins.scores[kept], count)


def card_column(tally: Tally, options: BinOptions) -> CardColumn:
    """The trend is the column's own, so that no other column can turn its sign."""
    categorical, fixed = isinstance(tally, CategoricalTally), options.cuts is not None
    if isinstance(tally, CategoricalTally):
        cells: Cells = tally.cells
    else:
        tally = tally.coarsened(max(INTERVALS, 2 * min(options.levels, _MOST_LEVELS)))
        cells = tally.cells()
    ordinary = tally.weights
    weights = np.vstack([ordinary, tally.extras])
    limits = replace(options.limits(weights.sum()), levels=min(options.levels, _MOST_LEVELS))
    candidates = Candidates(weights, len(ordinary), categorical, fixed, None, limits)
    trend = None if categorical else options.monotone
    trend = _own_trend(candidates, options) if trend == "auto" else trend
    return CardColumn(tally, options, cells, replace(candidates, trend=trend))


def _own_trend(column: Candidates, options: BinOptions) -> str | None:
    held = column.weights[: column.ordinary]
    held = held[held.any(axis=1)]
    if column.fixed or len(held) < 2:
        return trend_of(held[:, 1] / held.sum(axis=1))
    return _alone(column, options).trend


def _alone(column: Candidates, options: BinOptions) -> Binning:
    """The column's best bins with no other column to help."""
    held, totals = column.weights[: column.ordinary], column.weights.sum(axis=0)
    if column.categorical:
        held = held[np.argsort(held[:, 1] / held.sum(axis=1))]
    cost = Cost.of(options.divergence, 1 / totals)
    return best_bins(running_sums(held), cost, column.limits, "auto", options.exhaustive)
