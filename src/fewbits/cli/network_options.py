"""The flags of `fewbits fit` that describe a sensor network."""

from collections.abc import Sequence
from typing import Annotated

import typer

Nodes = Annotated[
    list[str] | None,
    typer.Option(metavar="NODE=COLS", help="A sensor that reads columns a,b,c; repeatable."),
]
Flip = Annotated[
    list[str] | None,
    typer.Option(metavar="RATE", help="The bit error rate; or SENSOR=RATE, repeatable."),
]
Dropout = Annotated[
    list[str] | None,
    typer.Option(metavar="RATE", help="The share of messages lost; or SENSOR=RATE, repeatable."),
]


def nodes_of(given: list[str] | None, columns: Sequence[str]) -> dict[str, list[str]]:
    """A node given twice has the columns of both, which is how to name one that holds a comma."""
    nodes: dict[str, list[str]] = {}
    for text in given or []:
        node, _, listed = text.partition("=")
        if not node or not listed:
            raise ValueError(f"--sensor takes NODE=COLUMN,COLUMN, not {text!r}")
        nodes.setdefault(node, []).extend([listed] if listed in columns else listed.split(","))
    return nodes


def rates_of(flag: str, given: list[str] | None) -> float | dict[str, float]:
    """One rate for every sensor, or a rate for each that is named."""
    rates: dict[str, float] = {}
    for text in given or ["0"]:
        sensor, _, rate = text.rpartition("=")
        if sensor in rates or (rates and "" in (sensor, *rates)):
            raise ValueError(f"{flag} takes one RATE, or SENSOR=RATE once for each sensor")
        try:
            rates[sensor] = float(rate)
        except ValueError:
            raise ValueError(f"{flag} takes RATE or SENSOR=RATE, not {text!r}") from None
    return rates.get("", rates)
