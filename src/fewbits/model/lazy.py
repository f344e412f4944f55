"""Apply a model to a Dask collection, a partition at a time."""

import os
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from fewbits.arrays import Array


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask data frame, series or array."""
    return hasattr(type(data), "__dask_graph__")


def as_lazy_frame(data: Any) -> Any:
    """A Dask collection as a data frame. An array's columns are `x0`, `x1` and so on."""
    if hasattr(type(data), "to_dask_dataframe"):
        columns = [f"x{j}" for j in range(data.shape[1] if data.ndim > 1 else 1)]
        data = data.to_dask_dataframe(columns=columns if data.ndim > 1 else columns[0])
    return data.to_frame() if data.ndim == 1 else data


def without_rows(data: Any) -> Any:
    """An empty partition of a Dask data frame or series, for which nothing is computed."""
    from dask.dataframe.utils import make_meta  # already loaded, by whoever made the data

    return make_meta(data)


class Opaque:
    """A function that Dask need not pickle and hash in order to name its tasks."""

    def __init__(self) -> None:
        self._token = os.urandom(16).hex()

    def __dask_tokenize__(self) -> str:
        return self._token


def lazily(
    method: Callable[[Any], Array], data: Any, read: Sequence[str], names: Sequence[str]
) -> Array:
    """`method` on each partition: a series, or a frame with these `names`, on the same index.

    An array gives an array. A missing column is an error at once, not when computed.
    """
    if hasattr(type(data), "to_dask_dataframe"):
        empty, data = method(np.empty((0, *data.shape[1:]), data.dtype)), data.rechunk({1: -1})
        chunks, dropped = (data.chunks[0], *empty.shape[1:]), [1] * (empty.ndim == 1)
        result = data.map_blocks(method, chunks=chunks, drop_axis=dropped, meta=empty)
    else:
        keys = [key for key in data.columns if str(key) in read] if data.ndim > 1 else []
        # Unless told which columns are read, Dask splits these rows and their labels differently.
        data = data[keys] if len(keys) == len(read) else data
        each = _Labelled(method, list(names))
        result = data.map_partitions(each, meta=each(without_rows(data)), enforce_metadata=False)
    return cast(Array, result)  # so that callers with data in memory keep their types


class _Labelled(Opaque):
    def __init__(self, method: Callable[[Any], Array], names: list[str]) -> None:
        super().__init__()
        self.method, self.names = method, names

    def __call__(self, partition: Any) -> Any:
        import pandas as pd  # which every Dask data frame is made of

        values = self.method(partition)
        # Left to infer, pandas would give objects a type that differs between partitions.
        kind = "str" if values.dtype.kind == "U" else values.dtype
        if values.ndim == 1:
            return pd.Series(values, partition.index, kind, self.names[0])
        return pd.DataFrame(values, partition.index, self.names[: values.shape[1]], kind)
