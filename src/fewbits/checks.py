"""Check one parameter, with an error that names it."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def whole_number(parameter: str, value: object, least: int, most: float = math.inf) -> int:
    """Check one integer parameter."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if math.isinf(most) else f"from {least} to {most}"
        raise ValueError(f"{parameter} must be a whole number {span}, not {value!r}")
    return int(value)


def real_number(parameter: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    """Check one finite parameter."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (least <= number <= most and math.isfinite(number)):
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        kind = "a finite number" if least == -math.inf else f"a number {span}"
        raise ValueError(f"{parameter} must be {kind}, not {value!r}")
    return number


def flag(parameter: str, value: Any) -> bool:
    """Check one parameter that is true or false."""
    if not isinstance(value, bool | np.bool_ | None):
        raise ValueError(f"{parameter} must be True or False, not {value!r}")
    return bool(value)


def listed(value: Any) -> list[Any]:
    """A parameter that is several things, one, or None for none, as plain Python values."""
    if value is None:
        return []
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def seed_of(random_state: Any) -> int:
    """A whole number as it is; for a `RandomState`, a `Generator` or None, one drawn from it."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return whole_number("random_state", random_state, 0, 2**32 - 1)
