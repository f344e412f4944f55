"""Training rows as the searches reach them: a sample, and passes whose results add up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.estimators.training import Training
from fewbits.randomness import stream

Summary = TypeVar("Summary")


class Source(Protocol):
    """Rows in one or more parts, which all have the same columns and classes."""

    @property
    def class_rows(self) -> Ints:
        """The number of rows of each class."""

    @property
    def class_totals(self) -> Floats:
        """The sample weight of each class."""

    def sample(self, size: int, seed: int) -> Training:
        """Every row if there are at most `size`; otherwise about `sampling_rates` of each class."""

    def summarise(self, summary: Callable[[Training, int], Summary]) -> list[Summary]:
        """One pass: the summary of each part, given the part and its number."""


@dataclass(frozen=True)
class InMemory:
    """Rows that are all at hand, as one part."""

    training: Training

    @cached_property
    def class_rows(self) -> Ints:
        return np.bincount(self.training.labels)

    @cached_property
    def class_totals(self) -> Floats:
        labels, weights = self.training.labels, self.training.weights
        totals = self.class_rows if weights is None else np.bincount(labels, weights)
        return totals.astype(np.float64)

    def sample(self, size: int, seed: int) -> Training:
        if self.class_rows.sum() <= size:
            return self.training
        return thinned(self.training, sampling_rates(self.class_rows, size), seed)

    def summarise(self, summary: Callable[[Training, int], Summary]) -> list[Summary]:
        return [summary(self.training, 0)]


def sampling_rates(class_rows: Ints, size: int) -> Floats:
    """The share of each class to keep: in proportion, but rare classes keep more of theirs."""
    fair = size / (4 * len(class_rows) * np.maximum(class_rows, 1))
    return np.asarray(np.minimum(np.maximum(size / class_rows.sum(), fair), 1.0))


def thinned(training: Training, rates: Floats, seed: int | tuple[int, ...]) -> Training:
    """Keep each row with its class's probability. The weights are left as they were."""
    draws = stream("sample", seed).random(len(training.labels), dtype=np.float32)
    rows = np.flatnonzero(draws < rates.astype(np.float32).take(training.labels))
    return replace(
        training,
        labels=training.labels[rows],
        weights=None if training.weights is None else training.weights[rows],
        kept=rows if training.kept is None else training.kept[rows],
    )
