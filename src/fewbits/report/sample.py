"""The rows that a report describes, run through the model once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewbits.arrays import Floats, Ints, class_masses
from fewbits.data.repeats import row_units
from fewbits.data.training import Training
from fewbits.data.views import View
from fewbits.model import Frame, Model
from fewbits.model.fusion import decide


@dataclass(frozen=True)
class ReportRows:
    """`labels` are indices of classes, and `weights` add up to one."""

    model: Model
    frame: Frame
    labels: Ints | None
    weights: Floats
    effective_rows: float  # how many equal, independent rows would give as steady a mean

    @classmethod
    def of(cls, model: Model, X: Any, y: Any, sample_weight: Any) -> "ReportRows":
        frame = model.frame(X)
        if not frame.rows:
            raise ValueError("the data has no rows")
        labels = None if y is None else _labels(model, y, frame.rows)
        weights = np.ones(frame.rows) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != (frame.rows,) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise ValueError("sample_weight needs a weight of 0 or more for each row, not all 0")
        worth = float(frame.rows)
        if sample_weight is not None and labels is not None:
            worth = _effective_rows(model, frame, labels, weights)
        return cls(model, frame, labels, weights / weights.sum(), worth)

    @cached_property
    def codes(self) -> Ints:
        return self.model.transform(self.frame)

    @cached_property
    def scores(self) -> Floats:
        return self.model.fused_scores(self.codes)

    @cached_property
    def decided(self) -> Ints:
        return decide(self.scores)

    @cached_property
    def probabilities(self) -> Floats:
        return self.model.calibration.probabilities(self.scores)

    def masses(self, cells: Ints, count: int) -> Floats:
        """The weight of each class in each cell; one column if there are no labels."""
        classes = 1 if self.labels is None else len(self.model.classes)
        labels = np.zeros_like(cells) if self.labels is None else self.labels
        return class_masses(cells, count, labels, self.weights, classes).T


def _effective_rows(model: Model, frame: Frame, labels: Ints, weights: Floats) -> float:
    own, view = frame.only(model.columns), View(model.columns)
    kept = np.flatnonzero(weights)
    present, labels = np.unique(labels[kept], return_inverse=True)
    rows = Training(own, tuple(present), labels, weights[kept], np.ones(0), None, kept, True, view)
    return float(weights.sum() / (rows.totals / weights.sum() @ row_units(rows)[0]))


def _labels(model: Model, y: Any, rows: int) -> Ints:
    given = np.asarray(y, dtype=object).reshape(-1, 1)
    if len(given) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(given)} labels")
    values, indices = Frame(given).match(["y"]).categories("y")
    if indices.min() < 0:
        raise ValueError(f"y is missing at row {indices.argmin()}")
    for value in values:
        if value not in model.classes:
            raise ValueError(f"y holds {value!r}, but the classes are {list(model.classes)}")
    return np.take([model.classes.index(value) for value in values], indices)
