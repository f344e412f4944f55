"""Columns that name or date the rows, and so say nothing about new ones.

The reader of files and the estimators leave them out by these same rules.
"""

import re
from collections.abc import Collection

from fewbits.model.spelling import MISSING, folded

MOST_CATEGORIES = 1000  # unless the user says that the column is categorical

_FEWEST_IDENTIFIERS = 20  # fewer distinct values than this say nothing either way
_TIES = 50  # that readings so crowded would have, where an identifier has none
_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row|unnamed: \d+)|.*[a-z](Id|ID)")
_PERSONAL = re.compile(
    r"\s*([^@\s]+@[^@\s]+\.\w+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})\s*", re.IGNORECASE
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[-/. ]*{_MONTH}[-/., ]*(\d\d){{1,2}}|{_MONTH}[-/. ]+\d\d?[-/, ]+\d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?)([ T].*)?",
    re.IGNORECASE,
)


def why_not_categories(values: Collection[str], rows: float) -> str | None:
    """Why a column with these distinct texts, in so many rows, is left out; None if it is not."""
    if values and all(map(_DATE.fullmatch, values)):
        return "holds dates"
    count = len(values)
    if count > MOST_CATEGORIES:
        return f"looks like an identifier, with over {MOST_CATEGORIES:,} different values"
    # However often they recur, e-mail addresses and UUIDs name someone.
    if count >= _FEWEST_IDENTIFIERS and (2 * count > rows or _are_personal(values)):
        return f"looks like an identifier, with {count:,} different values"
    return None


def numbers_the_rows(name: str, rows: float, low: float, high: float) -> bool:
    """Whether whole numbers from `low` to `high`, in which no tie was seen, are an identifier."""
    span = high - low + 1
    if not _FEWEST_IDENTIFIERS <= rows <= span:
        return False
    return rows**2 / (2 * span) >= _TIES or bool(_NAME.fullmatch(name))


def _are_personal(values: Collection[str]) -> bool:
    return all(_PERSONAL.fullmatch(value) or folded(value) in MISSING for value in values)
