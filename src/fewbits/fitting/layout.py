"""Read the `sensors`, `flip` and `dropout` that a user gave."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from fewbits.checks import listed
from fewbits.data.training import Training
from fewbits.search.link import Link, Rates, links_for

Nodes: TypeAlias = Mapping[Any, Iterable[str | int]] | None


def sensor_names(nodes: Mapping[str, Collection[str]], columns: Iterable[str]) -> list[str]:
    """The nodes, then every other column."""
    owned = {name for own in nodes.values() for name in own}
    return [*nodes, *(name for name in columns if name not in owned)]


@dataclass(frozen=True)
class Layout:
    """Each sensor's columns: the nodes in the order given, then every other column alone."""

    rows: Training
    columns: dict[str, list[str]]
    counted: list[str]  # the sensors as a user counts them, with the columns that are left out

    @classmethod
    def of(cls, nodes: Nodes, rows: Training) -> "Layout":
        if nodes is not None and not isinstance(nodes, Mapping):
            raise TypeError(f'sensors must be a dict such as {{"node": ["a", "b"]}}, not {nodes!r}')
        columns: dict[str, list[str]] = {}
        owners: dict[str, str] = {}
        for key, given in (nodes or {}).items():
            node = str(key)
            if node in columns:
                raise ValueError(f"sensors names the node {node!r} twice")
            keys = listed(given)
            own = {rows.view.column_name(key, f"sensors[{node!r}]") for key in keys}
            if not own:
                raise ValueError(f"sensors gives the node {node!r} no columns")
            columns[node] = [name for name in rows.frame.names if name in own]
            for name in columns[node]:
                if owners.setdefault(name, node) != node:
                    raise ValueError(
                        f"column {name!r} is in two sensors, {owners[name]!r} and {node!r}"
                    )
        every = sensor_names(columns, rows.view.given)
        for name in (name for name in rows.frame.names if name not in owners):
            if columns.setdefault(name, [name]) != [name]:
                raise ValueError(f"the node {name!r} has the name of a column outside it")
        return cls(rows, columns, every)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def positions(self) -> list[list[int]]:
        position = {name: j for j, name in enumerate(self.rows.frame.names)}
        return [[position[name] for name in own] for own in self.columns.values()]

    def sensor_name(self, key: object, parameter: str) -> str:
        """The sensor that a user means: by its name, or its one column's name or position."""
        if str(key) in self.columns:
            return str(key)
        column = self.rows.view.column_name(key, parameter)
        sensor = next(name for name, own in self.columns.items() if column in own)
        if len(self.columns[sensor]) > 1:
            raise ValueError(f"{parameter} names the column {column!r}: name its node, {sensor!r}")
        return sensor

    def links(self, flip: Rates, dropout: Rates) -> list[Link]:
        def named(parameter: str, rates: Rates) -> Rates:
            if not isinstance(rates, Mapping):
                return rates
            return {self.sensor_name(key, parameter): rate for key, rate in rates.items()}

        links = links_for(self.counted, named("flip", flip), named("dropout", dropout))
        return [
            link for name, link in zip(self.counted, links, strict=True) if name in self.columns
        ]
