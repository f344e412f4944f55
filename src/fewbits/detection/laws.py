"""One interface to SciPy's frozen distributions, its random variables and probability vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from fewbits.arrays import Floats

LawFunction: TypeAlias = Callable[[Any], Floats]

_MOST_VALUES = 2**19  # listed on each side of a discrete distribution's centre
_NEGLIGIBLE = 1e-22
_MOST_UNLISTED = 0.1


@dataclass(frozen=True, eq=False)
class Continuous:
    """A distribution with a density; `support` may be infinite at either end."""

    cdf: LawFunction
    sf: LawFunction
    logpdf: LawFunction
    ppf: LawFunction
    isf: LawFunction
    support: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Discrete:
    """A distribution on sorted `values`, with the mass that lies below and above them all."""

    values: Floats
    logpmf: LawFunction
    below: float = 0.0
    above: float = 0.0


Law: TypeAlias = Continuous | Discrete


def laws_of(given: Any, name: str) -> list[Law] | Law:
    """One law, or a list with one for each sensor. An object given twice is read once."""
    if not _is_sequence(given) or all(isinstance(item, Real) for item in given):
        return _law_of(given, name)
    items = list(given)
    read: dict[int, Law] = {}
    for j, item in enumerate(items):
        if id(item) not in read:
            read[id(item)] = _law_of(item, f"{name}[{j}]")
    return [read[id(item)] for item in items]


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or (hasattr(given, "__array__") and np.ndim(given) > 0)


def _law_of(given: Any, name: str) -> Law:
    if _is_sequence(given):
        return _listed(np.arange(len(given), dtype=np.float64), _probabilities(given, name))
    if hasattr(getattr(given, "dist", given), "xk"):  # rv_discrete(values=...), frozen or not
        table = getattr(given, "dist", given)
        return _listed(table.xk + float(given.support()[0] - table.xk[0]), table.pk)
    if isinstance(given, stats.rv_histogram):  # it has no parameters to freeze
        given = given()
    if isinstance(given, stats.rv_continuous | stats.rv_discrete | type):
        family = given.__name__ if isinstance(given, type) else given.name
        raise ValueError(
            f"{name} is not frozen: call it with its parameters, as in {family}(...), "
            f"instead of passing {family} itself"
        )
    if hasattr(given, "iccdf"):
        return _from_scipy(given, name, given.ccdf, given.icdf, given.iccdf)
    if hasattr(given, "isf") and hasattr(given, "support"):
        return _from_scipy(given, name, given.sf, given.ppf, given.isf)
    raise TypeError(
        f"{name} must be a SciPy distribution of one variable or a vector of probabilities, "
        f"not {type(given).__name__}"
    )


def _probabilities(given: Any, name: str) -> Floats:
    if not all(isinstance(item, Real) for item in given):
        raise TypeError(f"{name} must hold only numbers to be a vector of probabilities")
    vector = np.asarray(given, dtype=np.float64)
    if not (vector >= 0).all():
        raise ValueError(f"{name} holds {vector[~(vector >= 0)][0]}, which is not a probability")
    if abs(vector.sum() - 1) > 1e-6:
        raise ValueError(f"the probabilities of {name} must sum to one, not {vector.sum():.9g}")
    return np.asarray(vector / vector.sum())


def _listed(values: Floats, masses: Floats) -> Discrete:
    def logpmf(points: Floats) -> Floats:
        nearest = np.minimum(values.searchsorted(points), len(values) - 1)
        return np.asarray(np.log(np.where(values[nearest] == points, masses[nearest], 0.0)))

    return Discrete(values, logpmf)


def _from_scipy(given: Any, name: str, sf: LawFunction, ppf: LawFunction, isf: LawFunction) -> Law:
    low, high = given.support()
    if np.ndim(low) or np.ndim(high):
        raise ValueError(f"{name} has arrays as parameters: give a list with one for each sensor")
    median = float(ppf(0.5))
    if not (low <= high and np.isfinite(median)):
        raise ValueError(f"{name} has parameters outside their range")
    # A discrete random variable has a `pdf` too, which is infinite wherever it has mass.
    if not hasattr(given, "pdf") or np.isinf(given.pdf(ppf(np.array([0.3, 0.5, 0.7])))).all():
        return _on_lattice(given, name, median, sf)
    return Continuous(given.cdf, sf, given.logpdf, ppf, isf, (float(low), float(high)))


def _on_lattice(given: Any, name: str, median: float, sf: LawFunction) -> Discrete:
    """List the values outwards from the median until the rest is negligible."""
    low, high = given.support()

    def logpmf(points: Floats) -> Floats:
        return np.asarray(given.logpmf(points), dtype=np.float64)

    reach = 16
    while True:
        values = np.arange(max(low, median - reach), min(high, median + reach) + 0.5)
        masses = np.exp(logpmf(values))
        open_ends = masses[[0, -1]][[values[0] > low, values[-1] < high]]
        complete = (open_ends < _NEGLIGIBLE).all() and masses.sum() > 1 - 1e-9
        if complete or reach == _MOST_VALUES:
            break
        reach *= 2
    if complete:
        return Discrete(values, logpmf)
    below = float(given.cdf(values[0] - 1)) if values[0] > low else 0.0
    above = float(sf(values[-1])) if values[-1] < high else 0.0
    if not below + above <= _MOST_UNLISTED:
        raise ValueError(
            f"{name} is spread over more than {2 * _MOST_VALUES:,} values: "
            "describe it by a continuous distribution"
        )
    return Discrete(values, logpmf, below, above)
