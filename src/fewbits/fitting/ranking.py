"""Draw the sample that the search runs on, and rank its columns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.data.source import Source
from fewbits.data.training import Training
from fewbits.fitting.columns import (
    CategoricalColumn,
    CategoryMasses,
    Column,
    NumericColumn,
    category_masses,
    summed_categories,
)
from fewbits.model import Categories, ColumnQuantizer
from fewbits.search.joint.candidates import category_candidates, numeric_candidates
from fewbits.search.joint.sample import Maps, Sample, evidence_weights, make_sample
from fewbits.threads import thread_map

SAMPLE_ROWS = 30_000

_CANDIDATES = 1024
_CANDIDATES_IN_ALL = 8192  # a few columns get more each, up to this many between them
_LARGEST_UNIT = 100


@dataclass(frozen=True)
class Ranked:
    """A source's columns and its sample."""

    source: Source
    rows: Training  # the sampled rows, as they were given
    columns: list[Column]
    sample: Sample
    factors: Floats  # for each class, from a sample weight to a weight of evidence

    @property
    def is_whole(self) -> bool:
        return bool(len(self.rows.labels) == self.source.class_rows.sum())

    def quantizer(self, column: int, maps: Maps) -> ColumnQuantizer:
        """One level, if the column has no map."""
        sample = self.sample
        masses = np.bincount(sample.ranks[column], sample.weights, sample.sizes[column])
        level_of = maps.get(column, sample.single_level(column))
        return self.columns[column].quantizer(level_of, masses.astype(np.float64))

    def quantizers(self, maps: Maps) -> list[ColumnQuantizer]:
        return [self.quantizer(j, maps) for j in range(len(self.columns))]

    def over(self, source: Source, class_weights: Floats) -> "Ranked":
        """The same columns, for passes over other rows."""
        return replace(self, source=source, factors=class_weights)


def rank(
    source: Source, rows: Training, categorical: Collection[str], seed: int, *, smoothing: float
) -> Ranked:
    """`smoothing` is the rows' worth of the overall class rates given to each category."""
    names, classes = rows.frame.names, len(rows.classes)
    unit, most = _count_unit(rows.weights), max(_CANDIDATES, _CANDIDATES_IN_ALL // len(names))
    counts = np.ones(len(rows.labels)) if rows.weights is None else rows.weights * unit
    share = len(rows.labels) / source.class_rows.sum()

    def numeric(name: str) -> tuple[Column, Ints] | None:
        readings = None if name in categorical else rows.column(name)
        if readings is None or isinstance(readings, Categories):
            return None
        candidates = numeric_candidates(readings, None if rows.weights is None else counts, most)
        return NumericColumn(name, candidates), candidates.rank(readings)

    found = dict(zip(names, thread_map(numeric, names, worthwhile=len(counts) > 5000), strict=True))
    ranked = {name: result for name, result in found.items() if result is not None}
    rest = [name for name in names if name not in ranked]

    def add(parts: list[dict[str, CategoryMasses]]) -> dict[str, CategoryMasses]:
        return {name: summed_categories((part[name] for part in parts), classes) for name in rest}

    seen = source.summarise(lambda part, _: category_masses(part, rest), add, rest) if rest else {}
    for name in rest:
        values, masses = summed_categories([seen[name]], classes)
        candidates = category_candidates(masses * unit, most, smoothing)
        column = CategoricalColumn(name, candidates, {value: i for i, value in enumerate(values)})
        ranked[name] = column, column.ranks(rows)
    columns = [ranked[name][0] for name in names]
    sample = _sample(
        source,
        rows,
        [ranked[name][1] for name in names],
        [column.candidates.size for column in columns],
        np.array([column.freedom * share for column in columns]),
        seed,
    )
    factors = evidence_weights(source.class_totals * unit, rows.class_weights)
    return Ranked(source, rows, columns, sample, factors * unit * sample.discount)


def resampled(
    ranked: Ranked, rankers: Sequence[Callable[[Training], Ints]], sizes: Sequence[int], size: int
) -> Sample:
    """A sample of another size, with a column from each ranker."""
    source, seed = ranked.source, ranked.sample.seed
    rows = source.sample(size, seed)
    ranks = thread_map(lambda ranker: ranker(rows), rankers)
    return _sample(source, rows, ranks, sizes, np.zeros(len(sizes)), seed)


def _sample(
    source: Source,
    rows: Training,
    ranks: list[Ints],
    sizes: Sequence[int],
    freedom: Floats,
    seed: int,
) -> Sample:
    unit, class_weights = _count_unit(rows.weights), rows.class_weights
    counts = np.ones(len(rows.labels)) if rows.weights is None else rows.weights * unit
    if len(rows.labels) < source.class_rows.sum():
        sampled = np.bincount(rows.labels, counts, len(rows.classes))
        class_weights = class_weights * (source.class_totals * unit / np.maximum(sampled, 1e-300))
    labels = rows.labels.astype(np.uint8)
    return make_sample(np.array(ranks), labels, counts, class_weights, sizes, freedom, seed)


def are_counts(weights: Floats) -> bool:
    """Whether weights count repeats, as whole numbers that start small do."""
    return bool(weights.min() <= _LARGEST_UNIT and (weights == np.rint(weights)).all())


def _count_unit(weights: Floats | None) -> float:
    """How many rows a weight of one stands for.

    Weights that are not counts are relative, such as amounts of money, and are scaled to add up
    to Kish's effective sample size.
    """
    if weights is None or are_counts(weights):
        return 1.0
    relative = weights / weights.max()
    return float(relative.sum() / np.sum(relative**2) / weights.max())
