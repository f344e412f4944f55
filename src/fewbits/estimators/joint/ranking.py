"""Draw the sample that the search runs on, and rank its columns."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.estimators.joint.columns import (
    CategoricalColumn,
    Column,
    NumericColumn,
    category_masses,
    summed_categories,
)
from fewbits.estimators.source import Source
from fewbits.estimators.training import Training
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

    def quantizers(self, maps: Maps) -> list[ColumnQuantizer]:
        sample = self.sample
        return [
            column.quantizer(
                maps.get(j, sample.single_level(j)),
                np.bincount(sample.ranks[j], sample.weights, sample.sizes[j]).astype(np.float64),
            )
            for j, column in enumerate(self.columns)
        ]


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
    parts = source.summarise(lambda part, _: category_masses(part, rest)) if rest else []
    for name in rest:
        values, masses = summed_categories((part[name] for part in parts), classes)
        candidates = category_candidates(masses * unit, most, smoothing)
        column = CategoricalColumn(name, candidates, {value: i for i, value in enumerate(values)})
        ranked[name] = column, column.ranks(rows)
    columns = [ranked[name][0] for name in names]
    sampled = np.bincount(rows.labels, counts, classes)
    totals = source.class_totals * unit
    sample = make_sample(
        np.array([ranked[name][1] for name in names]),
        rows.labels.astype(np.uint8),
        counts,
        rows.class_weights * (1.0 if share == 1 else totals / np.maximum(sampled, 1e-300)),
        [column.candidates.size for column in columns],
        np.array([column.freedom * share for column in columns]),
        seed,
    )
    factors = unit * evidence_weights(totals, rows.class_weights)
    return Ranked(source, rows, columns, sample, factors)


def _count_unit(weights: Floats | None) -> float:
    """How many rows a weight of one stands for.

    Whole numbers that start small count repeats. Any others are relative, such as amounts of
    money, and are scaled to add up to Kish's effective sample size.
    """
    if weights is None or (weights.min() <= _LARGEST_UNIT and (weights == np.rint(weights)).all()):
        return 1.0
    relative = weights / weights.max()
    return float(relative.sum() / np.sum(relative**2) / weights.max())
