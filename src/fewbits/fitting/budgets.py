"""Read the `bits` and `levels` that a user gave."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from fewbits.data.training import whole_number
from fewbits.search.joint.budget import MAX_SENSOR_BITS, Budget

Limit: TypeAlias = int | Mapping[Any, int] | None

_DEFAULT_LEVELS = 4


def budget_of(
    bits: Limit, levels: Limit, sensors: Sequence[str], name_of: Callable[[object, str], str]
) -> Budget:
    """`name_of` finds the sensor that a key of a parameter means.

    A sensor that `bits` leaves out gets none. One that `levels` leaves out has the default
    number, or no limit of its own if `bits` is given.
    """
    default = _DEFAULT_LEVELS if bits is None else 2**MAX_SENSOR_BITS
    most = dict.fromkeys(sensors, default)
    if isinstance(levels, Mapping):
        for key, count in levels.items():
            limit = whole_number(f"levels[{key!r}]", count, 1, 2**MAX_SENSOR_BITS)
            most[name_of(key, "levels")] = limit
    elif levels is not None:
        most = dict.fromkeys(sensors, whole_number("levels", levels, 2, 2**MAX_SENSOR_BITS))
    if isinstance(bits, Mapping):
        given = {
            name_of(key, "bits"): whole_number(f"bits[{key!r}]", count, 0, MAX_SENSOR_BITS)
            for key, count in bits.items()
        }
        most = {name: min(count, 2 ** given.get(name, 0)) for name, count in most.items()}
    total = sum((count - 1).bit_length() for count in most.values())
    if not total:
        raise ValueError("bits and levels leave no sensor a bit: the budget must be at least one")
    if bits is not None and not isinstance(bits, Mapping):
        total = min(total, whole_number("bits", bits, 1))
    return Budget(tuple(most.values()), total)
