"""What a user may say about a file. Each field is also a flag of the command line."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field
from typing import Any


def _setting(metavar: str, meaning: str, default: Any = None) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": meaning})


@dataclass(frozen=True)
class Reading:
    """How a file is written. What is left unset is settled from the file itself."""

    separator: str | None = _setting("CHAR", "What separates the fields: a character, or 'tab'.")
    decimal: str | None = _setting("MARK", "The decimal mark, '.' or ','.")
    encoding: str | None = _setting("NAME", "The text encoding, such as cp1252.")
    header_row: int | None = _setting("N", "The line or row of the column names, from 1.")
    sheet: str | None = _setting("NAME", "The sheet of a workbook.")
    missing: Sequence[str] = _setting("TEXT", "A further spelling of missing. Repeatable.", ())


@dataclass(frozen=True)
class Roles:
    """What the columns of training data are for. Any column not named here is a feature."""

    target: str = _setting("COL", "The column of class labels.", MISSING)
    weight: str | None = _setting("COL", "A column of row weights.")
    drop: Sequence[str] = _setting("COLS", "Columns to leave out, as a,b or repeated.", ())
    categorical: Sequence[str] = _setting("COLS", "Columns to read as categories.", ())
