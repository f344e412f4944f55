"""The columns that a fit sees, out of those that it was given."""

from collections.abc import Collection
from dataclasses import dataclass, field
from numbers import Integral

from fewbits.model import Frame
from fewbits.model.frames import Readers


@dataclass(frozen=True)
class View:
    """The `given` columns less those `left_out`, with some passed through `readers`."""

    given: tuple[str, ...]
    left_out: Collection[str] = ()
    readers: Readers = field(default_factory=dict)
    is_ordered: bool = False  # whether the rows are seen as a log, in time order

    @property
    def names(self) -> list[str]:
        return [name for name in self.given if name not in self.left_out]

    def of(self, frame: Frame) -> Frame:
        """What is seen of a frame that holds some or all of the given columns."""
        frame = frame.reading(self.readers) if self.readers else frame
        if any(name in self.left_out for name in frame.names):
            return frame.only(name for name in frame.names if name not in self.left_out)
        return frame

    def find(self, key: object) -> str | None:
        """The given column with this name or position, if there is one."""
        if str(key) in self.given:
            return str(key)
        if isinstance(key, Integral) and 0 <= int(key) < len(self.given):
            return self.given[int(key)]
        return None

    def column_name(self, key: object, parameter: str) -> str:
        """The column that a user means by a name or a position."""
        if (name := self.find(key)) is None:
            raise ValueError(f"{parameter} names the column {key!r}, which the data does not have")
        return name
