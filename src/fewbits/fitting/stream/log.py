"""Training rows as a stream meets them: one after another, and afresh in each stretch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import entr

from fewbits.arrays import Array, Floats, Ints, summed
from fewbits.data.dependence import blocks_of
from fewbits.data.sampling import taken
from fewbits.data.training import Training
from fewbits.model import Frame, Memory
from fewbits.model.groups import one_after_another
from fewbits.model.running import remembered
from fewbits.search.joint.sample import FOLDS

_STRETCHES = 24  # of a long log, that stand for it


@dataclass(frozen=True)
class Log:
    rows: Training
    stretches: Ints  # each row's, counted from 0
    factors: Floats  # from a sample weight to a weight of evidence, by class
    seed: int

    @classmethod
    def of(cls, rows: Training, factors: Floats, seed: int) -> "Log":
        """Groups that took turns come one after another."""
        stretches: Ints = np.zeros(len(rows.labels), np.int32)
        if rows.groups is not None:
            order, which = one_after_another(rows.groups)
            rows, stretches = rows.subset(order), _numbered(which)
        return cls(rows if rows.kept is None else taken(rows), stretches, factors, seed)

    def __len__(self) -> int:
        return len(self.stretches)

    def some(self, most: int) -> "Log":
        """At most so many rows, in long stretches, about as many of which hold each class."""
        if len(self) <= most:
            return self
        labels, length = self.rows.labels, most // _STRETCHES
        passed = np.cumsum((1 / np.maximum(np.bincount(labels), 1)).take(labels))
        middles = passed.searchsorted((np.arange(_STRETCHES) + 0.5) / _STRETCHES * passed[-1])
        starts = np.clip(middles - length // 2, 0, len(self) - length)
        chosen = np.unique(starts[:, None] + np.arange(length))
        skipped = chosen - np.arange(len(chosen))
        rows = taken(self.rows.subset(chosen))
        shares = self.rows.totals * len(chosen) / len(self) / np.maximum(rows.totals, 1e-300)
        rows = replace(rows, class_weights=rows.class_weights * shares)
        return Log(
            rows, _numbered(self.stretches[chosen] + skipped), self.factors * shares, self.seed
        )

    @cached_property
    def blocks(self) -> Ints:
        return blocks_of(self.rows, FOLDS, self.seed)

    @cached_property
    def weights(self) -> Floats:
        return self.rows.weighed(self.factors)

    @property
    def doubt(self) -> float:
        """The entropy of the class in bits, up to one: how much there is to gain by messages."""
        totals = self.rows.totals * self.factors
        return min(float(entr(totals / totals.sum()).sum() / np.log(2)), 1.0)

    @cached_property
    def blind_errors(self) -> Floats:
        """In each block, if the commonest class is always decided."""
        commonest = np.argmax(self.rows.totals * self.factors)
        return self.by_block(self.weights * (self.rows.labels != commonest))

    def remembered(self, memory: Memory) -> Floats:
        return remembered(memory, self.rows.numbers(memory.column), self.stretches)

    def frame(self, names: Iterable[str], memories: Mapping[str, Memory]) -> Frame:
        """These columns, some of them as their nodes remember them."""
        read = self.rows.frame.read
        columns = {n: self.remembered(memories[n]) if n in memories else read(n) for n in names}
        return Frame.of(columns, len(self))

    def seen(self, memories: Mapping[str, Memory]) -> Training:
        return replace(self.rows, frame=self.frame(self.rows.frame.names, memories))

    def by_block(self, values: Array) -> Floats:
        return summed(self.blocks, values)

    def with_margin(self, counts: Array) -> float:
        """The mean of a count in each row, plus its standard error between blocks."""
        sums, sizes = self.by_block(counts), summed(self.blocks, None)
        mean = sums.sum() / len(self)
        return float(mean + np.linalg.norm(sums - mean * sizes) / len(self))


def _numbered(values: Array) -> Ints:
    return np.cumsum(np.append(False, values[1:] != values[:-1]), dtype=np.int32)
