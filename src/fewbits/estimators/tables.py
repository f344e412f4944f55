"""Tables for users, as data frames of the library that they use."""

import warnings
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from fewbits.arrays import Array, Floats
from fewbits.model import Model, NumericQuantizer

Item = TypeVar("Item")

_NAMED_COLUMNS = 5


class ByColumn(dict[str, Item]):
    """A dict by column name, which also takes a column's position."""

    def __init__(
        self, items: Iterable[tuple[str, Item]] = (), columns: tuple[str, ...] = ()
    ) -> None:
        super().__init__(items)
        self.columns = columns

    def __missing__(self, key: object) -> Item:
        name = str(key)
        if (
            name not in self.columns
            and isinstance(key, int | np.integer)
            and 0 <= key < len(self.columns)
        ):
            name = self.columns[key]
        if name not in self:
            raise KeyError(key)
        return self[name]


def cuts_by_column(model: Model) -> ByColumn[Floats]:
    """The cuts of each numeric column."""
    quantizers = (sensor.quantizer for sensor in model.sensors)
    numeric = (q for q in quantizers if isinstance(q, NumericQuantizer))
    return ByColumn(((q.column, np.array(q.cuts)) for q in numeric), model.columns)


def library_of(data: Any) -> str | None:
    """The data frame library that `data` belongs to, if any."""
    library: str = getattr(type(data), "library", type(data).__module__.partition(".")[0])
    return library if library in ("pandas", "polars", "pyarrow") else None


def data_frame(columns: Mapping[str, Any], library: str | None) -> Any:
    """With no library given: pandas if it is installed, or else Polars."""
    import narwhals as nw

    backend: Any = library or ("pandas" if find_spec("pandas") else "polars")
    return nw.from_dict(dict(columns), backend=backend).to_native()


def count_columns(rows: Array, weights: Floats, classes: tuple[object, ...]) -> dict[str, Array]:
    """What every table of bins starts with. An empty bin shows the overall rate."""
    sizes, totals = weights.sum(axis=1), weights.sum(axis=0)
    held = np.where(sizes[:, None] > 0, weights, totals)
    rates = held / held.sum(axis=1, keepdims=True)
    columns = {"rows": rows, "weight": sizes, "share": sizes / totals.sum()}
    if len(classes) == 2:
        return columns | {"events": weights[:, 1], "rate": rates[:, 1]}
    columns |= {f"weight_{label}": weights[:, k] for k, label in enumerate(classes)}
    return columns | {f"rate_{label}": rates[:, k] for k, label in enumerate(classes)}


def warn_of(notes: Mapping[str, Iterable[str]]) -> None:
    """One warning for each kind of note, naming the columns that have it."""
    columns: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            columns.setdefault(note, []).append(name)
    for note, names in columns.items():
        warnings.warn(f"{columns_text(names)}: {note}", stacklevel=3)


def columns_text(names: list[str]) -> str:
    """Some columns, for a message."""
    listed = ", ".join(map(repr, names[:_NAMED_COLUMNS]))
    more = f" and {len(names) - _NAMED_COLUMNS:,} more" * (len(names) > _NAMED_COLUMNS)
    return f"column{'s' * (len(names) > 1)} {listed}{more}"
