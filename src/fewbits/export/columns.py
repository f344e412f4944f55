"""What C and SQL, which give each column one type, need to know about a model's columns."""

from fewbits.model import (
    CategoricalQuantizer,
    ColumnQuantizer,
    Model,
    NumericQuantizer,
    parts_of,
)


def column_quantizers(model: Model) -> list[ColumnQuantizer]:
    return [part for sensor in model.sensors for part in parts_of(sensor.quantizer)]


def holds_text(quantizer: ColumnQuantizer) -> bool:
    """Whether the column is text. One that holds both text and numbers has no type."""
    if isinstance(quantizer, NumericQuantizer):
        return False
    kinds = {isinstance(category, str) for category in quantizer.categories}
    if len(kinds) > 1 and quantizer.levels > 1:
        raise ValueError(
            f"column {quantizer.column!r} mixes text and numbers, but an export gives a column "
            "one type: make it all text and fit again"
        )
    return True in kinds


def holds_long_integers(quantizer: ColumnQuantizer) -> bool:
    """Whether some category is an integer that a double could confuse with its neighbour."""
    return isinstance(quantizer, CategoricalQuantizer) and any(
        isinstance(category, int) and abs(category) >= 2**53 for category in quantizer.categories
    )


def as_numeric(quantizer: ColumnQuantizer) -> NumericQuantizer:
    """The same rule for a column of numbers: a numeric category is just a special value."""
    if isinstance(quantizer, NumericQuantizer):
        return quantizer
    unseen = quantizer.unseen
    special = tuple((repr(float(c)), k) for c, k in quantizer.level_of.items() if k != unseen)
    return NumericQuantizer(
        quantizer.column, quantizer.levels, (), (unseen,), quantizer.missing, special
    )


def checked_text(text: str) -> str:
    """Text that C strings and SQL statements can carry."""
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which neither C nor SQL text can")
    return text
