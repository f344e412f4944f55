"""Keep in a model what its training file's flags said, so that `predict` need not say it again."""

from dataclasses import replace

import polars as pl
from msgspec import structs

from fewbits.files.numbers import parse
from fewbits.files.settings import Reading
from fewbits.model import Conventions, GroupQuantizer, Model, NumericQuantizer, Quantizer


def remembering(model: Model, reading: Reading) -> Model:
    """The model with the flags that change what a cell means.

    Numbers that mean missing also go into the quantizers, so the exports and Python heed them.
    """
    conventions = Conventions(tuple(reading.missing), reading.decimal, reading.encoding)  # type: ignore[arg-type]
    spellings = pl.Series(conventions.missing, dtype=pl.String)
    codes = parse(spellings, reading.decimal or ".").drop_nulls().drop_nans().to_list()
    sensors = (structs.replace(s, quantizer=_heeding(s.quantizer, codes)) for s in model.sensors)
    return structs.replace(model, sensors=tuple(sensors), conventions=conventions)


def recalled(model: Model, reading: Reading) -> Reading:
    """The flags given, with those that the model remembers."""
    known = model.conventions
    return replace(
        reading,
        missing=(*known.missing, *reading.missing),
        usual_decimal=known.decimal,
        usual_encoding=known.encoding,
    )


def _heeding(quantizer: Quantizer, codes: list[float]) -> Quantizer:
    if isinstance(quantizer, GroupQuantizer):
        return structs.replace(quantizer, parts=tuple(_heeding(p, codes) for p in quantizer.parts))
    if not isinstance(quantizer, NumericQuantizer) or quantizer.levels == 1:
        return quantizer
    special = quantizer.special_levels | dict.fromkeys(codes, quantizer.missing)
    return structs.replace(quantizer, special=tuple((repr(c), k) for c, k in special.items()))
