"""The options that `Binner` and `Scorecard` take for each column, checked."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from statistics import NormalDist
from typing import Any, TypeAlias, TypeVar

from fewbits.arrays import Floats
from fewbits.checks import flag, listed, real_number, whole_number
from fewbits.data.training import Training
from fewbits.model import Value
from fewbits.search.column import TRENDS, Limits
from fewbits.theory import Divergence, as_divergence

Option = TypeVar("Option")
PerColumn: TypeAlias = Option | Mapping[Any, Option]

MAX_BINS = 1000
MAX_EXHAUSTIVE = 1000
_RARE_ROWS = 10
_ONE_ROW = 1.5  # or less, with room for weights
_MANY_NAMES = 20  # categories of one row, which are then a list of rows and no rule
_LIKELIHOOD = as_divergence("js")


@dataclass(frozen=True)
class BinOptions:
    """One column's options. The defaults here are for those that `Scorecard` lacks."""

    levels: int
    monotone: str | None
    min_share: float
    special: tuple[tuple[Value, ...], ...]  # a bin for each group of codes
    cuts: tuple[float, ...] | None
    categorical: bool
    min_events: float
    min_non_events: float
    decimals: int | None
    rare: float | None
    merge: bool | tuple[Value, ...]
    min_levels: int
    max_share: float
    max_pvalue: float | None
    divergence: Divergence = _LIKELIHOOD
    exhaustive: int = 32
    row_weights: tuple[float, ...] = (1.0, 1.0)  # in a tally, of one row of each class

    def limits(self, rows: float) -> Limits:
        """The limits on a column with so many rows, missing and special ones included."""
        z = 0.0 if self.max_pvalue is None else -NormalDist().inv_cdf(self.max_pvalue / 2)
        largest = self.max_share * rows if self.max_share < 1 else math.inf
        return Limits(
            self.levels,
            self.min_levels,
            self.min_share * rows,
            largest,
            self.min_events * self.row_weights[1],
            self.min_non_events * self.row_weights[0],
            z,
        )

    def rare_below(self, sizes: Floats) -> float:
        """Categories with fewer rows than this are pooled. `sizes` are theirs, then missing's."""
        if self.rare is not None:
            return float(self.rare * sizes.sum())
        is_a_list = ((sizes[:-1] > 0) & (sizes[:-1] < _ONE_ROW)).sum() >= _MANY_NAMES
        return float(max(min(_RARE_ROWS, self.min_share * sizes.sum()), _ONE_ROW * is_a_list))

    def merges(self, codes: tuple[Value, ...]) -> bool:
        """Whether these special codes, or `("missing",)`, are to join an ordinary bin."""
        return self.merge if isinstance(self.merge, bool) else not set(codes).isdisjoint(self.merge)


def column_options(
    estimator: Any, training: Training, row_weights: Floats
) -> dict[str, BinOptions]:
    """Each column's options, from parameters that are one value or `{column: value}`."""
    shared: dict[str, Any] = {"row_weights": tuple(row_weights.tolist())}
    own: dict[str, dict[str, Any]] = {}
    for parameter, default in _defaults(estimator.__class__).items():
        value = getattr(estimator, parameter)
        if parameter == "categorical" and not isinstance(value, Mapping | bool | None):
            value = dict.fromkeys(listed(value), True)
        check = _CHECKS[parameter]
        shared[parameter] = check(parameter, default if isinstance(value, Mapping) else value)
        for key, given in value.items() if isinstance(value, Mapping) else ():
            name = training.view.column_name(key, parameter)
            own.setdefault(name, {})[parameter] = check(f"{parameter} of {name!r}", given)
    common = BinOptions(**shared)
    options = dict.fromkeys(training.frame.names, common)
    options |= {name: BinOptions(**shared | given) for name, given in own.items()}
    for name, chosen in options.items():
        _check_together(name, chosen, len(training.classes))
    return options


@cache
def _defaults(estimator: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator).parameters
    return {name: parameters[name].default for name in _CHECKS if name in parameters}


def _check_together(name: str, options: BinOptions, classes: int) -> None:
    if options.min_levels > options.levels:
        raise ValueError(
            f"column {name!r}: min_levels={options.min_levels} is above levels={options.levels}"
        )
    if options.min_share > options.max_share:
        raise ValueError(f"column {name!r}: min_share is above max_share")
    if isinstance(options.merge, tuple):
        known = {"missing", *(code for group in options.special for code in group)}
        for code in set(options.merge) - known:
            raise ValueError(
                f'column {name!r}: merge names {code!r}, which is not "missing" or special'
            )
    of_two = {
        "monotone": options.monotone not in (None, "auto"),
        "min_events": options.min_events,
        "min_non_events": options.min_non_events,
        "max_pvalue": options.max_pvalue,
    }
    for parameter, given in of_two.items():
        if given and classes > 2:
            raise ValueError(f"column {name!r}: {parameter} needs two classes, not {classes}")


def _trend(parameter: str, value: Any) -> str | None:
    if value not in (choices := ("auto", *TRENDS)):
        raise ValueError(f"{parameter} must be one of {choices}, not {value!r}")
    return None if value is None else str(value)


def _special(parameter: str, value: Any) -> tuple[tuple[Value, ...], ...]:
    groups = tuple(tuple(listed(group)) for group in listed(value))
    codes = [code for group in groups for code in group]
    for i, code in enumerate(codes):
        if not isinstance(code, str | int | float) or code != code:
            raise ValueError(f"{parameter} must list numbers or text, not {code!r}")
        if code in codes[:i]:
            raise ValueError(f"{parameter} lists the code {code!r} twice")
    return tuple(filter(None, groups))


def _cuts(parameter: str, value: Any) -> tuple[float, ...]:
    cuts = sorted(real_number(f"each of {parameter}", cut, -math.inf) for cut in listed(value))
    if len(set(cuts)) < len(cuts) or len(cuts) >= MAX_BINS:
        raise ValueError(f"{parameter} must list fewer than {MAX_BINS:,} cuts, with no repeats")
    return tuple(cuts)


def _merge(parameter: str, value: Any) -> bool | tuple[Value, ...]:
    return bool(value) if isinstance(value, bool | None) else tuple(listed(value))


def _or_none(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda parameter, value: None if value is None else check(parameter, value)


_share = partial(real_number, most=1)
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "levels": partial(whole_number, least=1, most=MAX_BINS),
    "min_levels": partial(whole_number, least=1, most=MAX_BINS),
    "divergence": lambda parameter, value: as_divergence(value),
    "monotone": _trend,
    "min_share": _share,
    "max_share": _share,
    "min_events": real_number,
    "min_non_events": real_number,
    "max_pvalue": _or_none(partial(real_number, least=1e-300, most=1)),
    "special": _special,
    "merge": _merge,
    "cuts": _or_none(_cuts),
    "decimals": _or_none(partial(whole_number, least=-22, most=22)),
    "categorical": flag,
    "rare": _or_none(_share),
    "exhaustive": partial(whole_number, least=16, most=MAX_EXHAUSTIVE),
}
