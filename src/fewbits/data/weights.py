"""The one meaning of a weight.

A weight says how much of the population a row stands for. It never says how much evidence the row
holds, which is measured here, class by class, as the weight that amounts to one row. The exception
is a table of counts: coarse readings, with each pattern of them listed once for a class.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewbits.arrays import Array, Floats, Ints, distinct, summed
from fewbits.data.sampling import evenly_spaced
from fewbits.data.source import Source
from fewbits.data.training import Training
from fewbits.model import Categories

_MOST_COMPARED = 50_000  # rows that are searched for repeats
_FEW_VALUES = 32  # in a column with no more, any value might come again
_UNLIKELY = 0.1  # expected copies of a row, below which chance does not explain a repeat
_LISTED_ONCE = 0.99  # of a table's rows
_HARMLESS = (1.25, 1.5)  # stray copies raise Kish's weight this little above the least
_MOST_COUNTED = 1e12


@dataclass(frozen=True)
class Evidence:
    """For each class: its sample weight, the sample weight of one row, and its class weight."""

    totals: Floats
    units: Floats
    class_weights: Floats
    are_counts: bool  # whether every unit of weight is a draw of its own
    is_weighted: bool

    @classmethod
    def of(cls, source: Source, rows: Training) -> "Evidence":
        """`rows` are all the source's, or a sample of them."""
        units, is_table = row_units(rows)
        are_counts = bool((units == 1).all() and (is_table or not source.is_weighted))
        return cls(source.class_totals, units, rows.class_weights, are_counts, source.is_weighted)

    @property
    def is_plain(self) -> bool:
        """Whether each row that is listed counts as one."""
        return self.are_counts and not self.is_weighted

    @property
    def worth(self) -> float:
        """The weight of evidence of all the rows."""
        return float(self.factors @ self.totals)

    @property
    def scale(self) -> float:
        """The one factor that `factors` holds when there are no class weights."""
        return 1.0 if self.is_plain else float(self.unweighted(self.totals).factors[0])

    def unweighted(self, totals: Floats) -> "Evidence":
        """That of rows with these totals, and no class weights."""
        return replace(self, totals=totals, class_weights=np.ones(len(totals)))

    @cached_property
    def factors(self) -> Floats:
        """For each class, from a sample weight to a weight of evidence, in a sum over every row."""
        return self.among(self.totals)

    def among(self, drawn: Floats) -> Floats:
        """As `factors`, for a sample that holds so much of each class's weight.

        The classes get their weighted shares of the population, on the scale at which a useless
        cut gains the same χ² as among unweighted rows. So a class that is weighted up gains no
        evidence, and one that is weighted down loses none.
        """
        shares = self.totals * self.class_weights / (self.totals @ self.class_weights)
        each, others = shares / np.maximum(drawn, 1e-300), (1 - np.eye(len(shares))) @ shares
        factors = each * (len(shares) - 1) / (others @ (each * self.units))
        return np.ones(len(shares)) if np.abs(factors - 1).max() < 1e-12 else np.asarray(factors)


def kish_unit(weights: Floats) -> float:
    """The weight of each of the equal rows that would give as steady a mean as these."""
    relative = np.sort(weights) / weights.max()
    return float(weights.max() * np.square(relative).sum() / relative.sum())


def row_units(rows: Training) -> tuple[Floats, bool]:
    """For each class, the sample weight that is worth one row; and whether they are a table.

    Copies of a row that chance cannot explain, as after oversampling, are one row with a weight.
    That is why whole weights and repeated rows give one model.
    """
    classes, is_large = range(len(rows.classes)), len(rows.labels) > _MOST_COMPARED
    if is_large and rows.weights is None:
        return np.ones(len(classes)), False
    listed = np.ones(len(rows.labels)) if rows.weights is None else rows.weights
    some = evenly_spaced(rows, _MOST_COMPARED)
    if (repeats := _repeats(some)) is not None:
        which, labels, is_lone = repeats
        # One reading that recurs, such as a row of zeros, says nothing of the other rows.
        copies = np.bincount(which)
        is_lone &= copies <= 2 * np.quantile(np.append(copies[is_lone], 1), 0.99, method="higher")
        lone = [is_lone & (labels == k) for k in classes]
        is_fine = all(2 * own.sum() > np.sum(labels == k) for k, own in enumerate(lone))
        if is_fine and not is_large:
            return np.array([_unit(summed(which, listed)[own]) for own in lone]), False
        if (
            not is_fine
            and len(np.unique(labels)) == len(classes)
            and len(labels) >= _LISTED_ONCE * len(which)
        ):
            unit = max(min(kish_unit(listed), 1.0), listed.sum() / _MOST_COUNTED)
            return np.full(len(classes), unit), True
    if rows.weights is None:
        return np.ones(len(classes)), False
    return np.array([_unit(listed[rows.labels == k]) for k in classes]), False


def _unit(weights: Floats) -> float:
    if not len(weights):
        return 1.0
    unit = kish_unit(weights)
    if unit >= _HARMLESS[1] * weights.min():
        return unit
    return float(np.interp(unit / weights.min(), _HARMLESS, [np.median(weights), unit]))


def _repeats(rows: Training) -> tuple[Ints, Ints, Array] | None:
    """Each row's pattern; each pattern's class, and whether chance would give it only once.

    None if some column alone shows that every row is such a pattern.
    """
    columns, count = [], len(rows.labels)
    for name in rows.frame.names:
        column = rows.readings(name)
        if isinstance(column, Categories):
            columns.append((column.indices + np.intp(1), True))
            continue
        if count > _FEW_VALUES and ((rising := np.sort(column))[1:] > rising[:-1]).all():
            return None
        values, places = np.unique(column, return_inverse=True)
        columns.append((places, len(values) <= _FEW_VALUES))
    readings = distinct((places for places, _ in columns), count)[1]
    example, which = distinct([readings, rows.labels], count)
    copies = np.full(len(example), float(len(example)))  # if the columns were independent
    for places, is_coarse in columns:
        own = places.take(example)
        copies *= (np.bincount(own).take(own) - (not is_coarse)) / len(own)
    is_contested = np.bincount(readings[example]).take(readings[example]) > 1
    return which, rows.labels[example], (copies < _UNLIKELY) & ~is_contested
