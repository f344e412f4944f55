"""Judge a design by the unrestricted fusion rule: one score for each pattern of codes."""

import math
from typing import Self

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, summed
from fewbits.jit import kernel
from fewbits.search.criteria import Criterion, total_cost
from fewbits.search.joint.budget import Maps
from fewbits.search.joint.programs import best_intervals
from fewbits.search.joint.sample import Sample
from fewbits.search.joint.scan import NO_CONTEXT, Stacked
from fewbits.search.joint.state import Proposal, State, price_table
from fewbits.search.settings import Prices


class TableState(State):
    def __init__(self, sample: Sample, maps: Maps, criterion: Criterion, prices: Floats) -> None:
        self.sample, self.criterion, self.prices = sample, criterion, prices
        price = self._hold(maps)
        places, keys, self.masses = _tabulate(
            sample.ranks, sample.labels, sample.weights, sample.classes, self.stacked
        )
        self.context = NO_CONTEXT._replace(places=places, weights=sample.weights, keys=keys)
        self.objective = price + total_cost(self.masses[None], 0, criterion)

    @classmethod
    def priced(
        cls, sample: Sample, maps: Maps, criterion: Criterion, prices: Prices, scale: float = 1.0
    ) -> Self:
        """A χ² of one is worth a row's squared error, in the cells where there is any to gain."""
        masses = cls(sample, maps, criterion, by_column := price_table(prices, sample)).masses
        totals = masses.sum(axis=0)
        rates = (masses + sample.prior[:, None]) / (totals + 1)
        errors = 1 - (rates**2).sum(axis=0)
        unit = np.average(errors, weights=totals * errors**0.5 + 1e-300)
        return cls(sample, maps, criterion, by_column * scale * float(unit))

    @property
    def cells(self) -> int:
        """How many patterns of codes occur."""
        return len(self.context.keys)

    def with_maps(self, maps: Maps) -> Self:
        return type(self)(self.sample, maps, self.criterion, self.prices)

    def partitioned(self, column: int, levels: int) -> Self:
        """The state with one column's exactly best map, among those with one interval a level."""
        sample = self.sample
        rest = self.apply(Proposal(0.0, column, sample.single_level(column)))
        shape = (sample.sizes[column], sample.classes, rest.cells)
        places = sample.ranks[column] * np.intp(rest.masses.size) + rest.context.places
        histogram = summed(places, sample.weights, math.prod(shape)).reshape(shape)
        return self.apply(Proposal(0.0, column, best_intervals(histogram, levels, self.criterion)))


@kernel
def _tabulate(
    ranks: Ints, labels: Bytes, weights: Floats, classes: int, design: Stacked
) -> tuple[Ints, Ints, Floats]:
    """The `places` and `keys` of a table's context, and its masses, (classes, cells)."""
    places, patterns = np.zeros(len(labels), np.uint32), 1
    for sensor in range(len(design.columns)):
        column, level_of = ranks[design.columns[sensor]], design.maps[sensor]
        levels = design.levels[sensor]
        patterns *= levels
        for row in range(len(places)):
            places[row] = places[row] * levels + level_of[column[row]]
    number, keys = np.zeros(patterns, np.uint32), np.empty(min(patterns, len(places)), np.int64)
    cells = 0
    for row in range(len(places)):
        if number[places[row]] == 0:
            keys[cells] = places[row]
            cells += 1
            number[places[row]] = cells
    masses = np.zeros(classes * cells)
    for row in range(len(places)):
        places[row] = labels[row] * cells + number[places[row]] - 1
        masses[places[row]] += weights[row]
    return places, keys[:cells], masses.reshape(classes, cells)
