"""A node as one column: the reading that its local rule gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.data.training import Training
from fewbits.fitting.assembly import fusion_of
from fewbits.fitting.columns import NumericColumn
from fewbits.fitting.ranking import Ranked
from fewbits.model import (
    ColumnQuantizer,
    Fusion,
    GroupQuantizer,
    NumericQuantizer,
    Quantizer,
    Table,
)
from fewbits.search.network.nodes import Local

_READING = "score"


@dataclass(frozen=True)
class NodeColumn:
    parts: tuple[ColumnQuantizer, ...]
    rule: Fusion
    output: NumericColumn

    @classmethod
    def of(cls, local: Local, columns: Sequence[int], ranked: Ranked) -> "NodeColumn":
        parts = tuple(ranked.quantizer(j, local.parts) for j in columns)
        rule = fusion_of(local.rule, [columns.index(j) for j in local.parts])
        return cls(parts, rule, NumericColumn(_READING, local.candidates))

    def ranks(self, rows: Training) -> Ints:
        return self.output.candidates.rank(_readings(self.parts, self.rule, rows))

    def quantizer(self, level_of: Bytes, masses: Floats) -> GroupQuantizer:
        return GroupQuantizer(self.parts, self.rule, self.output.quantizer(level_of, masses))


def silent_sensor(columns: Sequence[int], ranked: Ranked) -> Quantizer:
    """The quantizer of a sensor that sends nothing."""
    parts = tuple(ranked.quantizer(j, {}) for j in columns)
    if len(parts) == 1:
        return parts[0]
    return GroupQuantizer(parts, Fusion((Table.of((), np.zeros(1)),)), NumericQuantizer(_READING))


def encoded(quantizer: Quantizer, rows: Training) -> Ints:
    """The codes of the rows that remain, without encoding the rest of their frame."""
    if isinstance(quantizer, GroupQuantizer):
        return quantizer.output.encode(_readings(quantizer.parts, quantizer.rule, rows))
    # A column's encoder only indexes with its argument, so row numbers serve as well as a slice.
    chosen = slice(None) if rows.kept is None else cast(slice, rows.kept)
    return quantizer.encoder(rows.frame)(chosen)


def _readings(parts: Sequence[ColumnQuantizer], rule: Fusion, rows: Training) -> Floats:
    return rule.scores({i: encoded(parts[i], rows) for i in rule.levels}, len(rows.labels))[:, 0]
