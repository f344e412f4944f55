"""What a model remembers of how its training file was written."""

from typing import Literal, TypeAlias

from msgspec import Struct

from fewbits.model.frames import Value
from fewbits.model.limits import require

Mark: TypeAlias = Literal[".", ","]


class Notation(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How one column was written, where that was not plainly."""

    column: str
    spellings: tuple[tuple[str, Value | None], ...] = ()  # cells, and the category of each
    decimal: Mark | None = None  # if set, numbers may have signs and groups of digits too
    percent: float | None = None  # if they were percentages, the most that a bare fraction can be
    whole: bool = False  # every point in them parted thousands, so none has a fraction

    def __post_init__(self) -> None:
        require(self.percent is None or self.percent > 0, "a limit on fractions is not positive")


class Conventions(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The flags that the file was read with, and the notation of its columns."""

    missing: tuple[str, ...] = ()
    decimal: Mark | None = None
    encoding: str | None = None
    columns: tuple[Notation, ...] = ()
    exact: bool = False  # of a version 1 model, whose categories match only as they are written
