"""Watch a loss be consistent, or fail to be: the true errors of fits on growing samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import norm, qmc, uniform

from fewbits.arrays import Floats, Ints
from fewbits.checks import listed
from fewbits.estimators.joint import JointClassifier
from fewbits.model import Model
from fewbits.model.quantizers import NumericQuantizer
from fewbits.theory import LossLike, as_loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_POINTS = 2**17  # of a quasi-random grid, where an error has no closed form


class Problem(ABC):
    """Readings whose joint law with the class is known."""

    @abstractmethod
    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Draw X and y, with both classes in it."""

    @abstractmethod
    def grid(self) -> tuple[Floats, Floats, Floats]:
        """Readings that cover the law, and the masses μ and π that each stands for."""

    def least_error(self) -> float:
        """Return the error of the best rule on the readings themselves, with no quantizer."""
        return float(np.minimum(*self.grid()[1:]).sum())

    def error(self, model: Model) -> float:
        """Return the error of a model fitted on a `sample`."""
        X, mu, pi = self.grid()
        return float(np.where(model.predict(X) == model.classes[1], pi, mu).sum())


@dataclass(frozen=True)
class Reading(Problem):
    """A continuous SciPy distribution for each class; or lists of them, for independent readings.

    The errors of one reading are exact.
    """

    negative: Any
    positive: Any
    prior: float = 0.5

    def __post_init__(self) -> None:
        if len(_laws("negative", self.negative)) != len(_laws("positive", self.positive)):
            raise ValueError("negative and positive must list equally many distributions")
        if not 0 < self.prior < 1:
            raise ValueError(f"prior must lie strictly between 0 and 1, got {self.prior}")

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        y = np.append([0, 1], rng.binomial(1, self.prior, rows - 2))
        ranks = rng.random((rows, len(listed(self.negative))))
        return np.where(y[:, None], _at(self.positive, ranks), _at(self.negative, ranks)), y

    def grid(self) -> tuple[Floats, Floats, Floats]:
        ranks = _even_ranks(len(listed(self.negative)))
        X = np.vstack([_at(self.positive, ranks), _at(self.negative, ranks)])
        positive, negative = (
            sum(law.logpdf(x) for law, x in zip(listed(laws), X.T, strict=True))
            for laws in (self.positive, self.negative)
        )
        chances = expit(positive - negative + logit(self.prior))
        masses = np.repeat([self.prior, 1 - self.prior], _POINTS) / _POINTS
        return X, masses * chances, masses * (1 - chances)

    def masses(self, cuts: Floats) -> tuple[Floats, Floats]:
        """Return μ and π for the intervals between one reading's sorted cuts."""
        mu, pi = (np.diff([0, *law.cdf(cuts), 1]) for law in (self.positive, self.negative))
        return self.prior * mu, (1 - self.prior) * pi

    def least_error(self) -> float:
        if isinstance(self.negative, Sequence):
            return super().least_error()
        ranks = np.linspace(0, 1, 20_001)
        cuts = np.union1d(self.negative.ppf(ranks), self.positive.ppf(ranks))
        return float(np.minimum(*self.masses(cuts)).sum())

    def error(self, model: Model) -> float:
        if isinstance(self.negative, Sequence):
            return super().error(model)
        quantizer = model.sensors[0].quantizer
        if not isinstance(quantizer, NumericQuantizer):
            raise ValueError("model must have one numeric sensor")
        mu, pi = self.masses(np.array(quantizer.cuts))
        decided = model.fuse(np.array(quantizer.interval_levels)[:, None])
        return float(np.where(decided == model.classes[1], pi, mu).sum())


@dataclass(frozen=True)
class Boundary(Problem):
    """Independent readings with these `laws`, whose `chance(X)` of the second class is known."""

    laws: Sequence[Any]
    chance: Callable[[Floats], Any]

    def __post_init__(self) -> None:
        _laws("laws", self.laws)

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        X = _at(self.laws, rng.random((rows, len(listed(self.laws)))))
        y = (rng.random(rows) < self.chance(X)).astype(int)
        y[0] = y[0] if y.min() < y.max() else 1 - y[0]
        return X, y

    def grid(self) -> tuple[Floats, Floats, Floats]:
        X = _at(self.laws, _even_ranks(len(listed(self.laws))))
        chances = np.asarray(self.chance(X), np.float64)
        return X, chances / _POINTS, (1 - chances) / _POINTS


def _laws(parameter: str, given: Any) -> list[Any]:
    laws = listed(given)
    if not laws or not all(hasattr(law, name) for law in laws for name in ("pdf", "cdf", "ppf")):
        raise TypeError(f"{parameter} must be a continuous SciPy distribution, such as norm(1)")
    return laws


def _at(laws: Any, ranks: Floats) -> Floats:
    return np.column_stack([law.ppf(own) for law, own in zip(listed(laws), ranks.T, strict=True)])


def _even_ranks(readings: int) -> Floats:
    return np.asarray(qmc.Sobol(readings, scramble=False).random(_POINTS) + 0.5 / _POINTS)


# The best single cut is at 10, with error 5/21. The usual smooth losses cut at 5, and err on 1/3.
OVERLAPPING_UNIFORMS = Reading(negative=uniform(0, 10), positive=uniform(5, 7), prior=1 / 3)
# No fixed number of bits can follow this surface, though the readings decide without error.
SMOOTH_BOUNDARY = Boundary([norm()] * 3, lambda X: X[:, 2] > X[:, 0] * X[:, 1])


@dataclass(frozen=True, eq=False)
class ConsistencyCurves:
    """`excess[loss][i, r]` is the error of repeat r on `sizes[i]` rows, less `least_error`."""

    sizes: Ints
    excess: dict[str, Floats]
    least_error: float

    def plot(self) -> "Figure":
        """Draw each loss's mean and spread against the size of the sample."""
        from fewbits.report.losses import plot_consistency

        return plot_consistency(self)


def consistency_curves(
    losses: Sequence[LossLike] = ("hinge", "logistic", "exponential", "least_squares"),
    reading: Problem = OVERLAPPING_UNIFORMS,
    *,
    sizes: Sequence[int] = (30, 100, 300, 1000, 3000, 10_000, 30_000),
    repeats: int = 20,
    levels: int = 2,
    bits: int | str | None = None,
    random_state: int = 0,
) -> ConsistencyCurves:
    """Fit `JointClassifier` with each loss on the same samples, and integrate its error.

    Each fit is one table of so many `levels` a reading, unless `bits`, such as "auto", is given.
    """
    if isinstance(losses, str):
        raise TypeError(f"losses must be a list, such as [{losses!r}]")
    named = {loss.name: loss for loss in map(as_loss, losses)}
    if not named or len(named) < len(losses):
        raise ValueError("losses must be one or more losses with different names")
    if not len(sizes) or not all(isinstance(rows, Integral) and rows >= 2 for rows in sizes):
        raise ValueError(f"sizes must be whole numbers of at least 2, got {sizes!r}")
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ValueError(f"repeats must be a whole number of at least 1, got {repeats!r}")
    rng, least = np.random.default_rng(random_state), reading.least_error()
    budget: dict[str, Any] = (
        {"levels": levels, "fusion": "table"} if bits is None else {"bits": bits}
    )
    excess = {name: np.empty((len(sizes), repeats)) for name in named}
    for step, repeat in np.ndindex(len(sizes), repeats):
        X, y = reading.sample(sizes[step], rng)
        for name, loss in named.items():
            fit = JointClassifier(loss=loss, **budget).fit(X, y)
            excess[name][step, repeat] = max(reading.error(fit.model_) - least, 0)
    return ConsistencyCurves(np.array(sizes), excess, least)
