"""The tallies and counts that `Binner` and `Scorecard` need, from rows in memory or in parts.

In parts, a sample proposes where a cut may stand, and every row is then counted between those
candidate edges.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.fitting.bin_options import BinOptions
from fewbits.fitting.tallies import (
    NumericTally,
    Tally,
    candidate_edges,
    categorical_tally,
    cells_in,
    class_weights_by,
    tally_column,
)
from fewbits.model import ColumnQuantizer, Value
from fewbits.search.column import running_sums
from fewbits.tasks import added_by_key
from fewbits.threads import thread_map

_ByCategory: TypeAlias = dict[Value | None, Floats]  # class weights; None is missing


class Counts(NamedTuple):
    """What falls in each level: its rows, and by class its weight as given and in rows."""

    rows: Array
    weights: Floats
    as_rows: Floats

    @classmethod
    def unweighted(cls, weights: Floats) -> "Counts":
        return cls(weights.sum(axis=1).astype(np.int64), weights, weights)


class _Grid(NamedTuple):
    """A numeric column's candidate edges, as a tally of the sample."""

    tally: NumericTally
    cuts: tuple[float, ...]

    @classmethod
    def of(cls, tally: NumericTally, options: BinOptions, intervals: int) -> "_Grid":
        if options.cuts is not None or len(tally.sums) == 1:
            cuts = options.cuts or ()
            return cls(replace(tally, values=np.array([-np.inf, *cuts]), places=None), cuts)
        edges = candidate_edges(tally.sums, max(intervals, 2 * options.levels))
        places = edges if tally.places is None else tally.places[edges]
        return cls(replace(tally, places=places), tally.cuts(edges))

    def filled(self, weights: Floats) -> NumericTally:
        ordinary, extras = np.split(weights, [len(self.cuts) + 1])
        if not ordinary.any():  # nothing but missing and special readings
            return replace(self.tally, values=np.zeros(0), sums=ordinary[:1], extras=extras)
        return replace(self.tally, sums=running_sums(ordinary), extras=extras)


def at_hand(source: Source, size: int, seed: int) -> tuple[Source, Training]:
    """All rows that are in memory; of others, a sample, which is the source if it has them all."""
    if isinstance(source, InMemory):
        return source, source.training
    rows = source.sample(size, seed)
    return InMemory(rows) if len(rows.labels) == source.class_rows.sum() else source, rows


def tallier(
    source: Source, rows: Training, options: Mapping[str, BinOptions], intervals: int
) -> Callable[[str], Tally]:
    """Gives each column's tally of every row. For parts this takes one pass."""
    weights, classes = source.weight_sums.as_rows(rows.weights, len(rows.labels)), len(rows.classes)

    def of_rows(name: str) -> Tally:
        column = rows.column(name, categorical=options[name].categorical)
        return tally_column(name, column, rows.labels, weights, classes, options[name])

    if isinstance(source, InMemory):
        return of_rows

    def grid_of(name: str) -> _Grid | None:
        tally = of_rows(name)
        return (
            _Grid.of(tally, options[name], intervals) if isinstance(tally, NumericTally) else None
        )

    grids = dict(zip(options, thread_map(grid_of, options), strict=True))
    return _tallies(source, grids, options).__getitem__


def level_counts(source: Source, quantizers: Sequence[ColumnQuantizer]) -> list[Counts]:
    """What falls in each quantizer's levels, in one pass."""
    sums = source.weight_sums

    def of_part(part: Training, _: int) -> list[Counts]:
        both, classes = (part.weights, sums.as_rows(part.weights, len(part.labels))), part.classes

        def count(quantizer: ColumnQuantizer) -> Counts:
            codes, levels = quantizer.encoder(part.frame)(slice(None)), quantizer.levels
            codes = codes if part.kept is None else codes[part.kept]
            each = (class_weights_by(codes, levels, part.labels, w, len(classes)) for w in both)
            return Counts(np.bincount(codes, minlength=levels), *each)

        return thread_map(count, quantizers, worthwhile=len(part.labels) > 2**15)

    def add(parts: list[list[Counts]]) -> list[Counts]:
        return [Counts(*map(_total, zip(*own, strict=True))) for own in zip(*parts, strict=True)]

    return source.summarise(of_part, add, [quantizer.column for quantizer in quantizers])


def _tallies(
    source: Source, grids: Mapping[str, _Grid | None], options: Mapping[str, BinOptions]
) -> dict[str, Tally]:
    """A column with no grid is categorical."""
    sums = source.weight_sums
    finest = {name: grid.tally.finest(grid.cuts) for name, grid in grids.items() if grid}
    others = [name for name in grids if name not in finest]

    def of_part(part: Training, _: int) -> tuple[list[Floats], list[_ByCategory]]:
        weights, classes = sums.as_rows(part.weights, len(part.labels)), len(part.classes)

        def weigh(cells: Ints, count: int) -> Floats:
            return class_weights_by(cells, count, part.labels, weights, classes)

        def by_category(name: str) -> _ByCategory:
            values, indices = part.categories(name)
            found = weigh(indices + np.intp(1), len(values) + 1)
            return dict(zip([None, *values], found, strict=True))

        numeric = [weigh(cells_in(q, part.numbers(n)), q.levels) for n, q in finest.items()]
        return numeric, list(map(by_category, others))

    numeric, categorical = source.summarise(of_part, _added)
    by_name = dict(zip(finest, numeric, strict=True))
    tallies: dict[str, Tally] = {n: grid.filled(by_name[n]) for n, grid in grids.items() if grid}
    for name, found in zip(others, categorical, strict=True):
        values = [value for value in found if value is not None]
        weights = np.reshape([found[value] for value in values], (-1, len(found[None])))
        tallies[name] = categorical_tally(name, values, weights, found[None], options[name])
    return tallies


def _added(
    parts: list[tuple[list[Floats], list[_ByCategory]]],
) -> tuple[list[Floats], list[_ByCategory]]:
    numeric, categorical = (zip(*side, strict=True) for side in zip(*parts, strict=True))
    return list(map(_total, numeric)), list(map(added_by_key, categorical))


def _total(arrays: Sequence[Array]) -> Array:
    return np.asarray(np.sum(arrays, axis=0))
