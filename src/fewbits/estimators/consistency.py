"""Watch a loss be consistent, or fail to be: exact errors of fits on growing samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import uniform

from fewbits.arrays import Floats, Ints
from fewbits.estimators.joint import JointClassifier
from fewbits.model import Model
from fewbits.model.quantizers import NumericQuantizer
from fewbits.theory import LossLike, as_loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Reading:
    """One reading with a known law: a continuous SciPy distribution for each class."""

    negative: Any
    positive: Any
    prior: float = 0.5

    def __post_init__(self) -> None:
        for name in ("negative", "positive"):
            if not all(hasattr(getattr(self, name), method) for method in ("pdf", "cdf", "ppf")):
                raise TypeError(f"{name} must be a continuous SciPy distribution, such as norm(1)")
        if not 0 < self.prior < 1:
            raise ValueError(f"prior must lie strictly between 0 and 1, got {self.prior}")

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Draw X and y. The first two rows are one of each class, so that a fit is possible."""
        y = np.append([0, 1], rng.binomial(1, self.prior, rows - 2))
        rank = rng.random(rows)
        return np.where(y, self.positive.ppf(rank), self.negative.ppf(rank))[:, None], y

    def masses(self, cuts: Floats) -> tuple[Floats, Floats]:
        """Return μ and π for the intervals between sorted cuts."""
        mu, pi = (np.diff([0, *law.cdf(cuts), 1]) for law in (self.positive, self.negative))
        return self.prior * mu, (1 - self.prior) * pi

    def least_error(self) -> float:
        """Return the error of the best rule on the reading itself, with no quantizer."""
        ranks = np.linspace(0, 1, 20_001)
        cuts = np.union1d(self.negative.ppf(ranks), self.positive.ppf(ranks))
        return float(np.minimum(*self.masses(cuts)).sum())

    def error(self, model: Model) -> float:
        """Return the exact error of a model fitted on a `sample`."""
        quantizer = model.sensors[0].quantizer
        if not isinstance(quantizer, NumericQuantizer):
            raise ValueError("model must have one numeric sensor")
        mu, pi = self.masses(np.array(quantizer.cuts))
        decided = model.fuse(np.array(quantizer.interval_levels)[:, None])
        return float(np.where(decided == model.classes[1], pi, mu).sum())


# The best single cut is at 10, with error 5/21. The usual smooth losses cut at 5, and err on 1/3.
OVERLAPPING_UNIFORMS = Reading(negative=uniform(0, 10), positive=uniform(5, 7), prior=1 / 3)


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
    reading: Reading = OVERLAPPING_UNIFORMS,
    *,
    sizes: Sequence[int] = (30, 100, 300, 1000, 3000, 10_000, 30_000),
    repeats: int = 20,
    levels: int = 2,
    random_state: int = 0,
) -> ConsistencyCurves:
    """Fit `JointClassifier` with each loss on the same samples, and integrate its error exactly."""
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
    excess = {name: np.empty((len(sizes), repeats)) for name in named}
    for step, repeat in np.ndindex(len(sizes), repeats):
        X, y = reading.sample(sizes[step], rng)
        for name, loss in named.items():
            fit = JointClassifier(levels=levels, loss=loss, fusion="table").fit(X, y)
            excess[name][step, repeat] = max(reading.error(fit.model_) - least, 0)
    return ConsistencyCurves(np.array(sizes), excess, least)
