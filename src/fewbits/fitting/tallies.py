"""One column as the binning searches see it, and the way back from their bins to a quantizer.

A tally holds only class weights, so the tallies of parts of the data can be added up.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.data.training import value_order
from fewbits.fitting.bin_options import BinOptions
from fewbits.model import CategoricalQuantizer, Categories, NumericQuantizer, Value, cut_between
from fewbits.search.column import Runs, running_sums, tally
from fewbits.search.column.shortlist import even_points
from fewbits.search.intervals import intervals_of


def class_weights_by(
    cells: Ints, count: int, labels: Ints, weights: Floats | None, classes: int
) -> Floats:
    """The weight of each class in each of `count` cells."""
    flat = np.bincount(cells * np.intp(classes) + labels, weights, count * classes)
    return flat.reshape(count, classes).astype(np.float64)


@dataclass(frozen=True)
class NumericTally:
    """`sums` has a row for each place open to a cut; `extras` one for each special bin and NaN."""

    name: str
    values: Floats
    sums: Floats
    places: Ints | None  # how many values lie below each row of `sums`; None if all are open
    special: tuple[tuple[Value, ...], ...]
    extras: Floats
    decimals: int | None

    def cuts(self, edges: Ints) -> tuple[float, ...]:
        inner = edges[1:-1] if self.places is None else self.places[edges[1:-1]]
        lows, highs = self.values[inner - 1].tolist(), self.values[inner].tolist()
        cuts = tuple(map(cut_between, lows, highs))
        if self.decimals is None:
            return cuts
        floors = _rounded_down(self.values[inner], self.decimals).tolist()
        nearest = [round(cut, self.decimals) + 0.0 for cut in cuts]
        options = zip(lows, nearest, highs, floors, strict=True)
        return tuple(cut if low < cut <= high else floor for low, cut, high, floor in options)

    def weights_between(self, cuts: Sequence[float]) -> Floats:
        """The class weights of the intervals that any cuts make, if all places are open."""
        return np.diff(self.sums[[0, *self.values.searchsorted(cuts), -1]], axis=0)

    def finest(self, cuts: tuple[float, ...]) -> NumericQuantizer:
        """The quantizer with a level for each interval, then for each row of `extras`."""
        return self.quantizer(cuts, range(len(cuts) + 1, len(cuts) + 1 + len(self.extras)))

    def quantizer(self, cuts: tuple[float, ...], extra_levels: Sequence[int]) -> NumericQuantizer:
        *special_levels, missing = extra_levels
        groups = zip(self.special, special_levels, strict=True)
        special = {float(code) + 0.0: level for group, level in groups for code in group}
        return NumericQuantizer(
            self.name,
            max(len(cuts), *extra_levels) + 1,
            cuts,
            tuple(range(len(cuts) + 1)),
            missing,
            tuple((repr(code), level) for code, level in special.items()),
        )


@dataclass(frozen=True)
class CategoricalTally:
    """`weights` has a row for each common category and one for the rare ones, if there are any.

    `cells` gives each value's row, counting on into `extras` for special values.
    """

    name: str
    values: tuple[Value, ...]
    cells: Ints
    weights: Floats
    special: tuple[tuple[Value, ...], ...]
    extras: Floats

    def quantizer(self, bins: Ints, extra_levels: Sequence[int]) -> CategoricalQuantizer:
        levels = np.concatenate([bins, extra_levels]).astype(np.int64)
        unseen = int(levels.max()) + 1
        known = tuple(levels[self.cells].tolist())
        return CategoricalQuantizer(
            self.name, unseen + 1, self.values, known, extra_levels[-1], unseen
        )


Tally: TypeAlias = NumericTally | CategoricalTally


def tally_column(
    name: str,
    column: Array | Categories,
    labels: Ints,
    weights: Floats | None,
    classes: int,
    options: BinOptions,
) -> Tally:
    """Add up one column. `weights` are in units of one row."""
    if not isinstance(column, Categories):
        runs = tally(column, labels, weights, classes)
        return numeric_tally(name, runs, options, single=column.dtype == np.float32)
    if options.cuts is not None:
        raise ValueError(f"column {name!r} is categorical, so it cannot take cuts")
    found = class_weights_by(
        column.indices + np.intp(1), len(column.values) + 1, labels, weights, classes
    )
    return categorical_tally(name, column.values, found[1:], found[0], options)


def numeric_tally(
    name: str, runs: Runs, options: BinOptions, *, single: bool = False
) -> NumericTally:
    """Set aside the special codes, matched at `single` precision too, and round the places."""
    values, sums = runs.values, runs.sums
    groups = (tuple(_spellings(group, single)) for group in options.special)
    special = tuple(filter(None, groups))
    codes = [code for group in special for code in group]
    if len(set(codes)) < len(codes):
        raise ValueError(f"column {name!r}: two special codes are equal at the column's precision")
    extras = np.zeros((len(special) + 1, sums.shape[1]))
    extras[-1] = runs.missing
    if (taken := np.isin(values, codes) if codes else None) is not None and taken.any():
        weights = np.diff(sums, axis=0)
        for extra, group in zip(extras, special, strict=False):
            extra += weights[taken][np.isin(values[taken], group)].sum(axis=0)
        values, sums = values[~taken], running_sums(weights[~taken])
    places = None if options.cuts is not None else _open_places(values, options.decimals)
    sums = sums if places is None else sums[places]
    return NumericTally(name, values, sums, places, special, extras, options.decimals)


def categorical_tally(
    name: str, values: Sequence[Value], weights: Floats, missing: Floats, options: BinOptions
) -> CategoricalTally:
    """Sort the values, so that the order of the rows cannot matter, and pool the rare ones."""
    sizes = weights.sum(axis=1)
    order = sorted(np.flatnonzero(sizes).tolist(), key=lambda i: value_order(values[i]))
    seen, weights, sizes = tuple(values[i] for i in order), weights[order], sizes[order]
    special = tuple(group for group in options.special if not set(group).isdisjoint(seen))
    group_of = {code: i for i, group in enumerate(special) for code in group}
    groups = np.array([group_of.get(value, -1) for value in seen], dtype=np.int64)
    common = (groups < 0) & (sizes >= options.rare_below(sizes.sum() + missing.sum()) * (1 - 1e-11))
    count = int(common.sum()) + bool((~common & (groups < 0)).any())
    cells = np.where(groups >= 0, count + groups, np.where(common, common.cumsum() - 1, count - 1))
    pooled = np.zeros((count + len(special) + 1, len(missing)))
    np.add.at(pooled, cells, weights)
    pooled[-1] = missing
    return CategoricalTally(name, seen, cells, pooled[:count], special, pooled[count:])


def candidate_edges(sums: Floats, count: int) -> Ints:
    """Spaced by rows, and also by distinct values: those of a mostly constant column matter."""
    if len(sums) <= count + 1:
        return np.arange(len(sums))
    by_rows = even_points(sums / sums[-1].clip(1e-300), count * 3 // 4)
    by_value = np.linspace(0, len(sums) - 1, count // 4 + 1).astype(np.int64)
    return np.union1d(by_rows, by_value)


def cells_in(finest: NumericQuantizer, readings: Array) -> Ints:
    """As `finest.encode`, and several times faster for so many cuts."""
    doubles = np.asarray(readings, np.float64)
    cells = intervals_of(doubles, np.array(finest.cuts), finest.missing)
    for code, level in finest.special_levels.items():
        cells[doubles == code] = level
    return cells


def extra_levels(column: Tally, options: BinOptions, bins: Floats, extras: Floats) -> list[int]:
    """The level of each special bin and of missing: its own, or that of the nearest ordinary bin.

    `bins` and `extras` hold a row of coordinates each. Joining the nearest keeps every trend.
    """
    levels, own = [], len(bins)
    for i, codes in enumerate((*column.special, ("missing",))):
        if options.merges(codes) and column.extras[i].any() and len(bins):
            levels.append(int(np.square(bins - extras[i]).sum(axis=1).argmin()))
        else:
            levels.append(own)
            own += 1
    return levels


def _spellings(group: tuple[Value, ...], single: bool) -> list[float]:
    numbers = [float(code) for code in group if not isinstance(code, str)]
    with np.errstate(over="ignore"):
        # A fraction may arrive as float32 later. A large whole code would round to a real value.
        narrowed = np.array([n for n in numbers if single or not n.is_integer()], dtype=np.float32)
    return list(dict.fromkeys([*numbers, *narrowed[np.isfinite(narrowed)].tolist()]))


def _open_places(values: Floats, decimals: int | None) -> Ints | None:
    """Where a cut can stand, or None if that is between every two values."""
    crowded = len(values) > 1 and values[-2] == sys.float_info.max  # no cut fits below infinity
    if not len(values) or (decimals is None and not crowded):
        return None
    floors = values if decimals is None else _rounded_down(values, decimals)
    floors = np.minimum(floors, sys.float_info.max)
    return np.flatnonzero(np.concatenate([[True], floors[1:] != floors[:-1], [True]]))


def _rounded_down(values: Floats, decimals: int) -> Floats:
    up, down = 10.0 ** max(decimals, 0), 10.0 ** max(-decimals, 0)
    with np.errstate(over="ignore"):
        steps = np.rint(values * up / down)
        steps -= steps * down / up > values
        return np.where(np.abs(steps) < 2.0**52, steps * down / up, values) + 0.0
