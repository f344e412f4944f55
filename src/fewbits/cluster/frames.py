"""A Dask data frame, with its labels, weights and groups, as parts."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import dask
import dask.dataframe as dd

from fewbits.cluster.graphs import summed
from fewbits.model import Frame
from fewbits.model.lazy import Opaque, as_lazy_frame, is_lazy, without_rows
from fewbits.tasks import Add, OfPart

Summary = TypeVar("Summary")

_SAME_PARTITIONS = {
    # Tuning would join partitions when few columns are read, and so renumber them between passes.
    "optimization.tune.active": False,
}


@dataclass(frozen=True)
class FrameParts:
    """Runs on whichever scheduler Dask is set to use."""

    features: Any
    labels: Any
    weights: Any
    groups: Any
    target: str | None
    grouping: str | None
    indexed: tuple[str, ...]  # those that came with an index, as an array does not

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> "FrameParts":
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        features = as_lazy_frame(X)
        given = {"y": y, "sample_weight": sample_weight, "groups": groups}
        beside: dict[str, Any] = {
            k: None if c is None else _beside(features, c, k) for k, c in given.items()
        }
        indexed = tuple(
            k for k, own in ({"X": X} | given).items() if isinstance(own, dd.Series | dd.DataFrame)
        )
        names = (beside[key].name if key in indexed else None for key in ("y", "groups"))
        target, grouping = (name if isinstance(name, str) and name else None for name in names)
        labels, weights, groups = beside.values()
        return cls(features, labels, weights, groups, target, grouping, indexed)

    @property
    def names(self) -> tuple[str, ...]:
        return Frame(without_rows(self.features)).names

    def over_parts(
        self, summary: OfPart[Summary], add: Add[Summary], columns: Collection[str]
    ) -> Summary:
        keys = [key for key in self.features.columns if str(key) in columns]
        # One task reads a partition and sums it up, so rows never move between workers.
        with dask.config.set(_SAME_PARTITIONS):
            each = dd.map_partitions(
                _OfPartition(summary, self.indexed),
                self.labels,
                self.features[keys] if keys else None,
                self.weights,
                self.groups,
                meta=(None, object),
                enforce_metadata=False,
                transform_divisions=False,
            ).to_delayed()
        total: Summary = summed(each, add).compute()
        return total


class _OfPartition(Opaque):
    def __init__(self, summary: OfPart[Any], indexed: Collection[str]) -> None:
        super().__init__()
        self.summary, self.indexed = summary, indexed

    def __call__(
        self, y: Any, X: Any, weights: Any, groups: Any, partition_info: Any = None
    ) -> Any:
        number = partition_info["number"]
        try:
            self._check_paired({"y": y, "X": X, "sample_weight": weights, "groups": groups})
            return self.summary(X, y, weights, groups, number)
        except ValueError as error:
            raise ValueError(f"partition {number}: {error}") from None

    def _check_paired(self, given: dict[str, Any]) -> None:
        """Rows are paired by position, which is right only if their indexes agree."""
        given = {name: own for name, own in given.items() if own is not None}
        for name, own in given.items():
            if len(own) != len(given["y"]):
                raise ValueError(f"{name} has {len(own)} rows, but y has {len(given['y'])}")
        for first, second in pairwise(name for name in given if name in self.indexed):
            if not given[first].index.equals(given[second].index):
                raise ValueError(
                    f"{first} and {second} have different indexes, so their rows may not belong "
                    "together: take both from one data frame"
                )


def _beside(features: Any, column: Any, parameter: str) -> Any:
    """One column as a series that is split as the features are."""
    if not is_lazy(column):
        raise TypeError(
            f"X is a Dask collection, so {parameter} must be a Dask series with the same "
            f"partitions, not {type(column).__name__}"
        )
    frame = as_lazy_frame(column) if not isinstance(column, dd.Series) else None
    if frame is not None and len(frame.columns) != 1:
        raise ValueError(f"{parameter} must be one column, not {len(frame.columns)}")
    series = column if frame is None else frame[frame.columns[0]]
    if features.known_divisions and series.known_divisions:
        if series.divisions != features.divisions:
            return series.repartition(divisions=features.divisions, force=True)
    elif series.npartitions != features.npartitions:
        raise ValueError(
            f"X has {features.npartitions} partitions and {parameter} has {series.npartitions}: "
            "take both from one data frame"
        )
    return series
