"""The rows that the search works on, in a form that does not depend on how they were listed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Array, Bytes, Flags, Floats, Ints, summed
from fewbits.search.joint.candidates import centres_of
from fewbits.search.joint.scan import Columns

FOLDS = 3

Maps: TypeAlias = dict[int, Bytes]  # for each sensor in use, the level of each candidate interval

_HARMLESS_REPEATS = 1.5
_UNLIKELY = 0.05
_FREQUENT_SHARE = 1 / 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Ranked, weighted rows. A weight of one carries the evidence of about one row."""

    ranks: Ints  # (columns, rows), uint16
    labels: Bytes
    weights: Floats
    folds: Bytes
    classes: int
    sizes: tuple[int, ...]  # each column's candidate intervals, with missing as the last
    freedom: Floats  # for each column, the class rates that were spent on putting it in order
    seed: int
    factors: Floats  # the weight of one row of each class
    discount: float  # by which the counts that were given were multiplied

    @property
    def rows(self) -> int:
        return len(self.labels)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        return summed(self.labels, self.weights, self.classes)

    @cached_property
    def prior(self) -> Floats:
        return np.asarray((self.totals + 1e-9) / (self.totals + 1e-9).sum())

    @cached_property
    def centres(self) -> list[Floats]:
        """Where each column's ordered intervals lie, with every class counting equally."""
        balanced = self.weights / self.totals[self.labels]
        pairs = zip(self.ranks, self.sizes, strict=True)
        return [centres_of(summed(ranks, balanced, size)[:-1]) for ranks, size in pairs]

    @cached_property
    def columns(self) -> Columns:
        centres = np.zeros((len(self.sizes), max(self.sizes)))
        for row, own in zip(centres, self.centres, strict=True):
            row[: len(own)] = own
        return Columns(self.ranks, centres, np.array(self.sizes))

    @cached_property
    def masses(self) -> Floats:
        """Each row's weight under its own class: shape (classes, rows)."""
        return np.where(np.arange(self.classes)[:, None] == self.labels, self.weights, 0.0)

    def subset(self, chosen: Flags) -> "Sample":
        rows = np.flatnonzero(chosen)
        subset = replace(
            self,
            ranks=self.ranks.take(rows, axis=1),
            labels=self.labels[rows],
            weights=self.weights[rows],
            folds=self.folds[rows],
        )
        columns = self.columns._replace(ranks=subset.ranks)
        vars(subset).update(centres=self.centres, columns=columns)
        return subset

    def one_bit(self, column: int, places: Iterable[float]) -> Bytes:
        """The map that changes level at each of these places in [0, 1], as far as it can."""
        level_of, centres = self.single_level(column), self.centres[column]
        if len(centres) > 1:
            for first in {
                min(max(int(centres.searchsorted(p)), 1), len(centres) - 1) for p in places
            }:
                level_of[first:] ^= 1
        return level_of

    def single_level(self, column: int) -> Bytes:
        """The map of a sensor that sends nothing."""
        return np.zeros(self.sizes[column], np.uint8)


def row_hashes(columns: Sequence[Array], rows: int, seed: int) -> Array:
    """A 64-bit hash of each row of small whole numbers."""
    hashes = np.full(rows, seed + 1, np.uint64)
    for column in columns:
        hashes ^= column
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def evidence_weights(totals: Floats, class_weights: Floats) -> Floats:
    """Scale class weights to the effective sample size: weighting a class up adds no evidence."""
    relative = class_weights / class_weights.max()
    return np.asarray(relative * np.sum(totals * relative) / np.sum(totals * relative**2))


def make_sample(
    ranks: Ints,
    labels: Bytes,
    counts: Floats,
    class_weights: Floats,
    sizes: Sequence[int],
    freedom: Floats,
    seed: int,
) -> Sample:
    """Merge equal rows, sort them by hash and deal them into folds.

    The result is then the same for any order of the rows, and for weights as for repeats.
    """
    patterns = row_hashes(list(ranks), len(labels), seed) << np.uint64(8)
    labelled: Ints = patterns | labels
    keys, first, merged = np.unique(labelled, return_index=True, return_inverse=True)
    counts = summed(merged, counts)
    discount = _discount(ranks, first, counts)
    rows, folds, counts = _deal(keys, counts * discount, seed)
    rows = first[rows]
    totals = summed(labels[rows], counts, len(class_weights))
    factors = evidence_weights(totals, class_weights)
    weights = counts * factors[labels[rows]]
    ranks = ranks.take(rows, axis=1)
    return Sample(
        ranks,
        labels[rows],
        weights,
        folds,
        len(class_weights),
        tuple(sizes),
        freedom,
        seed,
        factors,
        discount,
    )


def _discount(ranks: Ints, distinct: Ints, counts: Floats) -> float:
    """How much evidence a count holds, where rows repeat far more than chance can explain.

    Such rows were oversampled, or carry survey weights or amounts that happen to be whole numbers.
    Taken at face value, their luck would look significant.
    """
    if counts.max() <= _HARMLESS_REPEATS:
        return 1.0
    expected = np.full(len(distinct), float(len(distinct)))  # copies, if columns were independent
    for column in ranks:
        own = column.take(distinct)
        expected *= np.bincount(own).take(own) / len(own)
    unexplained = counts[expected < _UNLIKELY]
    if unexplained.sum() < counts.sum() / 2:
        return 1.0
    unexplained = np.minimum(unexplained, np.quantile(unexplained, 0.99))
    return min(_HARMLESS_REPEATS * float(unexplained.sum() / np.sum(unexplained**2)), 1.0)


def _deal(keys: Array, counts: Floats, seed: int) -> tuple[Ints, Bytes, Floats]:
    """Which merged row, which fold and what count each row of the sample has.

    Copies of a row stay together, or an oversampled row would be tested on itself. But coarse
    data repeats by nature, and holding out every copy of a pattern would teach the opposite of
    the truth: such copies are dealt at random.
    """
    labels, patterns = keys & np.uint64(255), keys >> np.uint64(8)
    folds = np.empty(len(keys), np.uint8)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(keys)) % FOLDS
    contested = np.append(patterns[1:] == patterns[:-1], False)
    natural = contested | np.roll(contested, 1) | (counts >= _FREQUENT_SHARE * counts.sum())
    spread = np.flatnonzero(natural & (counts >= 2))
    copies = np.rint(np.minimum(counts[spread], 2.0**40)).astype(np.int64)
    dealt = np.random.default_rng(seed).multinomial(copies, [1 / FOLDS] * FOLDS)
    by_fold = np.eye(FOLDS)[folds] * counts[:, None]
    by_fold[spread] = dealt * (counts[spread] / copies)[:, None]
    rows, row_folds = np.nonzero(by_fold)
    return rows, row_folds.astype(np.uint8), np.asarray(by_fold[rows, row_folds], np.float64)
