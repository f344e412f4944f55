"""What narrower readings and rounded scores change, in words for whoever exports them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace

from fewbits.export.encoders import ColumnEncoder, MemoryEncoder, NumberEncoder
from fewbits.export.lookups import PatternSpace
from fewbits.export.readings import IntegerReading, ReadingType
from fewbits.model import Fusion, Model
from fewbits.model.fusion import decide
from fewbits.model.meanings import TextMeaning
from fewbits.model.memory import MOST_COUNTS


def unreachable(encoders: Iterable[ColumnEncoder]) -> list[str]:
    """Name the columns where the type of the reading loses part of the quantizer."""
    readers = (own.absent if isinstance(own, MemoryEncoder) else own for own in encoders)
    return [
        f"no {encoder.rule.reading.c_type} reading of {encoder.quantizer.column!r} reaches some "
        "of its intervals, categories or special values: change its scale or widen the type"
        for encoder in readers
        if isinstance(encoder, NumberEncoder) and not encoder.rule.complete
    ]


def clipped(encoders: Iterable[ColumnEncoder]) -> list[str]:
    """Name the remembered columns whose readings end before a cut, or before their usual values."""
    cautions = []
    for encoder in (own for own in encoders if isinstance(own, MemoryEncoder)):
        memory, reading = encoder.memory, encoder.absent.rule.reading
        if isinstance(reading, IntegerReading):
            usual = (memory.low + MOST_COUNTS // 2) / memory.scale  # a fit centres the counts there
            end = reading.meaning(reading.largest)
            if any(abs(value) > end for value in (usual, *encoder.quantizer.cuts)):
                cautions.append(
                    f"{reading.c_type} readings of {memory.column!r} end at {end:.6g}, short of "
                    "what its memory was made for: lower its scale or widen the type"
                )
    return cautions


def _is_moved(encoder: ColumnEncoder) -> bool:
    if isinstance(encoder, MemoryEncoder):  # which rounds to its own scale in Python too
        return encoder.counting.step > 1
    return (
        isinstance(encoder, NumberEncoder)
        and isinstance(reading := encoder.rule.reading, IntegerReading)
        and any(
            reading.meaning(first - 0.5) != cut
            for first, cut in zip(encoder.rule.cuts, encoder.quantizer.cuts, strict=False)
        )
    )


def moved_cuts(encoders: Iterable[ColumnEncoder]) -> list[str]:
    """Name the columns where rounding to a whole reading can carry a number across a cut."""
    moved = [encoder.quantizer.column for encoder in encoders if _is_moved(encoder)]
    if not moved:
        return []
    return [
        f"rounding {', '.join(map(repr, moved))} to whole readings can change a decision, unless "
        "they are whole already: give data to count the changes, and a scale to keep fractions"
    ]


def changed_patterns(patterns: PatternSpace, stored: Fusion, switch: float) -> list[str]:
    """Say how many patterns of codes rounded scores decide otherwise, or bound where they do."""
    exact = patterns.fusion
    if stored == exact:
        return []
    if switch:
        return [
            "the centre adds up rounded scores from row to row, which can change a decision: "
            "give data to count the changes"
        ]
    if not patterns.can_be_tried:
        pairs = zip(exact.tables, stored.tables, strict=True)
        drift = sum(np.abs(a.array - b.array).max() for a, b in pairs) * min(exact.classes - 1, 2)
        return [f"rounded scores can change a decision that is won by less than {drift:.2g}"]
    changed = int((decide(patterns.scores(exact)) != decide(patterns.scores(stored))).sum())
    message = f"rounded scores change the decision for {changed:,} of {patterns.count:,} patterns"
    return [message] if changed else []


def changed_rows(
    model: Model, stored: Fusion, readings: dict[str, ReadingType], data: Any, groups: Any
) -> list[str]:
    """Say how many rows of `data` the device would decide otherwise."""
    frame = model.frame(data)
    text = {name for name, meaning in model.meanings.items() if isinstance(meaning, TextMeaning)}
    seen = np.zeros((frame.rows, len(model.columns)), dtype=object if text else np.float64)
    for j, column in enumerate(model.columns):
        if column in text:
            values, indices = frame.categories(column)
            seen[:, j] = np.array([*values, None], dtype=object)[indices]
        elif column in model.meanings:
            seen[:, j] = readings[column].held(frame.numbers(column).astype(np.float64))
    # A device is given numbers, so how the cells were written no longer casts doubt on any.
    device = replace(model, fusion=stored, conventions=replace(model.conventions, columns=()))
    codes = int(
        (device.transform(seen, groups) != model.transform(frame, groups)).any(axis=1).sum()
    )
    decisions = int((device.predict(seen, groups) != model.predict(frame, groups)).sum())
    counts = f"the decision in {decisions:,} of {frame.rows:,} rows, and a code in {codes:,}"
    return [f"rounding changes {counts}"] if codes or decisions else []
