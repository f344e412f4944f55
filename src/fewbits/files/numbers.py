"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 5%."""

from typing import NamedTuple

import polars as pl

from fewbits.files.spelling import TRUTHS, is_missing_number, key
from fewbits.files.table import FileColumn, flag

# Digits in groups, for each decimal mark. Groups of two are the Indian way.
_GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}([, '’]\d{2,3})*[, '’]\d{3}(\.\d*)?(e-2)?$",
    ",": r"^[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?(e-2)?$",
}
_OTHER_MARK = {".": ",", ",": "."}
_LONGEST_MISSING = 16  # characters, with room for spaces


class Numbers(NamedTuple):
    """`values` is null wherever a cell is missing or a word; `words` marks the words."""

    values: pl.Series
    words: pl.Series


def parse(text: pl.Series, mark: str) -> pl.Series:
    """The number that each cell spells with this decimal mark, or null."""
    bare = (
        text.str.normalize("NFKC")
        .str.replace_all(r"\s*[$€£¥₹]\s*|[\x00\u200b\ufeff]", "")
        .str.strip_chars()
        .str.replace(r"^[−–]", "-")
        .str.replace(r"^\((\d[^()]*)\)$|^(\d.*)-$", "-${1}${2}")
        .str.replace(r" ?%$", "e-2")
    )
    ungrouped = bare.str.replace_all(f"[{_OTHER_MARK[mark]} '’]", "")
    return _plain(ungrouped.zip_with(bare.str.contains(_GROUPED[mark]), bare), mark)


def decimal_shown(text: pl.Series) -> str | None:
    """The decimal mark that most of these cells can only be read with, if any."""
    text = text.filter(text.str.contains(r"\d[.,]\d")).unique()
    lead = parse(text, ".").count() - parse(text, ",").count()
    return None if lead == 0 else "." if lead > 0 else ","


def read_numbers(column: FileColumn) -> Numbers:
    """The column as floats, in the file's notation unless only the other one fits."""
    cells, notation = column.cells, column.notation
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        # Through text, a decimal becomes the same float as it would from a CSV file.
        cells = cells.cast(pl.String) if cells.dtype.is_decimal() else cells
        found = Numbers(cells.cast(pl.Float64), pl.repeat(False, len(cells), eager=True))
    else:
        found = _of_text(column)
    if notation.missing:
        codes = parse(pl.Series(notation.missing), notation.decimal or ".").drop_nulls()
        coded = found.values.is_in(codes.to_list()).fill_null(False)
        return Numbers(found.values.set(coded, None), found.words)
    return found


def require_numbers(column: FileColumn, found: Numbers, remedy: str = "") -> pl.Series:
    """The values, if no cell is a word."""
    if not found.words.any():
        return found.values
    word, count = column.first(found.words).strip()[:60], int(found.words.sum())
    others = f" (one of {count:,} such cells)" if count > 1 else ""
    fix = f"pass {flag('missing', word)} if it means missing{remedy}"
    if any(parse(pl.Series([word]), mark).count() for mark in _OTHER_MARK):
        fix = "write all the column's numbers one way; --decimal sets the decimal mark"
    problem = f"should hold numbers, but holds {word!r}{others}: correct it, or {fix}"
    raise column.refusal(problem, found.words)


def read_truths(column: FileColumn, found: Numbers) -> pl.Series | None:
    """The column as booleans, if it holds true and false and no other word or number."""
    if column.cells.dtype == pl.Boolean:
        return column.cells
    if found.values.drop_nans().count() or not found.words.any():
        return None
    text, truths = column.text(), {}
    for word in text.filter(found.words).unique():
        if key(word) not in TRUTHS:
            return None
        truths[word] = TRUTHS[key(word)]
    return text.replace_strict(truths, default=None, return_dtype=pl.Boolean)


def _plain(text: pl.Series, mark: str) -> pl.Series:
    if mark == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False)


def _of_text(column: FileColumn) -> Numbers:
    text, notation = column.text(), column.notation
    mark = notation.decimal or "."
    found = _with_mark(text, mark, notation.missing)
    fits = not found.words.any()
    if notation.stated or (fits and notation.decimal):
        return found
    trusted = fits and notation.point_is_usual
    if not text.str.contains(r"\d,\d" if trusted else r"\d[.,]\d").any():
        return found
    other = _with_mark(text, _OTHER_MARK[mark], notation.missing)
    if fits and not other.words.any():
        differ = found.values.ne_missing(other.values)
        raise column.refusal(
            f"holds {column.first(differ)!r}, and nothing shows whether that is a fraction or "
            "thousands: pass --decimal . or --decimal ,",
            differ,
        )
    return other if other.words.sum() < found.words.sum() else found


def _with_mark(text: pl.Series, mark: str, missing: tuple[str, ...]) -> Numbers:
    values = _plain(text, mark)
    odd = values.is_null() & text.is_not_null()
    if not odd.any():
        return Numbers(values, odd)
    # Only the distinct cells that a plain cast refused go through the slower rules.
    spellings = text.filter(odd).unique()
    parsed = parse(spellings, mark)
    percent = spellings.str.contains("%", literal=True)
    if percent.any() and (values.fill_nan(0) != 0).any():  # is 5 beside 4% five, or 5%?
        parsed = parsed.set(percent, None)
    unparsed = spellings.filter(parsed.is_null())
    words = unparsed.filter(~unparsed.is_in(_missing_among(unparsed, missing)))
    if parsed.count():
        filled = text.replace_strict(spellings, parsed, default=None, return_dtype=pl.Float64)
        values = filled.zip_with(odd, values)
    return Numbers(values, text.is_in(words.implode()).fill_null(False))


def _missing_among(spellings: pl.Series, stated: tuple[str, ...]) -> list[str]:
    keys = set(map(key, stated))
    if not keys:  # spares a column of identifiers a Python call for each cell
        bare = spellings.str.strip_chars()
        spellings = spellings.filter(~bare.str.contains(rf"\d|.{{{_LONGEST_MISSING}}}"))
    return [text for text in spellings if is_missing_number(text) or key(text) in keys]
