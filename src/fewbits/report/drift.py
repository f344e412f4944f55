"""The stability of a stream, whose codes and decisions follow from more than the row at hand."""

from functools import partial

import numpy as np
from msgspec import structs

from fewbits.arrays import Array, Floats
from fewbits.model import Frame
from fewbits.model.frames import Column
from fewbits.model.meanings import missing_codes
from fewbits.model.stability import Shift, Stability, stability
from fewbits.report.sample import ReportRows


def stability_of(old: ReportRows, new: ReportRows) -> Stability:
    """A stream's output is its decision, as its score mostly tells how long a class has lasted."""
    model = old.model
    if model.stream is None:
        return stability(model, old.frame, new.frame)
    forgetful = structs.replace(model, kind="joint", stream=None)
    counts = [np.bincount(rows.decided, minlength=len(model.classes)) for rows in (old, new)]
    decisions = Shift("score", list(map(str, model.classes)), *counts)
    return Stability(decisions, stability(forgetful, _with_gaps(old), _with_gaps(new)).sensors)


def _with_gaps(rows: ReportRows) -> Frame:
    """What the nodes cut, less what they held through missing readings: a dead sensor must show."""
    assert rows.model.stream is not None

    def blank(readings: Array, held: Column) -> Floats:
        is_missing = np.isnan(readings) | np.isin(readings, missing_codes(rows.model.conventions))
        return np.where(is_missing, np.nan, np.asarray(held))

    names = rows.model.stream.memory_of
    return rows.cut.then({name: partial(blank, rows.frame.numbers(name)) for name in names})
