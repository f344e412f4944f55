"""Keep in a model how its training file was written, as far as that bears on a decision."""

from collections.abc import Sequence

from msgspec import structs

from fewbits.model.conventions import Conventions
from fewbits.model.meanings import missing_codes
from fewbits.model.model import Model
from fewbits.model.quantizers import GroupQuantizer, NumericQuantizer, Quantizer


def remembered(model: Model, conventions: Conventions) -> Model:
    """Numbers that mean missing become special values. No spelling of an unlisted value is kept."""
    notations = []
    for own in conventions.columns:
        if meaning := model.meanings.get(own.column):
            known = {None, *getattr(meaning.quantizer, "categories", ())}
            spellings = tuple(pair for pair in own.spellings if pair[1] in known)
            notations.append(structs.replace(own, spellings=spellings))
    codes = missing_codes(conventions)
    sensors = (structs.replace(s, quantizer=_heeding(s.quantizer, codes)) for s in model.sensors)
    kept = structs.replace(conventions, columns=tuple(notations))
    return structs.replace(model, sensors=tuple(sensors), conventions=kept)


def _heeding(quantizer: Quantizer, codes: Sequence[float]) -> Quantizer:
    if isinstance(quantizer, GroupQuantizer):
        return structs.replace(quantizer, parts=tuple(_heeding(p, codes) for p in quantizer.parts))
    if not isinstance(quantizer, NumericQuantizer) or quantizer.levels == 1:
        return quantizer
    special = quantizer.special_levels | dict.fromkeys(codes, quantizer.missing)
    return structs.replace(quantizer, special=tuple((repr(c), k) for c, k in special.items()))
