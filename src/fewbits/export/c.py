"""A model as one C99 header, with no allocation and no library to link."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any, TypeAlias

import jinja2

from fewbits.export import c_text, rounding
from fewbits.export.columns import meanings_of
from fewbits.export.encoders import (
    ColumnEncoder,
    GroupEncoder,
    NumberEncoder,
    TextEncoder,
    encoder_for,
)
from fewbits.export.lookups import (
    SCORE_BITS,
    FusionLookup,
    Outcomes,
    PatternSpace,
    Sums,
    narrowest,
    rounded,
    smallest_exact,
)
from fewbits.export.readings import READINGS, IntegerReading, ReadingType
from fewbits.model import Model
from fewbits.model.fusion import decide
from fewbits.model.labels import number_text
from fewbits.model.spelling import BLANKS

Scale: TypeAlias = float | Mapping[str, float]


@dataclass(frozen=True)
class Header:
    """C text, the bytes of constants that each part needs, and what rounding changes."""

    text: str
    sensor_bytes: dict[str, int]
    fusion_bytes: int
    cautions: tuple[str, ...]

    @property
    def table_bytes(self) -> int:
        return sum(self.sensor_bytes.values()) + self.fusion_bytes


def to_c(model: Model, name: str = "model", **options: Any) -> str:
    """The text of `c_header`, with a warning for each of its cautions."""
    header = c_header(model, name, **options)
    for caution in header.cautions:
        warnings.warn(caution, stacklevel=3)
    return header.text


def c_header(
    model: Model,
    name: str = "model",
    *,
    readings: str = "double",
    scale: Scale = 1,
    score_bits: int | None = None,
    lost: bool | None = None,
    data: Any = None,
) -> Header:
    """Write an encoder for each sensor, the packing of codes, and the fusion centre.

    name: starts every identifier, as in `name_predict`.
    readings: "double", "float", or for no floating point at all "int32" or "int16".
    scale: an integer reading is the number times this; one factor, or {column: factor}.
    score_bits: store scores in at most 8, 16, 32 or 64 bits and add `name_scores`. The default
        is the smallest storage that changes no decision.
    lost: also decide when messages are lost. The default is whether the model was made for that.
    data: rows on which to count the decisions that rounding changes.
    """
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a letter and then letters, digits or _, not {name!r}")
    types = _column_types(model, readings, scale)
    if lost is None:
        lost = any(axis.lost is not None for table in model.fusion.tables for axis in table.axes)
    patterns = PatternSpace(model.lossy_fusion if lost else model.fusion, bool(lost))
    lookup = _fusion_lookup(patterns, score_bits)
    meanings = meanings_of(model)
    encoders = [encoder_for(sensor.quantizer, meanings, types) for sensor in model.sensors]
    columns = [c for e in encoders for c in (e.parts if isinstance(e, GroupEncoder) else [e])]
    cautions = _cautions(model, columns, patterns, lookup, types, data)
    text = _template().render(
        name=name,
        NAME=name.upper(),
        model=model,
        reading=READINGS[readings],
        types=types,
        encoders=encoders,
        columns=columns,
        lookup=lookup,
        lost=lost,
        cautions=cautions,
        fractions=[column for column, meaning in meanings.items() if meaning.notation.percent],
        blanks=[blank.encode() for blank in BLANKS],
        sensor_words=c_text.identifiers(model.bits),
        column_words=c_text.identifiers(model.columns),
    )
    sizes = {sensor: encoder.size for sensor, encoder in zip(model.bits, encoders, strict=True)}
    return Header(text, sizes, lookup.size, tuple(cautions))


def _column_types(model: Model, readings: str, scale: Scale) -> dict[str, ReadingType]:
    if readings not in READINGS:
        raise ValueError(f"readings must be one of {', '.join(READINGS)}, not {readings!r}")
    reading = READINGS[readings]
    scales = scale if isinstance(scale, Mapping) else dict.fromkeys(model.columns, scale)
    types = dict.fromkeys(model.columns, reading)
    for column, factor in scales.items():
        if column not in types:
            raise ValueError(f"scale names the column {column!r}, which the model does not have")
        if not isinstance(factor, Real) or not 0 < float(factor) < math.inf:
            raise ValueError(f"scale must be a positive number, not {factor!r}")
        if isinstance(reading, IntegerReading):
            types[column] = IntegerReading(reading.size, float(factor))
        elif factor != 1:
            raise ValueError(f"scale is for int32 or int16 readings, not for {readings}")
    return types


def _fusion_lookup(patterns: PatternSpace, score_bits: int | None) -> FusionLookup:
    if score_bits is None:
        return smallest_exact(patterns, decide)
    if score_bits not in SCORE_BITS:
        raise ValueError(f"score_bits must be 8, 16, 32 or 64, not {score_bits!r}")
    return Sums.of(rounded(patterns.fusion, int(score_bits)), patterns.lost)


def _cautions(
    model: Model,
    columns: Iterable[ColumnEncoder],
    patterns: PatternSpace,
    lookup: FusionLookup,
    types: dict[str, ReadingType],
    data: Any,
) -> list[str]:
    numbers = [column for column in columns if isinstance(column, NumberEncoder)]
    stored = lookup.fusion if isinstance(lookup, Sums) else patterns.fusion
    cautions = rounding.unreachable(numbers)
    if data is not None:
        return cautions + rounding.changed_rows(model, stored, types, data)
    return cautions + rounding.moved_cuts(numbers) + rounding.changed_patterns(patterns, stored)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fewbits.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        quoted=lambda value: c_text.string(str(value)),
        remark=c_text.remark,
        initializer=c_text.initializer,
        number_text=number_text,
        narrowest=narrowest,
        literals=lambda values, reading, prefix: [reading.literal(v, prefix) for v in values],
    )
    environment.tests.update(
        text=lambda encoder: isinstance(encoder, TextEncoder),
        group=lambda encoder: isinstance(encoder, GroupEncoder),
        outcomes=lambda lookup: isinstance(lookup, Outcomes),
        whole=lambda reading: isinstance(reading, IntegerReading),
    )
    return environment.get_template("header.h.jinja")
