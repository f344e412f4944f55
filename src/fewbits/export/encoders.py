"""Each sensor's quantizer as the tables of a C function."""

from dataclasses import dataclass
from typing import TypeAlias

from fewbits.export.columns import as_numeric, holds_long_integers, holds_text
from fewbits.export.lookups import FusionLookup, Outcomes, PatternSpace, narrowest, smallest_exact
from fewbits.export.readings import READINGS, IntegerReading, ReadingType, Restated, restate
from fewbits.model import (
    CategoricalQuantizer,
    ColumnQuantizer,
    GroupQuantizer,
    NumericQuantizer,
    Quantizer,
)


@dataclass(frozen=True)
class NumberEncoder:
    """`narrow` stands in for `rule` where a double has only 32 bits, if that differs."""

    quantizer: NumericQuantizer
    rule: Restated
    narrow: Restated | None = None

    @property
    def size(self) -> int:
        level = narrowest(self.quantizer.levels - 1).itemsize
        entry = self.rule.reading.size + level
        cuts = len(self.rule.cuts)
        return (cuts + len(self.rule.special)) * entry + bool(cuts) * level


@dataclass(frozen=True)
class TextEncoder:
    """The categories that differ from an unseen one, in the order of their UTF-8 bytes."""

    quantizer: CategoricalQuantizer
    known: tuple[tuple[str, int], ...]

    @property
    def width(self) -> int:
        return max((len(text.encode()) + 1 for text, _ in self.known), default=0)

    @property
    def size(self) -> int:
        return len(self.known) * (self.width + narrowest(self.quantizer.levels - 1).itemsize)


ColumnEncoder: TypeAlias = NumberEncoder | TextEncoder


@dataclass(frozen=True)
class GroupEncoder:
    """`output` cuts the local score, unless `lookup` holds the levels themselves."""

    quantizer: GroupQuantizer
    parts: tuple[ColumnEncoder, ...]
    lookup: FusionLookup
    output: NumberEncoder | None

    @property
    def size(self) -> int:
        return sum(piece.size for piece in (*self.parts, self.lookup, self.output) if piece)


def encoder_for(
    quantizer: Quantizer, readings: dict[str, ReadingType]
) -> ColumnEncoder | GroupEncoder:
    """`readings` has the type of each column."""
    if not isinstance(quantizer, GroupQuantizer):
        return _column_encoder(quantizer, readings[quantizer.column])
    parts = tuple(_column_encoder(part, readings[part.column]) for part in quantizer.parts)
    output = quantizer.output
    lookup = smallest_exact(PatternSpace(quantizer.rule, False), lambda s: output.encode(s[:, 0]))
    if isinstance(lookup, Outcomes):
        return GroupEncoder(quantizer, parts, lookup, None)
    score = IntegerReading(lookup.total_size, 1 / lookup.step)
    return GroupEncoder(quantizer, parts, lookup, NumberEncoder(output, restate(output, score)))


def _column_encoder(quantizer: ColumnQuantizer, reading: ReadingType) -> ColumnEncoder:
    if holds_text(quantizer) and isinstance(quantizer, CategoricalQuantizer):
        known = [(str(c), k) for c, k in quantizer.level_of.items() if k != quantizer.unseen]
        return TextEncoder(quantizer, tuple(sorted(known)))  # code points sort as UTF-8 does
    if quantizer.levels == 1:
        quantizer = NumericQuantizer(quantizer.column)
    if holds_long_integers(quantizer):
        raise ValueError(
            f"column {quantizer.column!r} has categories beyond 2**53, which a C reading cannot "
            "tell apart: make it text and fit again"
        )
    numeric = as_numeric(quantizer)
    rule = restate(numeric, reading)
    if reading == READINGS["double"]:
        narrow = restate(numeric, READINGS["float"])
        if (narrow.cuts, narrow.special) != (rule.cuts, rule.special):
            return NumberEncoder(numeric, rule, narrow)
    return NumberEncoder(numeric, rule)
