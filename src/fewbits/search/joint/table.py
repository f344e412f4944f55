"""Judge a design by the unrestricted fusion rule: one score for each pattern of codes."""

from functools import cached_property
from typing import Self

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.search.joint.histograms import count_classes, refine_cells
from fewbits.search.joint.levels import Criterion, total_cost
from fewbits.search.joint.local import Prices, State
from fewbits.search.joint.sample import Maps, Sample


def cells_of(sample: Sample, maps: Maps) -> tuple[Ints, int]:
    """Each row's pattern of codes, numbered among those that occur, and how many do."""
    cells: Ints = np.zeros(sample.rows, np.uint32)
    count = 1
    for column, level_of in maps.items():
        cells, count = refine_cells(cells, count, sample.ranks[column], level_of)
    return cells, count


class TableState(State):
    def __init__(self, sample: Sample, maps: Maps, criterion: Criterion, prices: Prices) -> None:
        self.sample, self.maps, self.criterion, self.prices = sample, maps, criterion, prices
        self.cells, self.count = cells_of(sample, maps)
        self._contexts: dict[int | None, tuple[Ints, int]] = {}
        places, count = self._context(None)
        masses = np.bincount(places, sample.weights, sample.classes * count)
        self.cost = total_cost(masses.reshape(1, sample.classes, count), 0, criterion)
        self.objective = self.cost + prices.of_design(sample, maps)

    def with_maps(self, maps: Maps) -> Self:
        return type(self)(self.sample, maps, self.criterion, self.prices)

    def histogram(self, column: int, group_of: Ints) -> Floats:
        sample = self.sample
        places, count = self._context(column if column in self.maps else None)
        histogram = np.zeros((group_of[-1] + 1, sample.classes, count))
        count_classes(sample.ranks[column], group_of, places, sample.weights, histogram)
        return histogram

    def _context(self, without: int | None) -> tuple[Ints, int]:
        """Each row's class and cell as one index, leaving out one sensor; and the cells."""
        if without not in self._contexts:
            cells, count = self.cells, self.count
            if without is not None:
                others = {j: level_of for j, level_of in self.maps.items() if j != without}
                cells, count = cells_of(self.sample, others)
            self._contexts[without] = self.sample.labels * np.uint32(count) + cells, count
        return self._contexts[without]
