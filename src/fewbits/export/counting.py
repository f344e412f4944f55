"""How a reading becomes the counts that a node's memory takes, with no rounding of its own."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from fewbits.export.readings import IntegerReading, ReadingType
from fewbits.model.labels import number_text
from fewbits.model.memory import MOST_COUNTS, Memory

# Counts lie within 2**45, so a ratio of scales that is this near to whole moves none by a half.
_SLACK = 2.0**-50


@dataclass(frozen=True)
class Counting:
    """A whole number n is `n * step - low` counts: none up to `below`, and the most past `last`.

    It is an integer reading itself, or a floating one that has been scaled and rounded.
    """

    step: int
    below: int
    last: int

    @classmethod
    def of(cls, memory: Memory, reading: ReadingType) -> "Counting":
        if not isinstance(reading, IntegerReading):
            return cls(1, memory.low, memory.low + MOST_COUNTS)
        step, largest = _step(memory, reading.scale), reading.largest
        ends = (memory.low // step, (memory.low + MOST_COUNTS) // step)
        return cls(step, *(min(max(end, -largest - 1), largest) for end in ends))


def whole_type(reading: ReadingType, memories: Iterable[Memory]) -> IntegerReading:
    """The type of those whole numbers. Half of its range holds all that a float is rounded to."""
    if isinstance(reading, IntegerReading):
        return reading
    return IntegerReading(4 if all(abs(m.low) + MOST_COUNTS < 2**30 for m in memories) else 8)


def _step(memory: Memory, scale: float) -> int:
    """A finer reading can fall on half a count, where Python's rounding error picks the side."""
    ratio = memory.scale / scale
    if not 0.5 < ratio < math.inf or not math.isclose(ratio, round(ratio), rel_tol=_SLACK):
        own = number_text(memory.scale)
        raise ValueError(
            f"column {memory.column!r} is remembered at a scale of {own}, and one of "
            f"{number_text(scale)} has no exact conversion: use {own}, or that over a whole number"
        )
    return round(ratio)
