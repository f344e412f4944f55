"""Decide what a column of training data holds: numbers, categories, or nothing to learn from."""

import re
from collections import Counter

import polars as pl

from fewbits.files.kinds import Kind, as_codes, exact_numbers, respelled
from fewbits.files.numbers import Numbers, read_numbers, read_truths
from fewbits.files.spelling import key, missing_categories, tidy
from fewbits.files.table import FileColumn, blank, flag, warn

MOST_CATEGORIES = 1000  # unless the user says that the column is categorical
_FEWEST_IDENTIFIERS = 20  # fewer distinct values than this say nothing either way
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row|unnamed: \d+)|.*[a-z](Id|ID)")
_DATE = r"^\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?$"


def feature(column: FileColumn, role: str | None) -> pl.Series | None:
    """The column as numbers or tidy categories, or None, with a warning, if it is neither."""
    if role == "--categorical":
        return _as_written(column)
    if role == "--numeric":
        return exact_numbers(column, read_numbers(column))
    if not column.name:
        if not blank(column.cells).all():
            warn(f"{column.source}: left out a column that has no name")
        return None
    dtype = column.cells.dtype
    if dtype.is_temporal() or dtype.is_nested() or dtype == pl.Binary:
        _leave_out(column, f"holds {dtype.base_type()} values", None)
        return None
    found = read_numbers(column)
    if (truths := read_truths(column, found)) is not None:
        return truths
    if _is_numeric(column, found):
        values = exact_numbers(column, found)
        if not _numbers_rows(column.name, values):
            return values
        _leave_out(column, "looks like an identifier", "numeric")
    elif reason := _not_categories(column.text().filter(found.words)):
        _leave_out(column, reason, "categorical")
    else:
        return _categories(column)
    return None


def _as_written(column: FileColumn) -> pl.Series:
    """A column that the user calls categorical: codes as numbers, and text only trimmed."""
    codes = as_codes(column, read_numbers(column))
    return Kind((), as_written=True).read(column)[0] if codes is None else codes


def labels(column: FileColumn, *, as_written: bool) -> pl.Series:
    """The target, which must have a class in every row."""
    if as_written:
        values = _as_written(column)
    else:
        found = read_numbers(column)
        if found.words.any() and _is_numeric(column, found):
            exact_numbers(column, found)
        codes = as_codes(column, found)
        values = _categories(column, is_target=True) if codes is None else codes
    return require_labels(column, values, f", or pass {flag('categorical', column.name)}")


def kind_of(values: pl.Series, *, as_written: bool, is_target: bool = False) -> Kind:
    """How to read more rows of a column of which `feature` or `labels` gave these."""
    is_numeric = values.dtype != pl.String and not as_written and not is_target
    return Kind(None if is_numeric else tuple(values.drop_nulls().unique().sort()), as_written)


def require_labels(column: FileColumn, values: pl.Series, remedy: str = "") -> pl.Series:
    if values.has_nulls():
        cell = column.first(values.is_null()).strip()
        spelled = f" ({cell!r}): remove the row{remedy}" if cell else ": remove the row"
        raise column.refusal(f"is the target, and a label is missing{spelled}", values.is_null())
    return values


def _is_numeric(column: FileColumn, found: Numbers) -> bool:
    """Whether at least half of the cells, or most of the distinct values, are numbers."""
    if not found.words.any():
        return True
    values = found.values.drop_nulls().drop_nans()
    words = column.text().filter(found.words)
    return len(values) >= len(words) or values.n_unique() > words.n_unique()


def _numbers_rows(name: str, values: pl.Series) -> bool:
    if not _IDENTIFIER_NAME.fullmatch(name) or len(values) < _FEWEST_IDENTIFIERS:
        return False
    return values.n_unique() == len(values) and bool((values == values.floor()).all())


def _not_categories(words: pl.Series) -> str | None:
    distinct = words.unique()
    if distinct.str.contains(_DATE).all():
        return "holds dates"
    count = len(distinct)
    if count > MOST_CATEGORIES or (count >= _FEWEST_IDENTIFIERS and 2 * count > len(words)):
        return f"looks like an identifier, with {count:,} different values"
    return None


def _leave_out(column: FileColumn, reason: str, remedy: str | None) -> None:
    use = f"; pass {flag(remedy, column.name)} to use it" if remedy else ""
    warn(f"left out column {column.name!r}, which {reason}{use}")


def _categories(column: FileColumn, *, is_target: bool = False) -> pl.Series:
    """Each value in its commonest spelling, the first in sorted order on a tie."""
    text = column.text()
    written: dict[str, int] = dict(text.drop_nulls().alias("text").value_counts().iter_rows())
    stated = set(map(key, column.notation.missing))
    missing = missing_categories(written) | {t for t in written if key(t) in stated}
    # To SQL and to other readers these are categories, which the model will not have seen.
    marks = sorted(t for t in map(tidy, missing) if t and key(t) not in stated)
    if marks and not is_target:  # where missing is an error
        warn(
            f"column {column.name!r}: read {marks[0]!r} as missing; "
            f"pass {flag('categorical', column.name)} to make it a category"
        )
    counts: Counter[str] = Counter()
    for spelling in written.keys() - missing:
        counts[tidy(spelling)] += written[spelling]
    usual: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        usual.setdefault(key(spelling), spelling)
    if merged := sorted(counts.keys() - usual.values()):
        warn(
            f"column {column.name!r}: read {merged[0]!r} as {usual[key(merged[0])]!r}; "
            f"pass {flag('categorical', column.name)} to keep such spellings apart"
        )
    return respelled(text, {t: None if t in missing else usual[key(t)] for t in written})
