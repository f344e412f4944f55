"""From one column's tally to its best bins."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewbits.arrays import Floats
from fewbits.estimators.bin_options import BinOptions
from fewbits.estimators.tallies import CategoricalTally, NumericTally, Tally, extra_levels
from fewbits.model import ColumnQuantizer
from fewbits.search.binning import Limits, best_bins, best_groups, follows, pooled, trend_of
from fewbits.search.cost import Cost
from fewbits.theory import Divergence

_LEAST_BOUND = 10.0
_SCANNED_CELLS = 1024


@dataclass(frozen=True)
class ColumnBins:
    """A column's bins. The first `ordinary` levels are neither missing, special nor unseen."""

    quantizer: ColumnQuantizer
    weights: Floats  # of each level and class, in units of one row
    ordinary: int
    trend: str | None
    optimal: bool
    given_up: tuple[str, ...]  # what to warn of


def bounded_cost(divergence: Divergence, factors: Floats, totals: Floats, cells: Floats) -> Cost:
    """The cost, with a bound on the evidence that a bin may claim where pure ones are infinite.

    The bound on the likelihood ratio is the number of rows in the rarest class: as much as the
    data could show for a bin without it. It widens to take in any one mixed value of `cells`.
    """
    bound = max(totals.min(), _LEAST_BOUND)
    shares = cells[cells.all(axis=1)] / totals
    bound = max(bound, (shares.max(axis=1) / shares.min(axis=1)).max(initial=0))
    masses = factors * totals
    low, high = masses.min() / masses.max(), masses.max() / masses.min()
    if len(masses) == 2:
        low = high = masses[1] / masses[0]
    return Cost.of(divergence, factors, low / bound, high * bound)


def best_column_bins(column: Tally, options: BinOptions, priors: Floats) -> ColumnBins:
    """`priors` is the mass that each class has in all, as the divergence sees it."""
    assert options.divergence is not None
    if isinstance(column, NumericTally):
        totals = column.sums[-1] + column.extras.sum(axis=0)
        cells = np.diff(column.sums[: 1 if len(column.sums) > _SCANNED_CELLS else None], axis=0)
    else:
        totals, cells = column.weights.sum(axis=0) + column.extras.sum(axis=0), column.weights
    limits = options.limits(totals.sum())
    if limits.min_events and limits.min_non_events:  # no bin can be pure
        cost = Cost.of(options.divergence, priors / totals)
    else:
        cost = bounded_cost(options.divergence, priors / totals, totals, cells)
    if isinstance(column, CategoricalTally):
        return _grouped(column, options, cost, limits)
    return _cut(column, options, cost, limits)


def unmet(weights: Floats, choices: int, options: BinOptions, limits: Limits) -> list[str]:
    """The limits that ordinary bins break, or that left one bin where `choices` values differ."""
    if not weights.any():
        return ["min_levels cannot be met"] if limits.min_levels > 1 else []
    notes = [f"{name} cannot be met" for name in limits.broken(weights)]
    if not notes and len(weights) == 1 and choices > 1 and options.levels > 1:
        names = ["min_share", "min_events", "min_non_events", "max_pvalue"]
        binding = [name for name in names if getattr(options, name)]
        binding += ["decimals"] * (options.decimals is not None)
        binding += ["monotone"] * (options.monotone not in (None, "auto"))
        notes += [f"no split was found under {' and '.join(binding)}"] * bool(binding)
    return notes


def _cut(column: NumericTally, options: BinOptions, cost: Cost, limits: Limits) -> ColumnBins:
    binary = column.sums.shape[1] == 2
    trend, optimal = options.monotone if binary else None, False
    if options.cuts is not None or len(column.sums) == 1:
        cuts, choices = options.cuts or (), 1
        weights = column.weights_between(cuts)
    else:
        for attempt in limits.fallbacks():
            found = best_bins(column.sums, cost, attempt, trend, options.exhaustive)
            if found.cost < math.inf:
                break
        cuts, optimal, choices = column.cuts(found.edges), found.optimal, len(column.values)
        weights = np.diff(column.sums[found.edges], axis=0)
    notes = unmet(weights, choices, options, limits)
    held = weights[weights.any(axis=1)]
    rates = held[:, 1] / held.sum(axis=1)
    if trend != "auto" and not follows(rates, trend):
        notes.append(f"monotone={trend!r} cannot be met with the given cuts")
    levels = _extra_levels(column, options, weights)
    quantizer = column.quantizer(cuts, levels)
    return _finished(
        column, quantizer, weights, levels, trend_of(rates) if binary else None, optimal, notes
    )


def _grouped(
    column: CategoricalTally, options: BinOptions, cost: Cost, limits: Limits
) -> ColumnBins:
    bins, weights, optimal = np.zeros(0, np.int64), column.weights, False
    for attempt in limits.fallbacks() if len(column.weights) else ():
        found = best_groups(column.weights, cost, attempt, options.exhaustive)
        bins, weights, optimal = found.bins, pooled(column.weights, found.bins), found.optimal
        if found.cost < math.inf:
            break
    notes = unmet(
        weights, len(column.weights), replace(options, monotone=None, decimals=None), limits
    )
    levels = _extra_levels(column, options, weights)
    return _finished(column, column.quantizer(bins, levels), weights, levels, None, optimal, notes)


def _extra_levels(column: Tally, options: BinOptions, weights: Floats) -> list[int]:
    if not options.merge:
        return list(range(len(weights), len(weights) + len(column.extras)))
    both = np.vstack([weights, column.extras])
    sizes = both.sum(axis=1, keepdims=True)
    rates = np.where(sizes > 0, both / np.where(sizes > 0, sizes, 1), 9.0)  # empty bins lie far off
    return extra_levels(column, options, rates[: len(weights)], rates[len(weights) :])


def _finished(
    column: Tally,
    quantizer: ColumnQuantizer,
    ordinary: Floats,
    levels: list[int],
    trend: str | None,
    optimal: bool,
    notes: list[str],
) -> ColumnBins:
    weights = np.zeros((quantizer.levels, ordinary.shape[1]))
    weights[: len(ordinary)] = ordinary
    np.add.at(weights, levels, column.extras)
    merged = min(levels) < len(ordinary)
    broken = any("cannot" in note for note in notes)
    return ColumnBins(
        quantizer, weights, len(ordinary), trend, optimal and not (merged or broken), tuple(notes)
    )
