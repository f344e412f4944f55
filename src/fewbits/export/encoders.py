"""Each sensor's quantizer as the tables of a C function."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

from fewbits.export.columns import as_numeric, long_integers
from fewbits.export.counting import Counting
from fewbits.export.lookups import FusionLookup, Outcomes, PatternSpace, narrowest, smallest_exact
from fewbits.export.readings import READINGS, IntegerReading, ReadingType, Restated, restate
from fewbits.model import (
    CategoricalQuantizer,
    ColumnQuantizer,
    GroupQuantizer,
    NumericQuantizer,
    Quantizer,
    parts_of,
)
from fewbits.model.meanings import Meaning, TextMeaning, missing_codes
from fewbits.model.memory import FRACTION_BITS, Memory

_SHORT = 6  # bytes, which hold every usual spelling of missing
_SEARCH_BYTES = 64  # about the code that one more table needs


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

    @property
    def needs_infinity(self) -> bool:
        return any(map(math.isinf, (*self.rule.cuts, *dict(self.rule.special))))


@dataclass(frozen=True)
class Spellings:
    """Text and its level, in the order of UTF-8 bytes, for a cell after this one of `STEPS`."""

    step: int
    known: tuple[tuple[str, int], ...]

    @property
    def width(self) -> int:
        return max(len(text.encode()) + 1 for text, _ in self.known)

    @property
    def size(self) -> int:
        return len(self.known) * self.width + narrowest([k for _, k in self.known]).nbytes

    def parted(self) -> list["Spellings"]:
        """In two, if that spares the short words enough of the padding that the long ones need."""
        is_short = [len(text.encode()) <= _SHORT for text, _ in self.known]
        if sum(is_short) * (self.width - _SHORT - 1) <= _SEARCH_BYTES:
            return [self]
        sides = (is_short, [not short for short in is_short])
        return [Spellings(self.step, tuple(compress(self.known, side))) for side in sides]


@dataclass(frozen=True)
class TextEncoder:
    """The first of the `tables` that holds a cell gives its level."""

    quantizer: CategoricalQuantizer
    tables: tuple[Spellings, ...] = ()

    @property
    def size(self) -> int:
        return sum(table.size for table in self.tables)


@dataclass(frozen=True)
class MemoryEncoder:
    """A column that its node remembers. `absent` gives 1 for a reading that is passed over."""

    memory: Memory
    absent: NumberEncoder
    counting: Counting
    output: NumberEncoder  # of what the node holds

    @property
    def quantizer(self) -> NumericQuantizer:
        return self.output.quantizer

    @property
    def size(self) -> int:
        return self.absent.size + self.output.size

    @property
    def needs_infinity(self) -> bool:
        return self.absent.needs_infinity


ColumnEncoder: TypeAlias = NumberEncoder | TextEncoder | MemoryEncoder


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


def column_encoders(encoder: ColumnEncoder | GroupEncoder) -> tuple[ColumnEncoder, ...]:
    """The encoder of each column that a sensor reads."""
    return encoder.parts if isinstance(encoder, GroupEncoder) else (encoder,)


def encoder_for(
    quantizer: Quantizer,
    meanings: Mapping[str, Meaning],
    readings: Mapping[str, ReadingType],
    memories: Mapping[str, Memory],
) -> ColumnEncoder | GroupEncoder:
    """`meanings` has the columns in use, and `readings` the type of each column."""
    parts = tuple(
        _column_encoder(meanings[part.column], readings[part.column], memories.get(part.column))
        if part.column in meanings
        else _unused(part, readings[part.column])
        for part in parts_of(quantizer)
    )
    if not isinstance(quantizer, GroupQuantizer):
        return parts[0]
    output = quantizer.output
    lookup = smallest_exact(PatternSpace(quantizer.rule, False), lambda s: output.encode(s[:, 0]))
    if isinstance(lookup, Outcomes):
        return GroupEncoder(quantizer, parts, lookup, None)
    score = IntegerReading(lookup.total_size, 1 / lookup.step)
    return GroupEncoder(quantizer, parts, lookup, NumberEncoder(output, restate(output, score)))


def _unused(quantizer: ColumnQuantizer, reading: ReadingType) -> ColumnEncoder:
    """It takes a reading of the column's type, and holds none of the column's values."""
    if isinstance(quantizer, CategoricalQuantizer) and quantizer.holds_text:
        return TextEncoder(CategoricalQuantizer(quantizer.column))
    constant = NumericQuantizer(quantizer.column)
    return NumberEncoder(constant, restate(constant, reading))


def _column_encoder(meaning: Meaning, reading: ReadingType, memory: Memory | None) -> ColumnEncoder:
    if isinstance(meaning, TextMeaning):
        tables = (  # code points sort as UTF-8 does
            Spellings(step, tuple(sorted(levels.items())))
            for step, levels in enumerate(meaning.level_tables)
            if levels
        )
        return TextEncoder(meaning.quantizer, tuple(p for table in tables for p in table.parted()))
    quantizer = meaning.quantizer
    if isinstance(quantizer, CategoricalQuantizer) and long_integers(quantizer):
        raise ValueError(
            f"column {quantizer.column!r} has categories beyond 2**53, which a C reading cannot "
            "tell apart: make it text and fit again"
        )
    numeric = as_numeric(meaning)
    if memory is None:
        return _number_encoder(numeric, reading)
    codes = tuple({repr(code): 1 for code in missing_codes(meaning.conventions)}.items())
    absent = _number_encoder(NumericQuantizer(memory.column, 2, missing=1, special=codes), reading)
    held = IntegerReading(4, memory.unit, 0 if memory.spread else memory.low << FRACTION_BITS)
    output = _number_encoder(numeric, held)
    return MemoryEncoder(memory, absent, Counting.of(memory, reading), output)


def _number_encoder(numeric: NumericQuantizer, reading: ReadingType) -> NumberEncoder:
    rule = restate(numeric, reading)
    if reading == READINGS["double"]:
        narrow = restate(numeric, READINGS["float"])
        if (narrow.cuts, narrow.special) != (rule.cuts, rule.special):
            return NumberEncoder(numeric, rule, narrow)
    return NumberEncoder(numeric, rule)
