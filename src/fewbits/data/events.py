"""Which of two classes is the event: what alarms, points and weights of evidence are about."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from fewbits.arrays import Floats
from fewbits.model import Value
from fewbits.model.spelling import TRUTHS, folded

_RARER = 0.45  # of the weight; nearer to a half, another sample could turn the classes round


class EventWarning(UserWarning):
    """Nothing shows which class is the event, so one was taken."""


def named_event(classes: Sequence[Value], positive: object) -> int:
    """The position of the class that a user names."""
    if len(classes) != 2:
        raise ValueError(f"positive needs two classes, and there are {len(classes)}")
    if not isinstance(positive, str | Real | np.bool_) or positive not in classes:
        raise ValueError(f"positive must be one of the classes {list(classes)}, not {positive!r}")
    return classes.index(positive)


def evident_event(classes: Sequence[Value], totals: Floats) -> int | None:
    """Of two classes with these weights: the one that means one or true, or else is the rarer."""
    numbers = [_number(label) for label in classes]
    if set(numbers) in ({0, 1}, {-1, 1}):
        return numbers.index(1)
    return int(totals.argmin()) if totals.min() < _RARER * totals.sum() else None


def _number(label: Value) -> float | None:
    try:
        return float(TRUTHS.get(folded(label), label) if isinstance(label, str) else label)
    except (ValueError, OverflowError):
        return None
