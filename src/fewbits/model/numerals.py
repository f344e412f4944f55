"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 5%."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from fewbits.model.conventions import Mark
from fewbits.model.spelling import folded

OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}

# Digits in groups, for each decimal mark. Groups of two are the Indian way.
_GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}([, '’]\d{2,3})*[, '’]\d{3}(\.\d*)?(e-2)?$",
    ",": r"^[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?(e-2)?$",
}
_TWO_WAYS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,eE]*$"


class Numbers(NamedTuple):
    """`values` is null wherever a cell is missing or a word; `words` marks the words."""

    values: pl.Series
    words: pl.Series


def numbers_in(text: pl.Series, mark: Mark, words: Mapping[str, float | None]) -> Numbers:
    """What each cell spells with this decimal mark. The `words`, which are folded, come first."""
    values = _plain(text, mark)
    odd = values.is_null() & text.is_not_null()
    if not odd.any():
        return Numbers(values, odd)
    # Only the distinct cells that a plain cast refused go through the slower rules.
    cells = text.filter(odd).unique()
    parsed = _dressed(cells, mark)
    # Sparing a column of identifiers a Python call for each cell, unless a word could be one.
    is_digital = any(character.isdigit() for word in words for character in word)
    asked = cells if is_digital else cells.filter(~cells.str.contains(r"\d"))
    known = {cell: words[bare] for cell in asked if (bare := folded(cell)) in words}
    if known:
        is_known = cells.is_in(list(known))
        meant = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
        parsed, unknown = meant.zip_with(is_known, parsed), parsed.is_null() & ~is_known
    else:
        unknown = parsed.is_null()
    if parsed.count():
        filled = text.replace_strict(cells, parsed, default=None, return_dtype=pl.Float64)
        values = filled.zip_with(odd, values)
    return Numbers(values, text.is_in(cells.filter(unknown).implode()).fill_null(False))


def reads_two_ways(text: pl.Series) -> pl.Series:
    """Which cells are like 1,234: a fraction with one decimal mark, thousands with the other."""
    return text.str.contains(_TWO_WAYS).fill_null(False)


def mark_shown(text: pl.Series) -> Mark | None:
    """The decimal mark that most of these cells can only be read with, if any."""
    text = text.filter(text.str.contains(r"[.,]\d")).unique()
    lead = _dressed(text, ".").count() - _dressed(text, ",").count() if len(text) else 0
    return None if lead == 0 else "." if lead > 0 else ","


def _plain(text: pl.Series, mark: Mark) -> pl.Series:
    if mark == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False)


def _dressed(text: pl.Series, mark: Mark) -> pl.Series:
    bare = (
        text.str.normalize("NFKC")
        .str.replace_all(r"\s*[$€£¥₹]\s*|[\x00\u200b\ufeff]", "")
        .str.strip_chars()
        .str.replace(r"^[−–]", "-")
        .str.replace(r"^\((\d[^()]*)\)$|^(\d.*)-$", "-${1}${2}")
        .str.replace(r" ?%$", "e-2")
    )
    ungrouped = bare.str.replace_all(f"[{OTHER_MARK[mark]} '’]", "")
    return _plain(ungrouped.zip_with(bare.str.contains(_GROUPED[mark]), bare), mark)
