"""Divergences in closed form. They are shortcuts: the tests hold each to the general path."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function, weighted
from fewbits.theory.generators import Generator

LN2 = float(np.log(2))


@dataclass(frozen=True)
class RiskFamily(Generator):
    """The divergence whose cells have least risk `scale·risk(μ, π) + shift·(μ + π)`.

    `conjugate` is Ψ before scaling and shifting, and is asked only for β within `limits`.
    """

    risk: Callable[[Floats, Floats], Floats]
    conjugate: Function
    limits: tuple[float, float]
    scale: float = 1.0
    shift: float = 0.0

    def rescaled(self, scale: float, shift: float = 0.0) -> "RiskFamily":
        """Return the divergence of the loss scale·φ + shift."""
        return replace(self, scale=scale * self.scale, shift=scale * self.shift + shift)

    def cells(self, mu: Floats, pi: Floats) -> Floats:
        total = mu + pi
        return np.where(total > 0, 0.0 - self.scale * self.risk(mu, pi) - self.shift * total, 0.0)

    @property
    def dual_range(self) -> tuple[float, float]:
        low, high = self.limits
        return self.scale * low + self.shift, self.scale * high + self.shift

    def dual(self, beta: Floats) -> Floats:
        plain = np.clip((beta - self.shift) / self.scale, *self.limits) + 0.0
        values = self.scale * self.conjugate(plain) + self.shift
        return np.where(beta < self.dual_range[0], np.inf, values)


def _entropy(mu: Floats, pi: Floats) -> Floats:
    major, minor = np.maximum(mu, pi), np.minimum(mu, pi)
    shared: Floats = (major + minor) * np.log1p(minor / major)
    return shared + weighted(minor, _log_ratio(major, minor))


def _log_ratio(mu: Floats, pi: Floats) -> Floats:
    return np.log(mu) - np.log(pi)


def _entropy_conjugate(beta: Floats) -> Floats:
    return -np.where(beta < LN2, np.log(-np.expm1(-beta)), np.log1p(-np.exp(-beta)))


def _symmetric_kl_conjugate(beta: Floats) -> Floats:
    from scipy.special import wrightomega

    omega: Floats = wrightomega(beta + 1)
    return 1 / omega - np.log(omega) - 1


def _chi_squared_conjugate(beta: Floats) -> Floats:
    return beta * (beta / 4 - 1)


VARIATIONAL = RiskFamily(np.minimum, lambda beta: 1 - beta, (0, 1))
TRIANGULAR = RiskFamily(
    lambda mu, pi: mu * (pi / (mu + pi)), lambda beta: (1 - np.sqrt(beta)) ** 2, (0, 1)
)
HELLINGER = RiskFamily(lambda mu, pi: 2 * np.sqrt(mu) * np.sqrt(pi), np.reciprocal, (0, np.inf))
CAPACITORY = RiskFamily(_entropy, _entropy_conjugate, (0, np.inf))
SYMMETRIC_KL = RiskFamily(
    lambda mu, pi: (pi - mu) * _log_ratio(mu, pi), _symmetric_kl_conjugate, (-np.inf, np.inf)
)

# Each is scaled as in its usual formula, so that it is 0 when μ = π.
DIVERGENCES = {
    "variational": VARIATIONAL.rescaled(2, -1),
    "hellinger": HELLINGER.rescaled(0.5, -0.5),
    "triangular": TRIANGULAR.rescaled(4, -1),
    "capacitory": CAPACITORY.rescaled(1, -LN2),
    "symmetric_kl": SYMMETRIC_KL,
    "kl": RiskFamily(
        lambda mu, pi: -weighted(mu, _log_ratio(mu, pi)),
        lambda beta: np.exp(-beta - 1),
        (-np.inf, np.inf),
    ),
    "chi_squared": RiskFamily(
        lambda mu, pi: (pi - mu) * ((mu - pi) / pi), _chi_squared_conjugate, (-np.inf, 2)
    ),
}
ALIASES = {"js": "capacitory", "iv": "symmetric_kl"}
DIVERGENCE_NAMES = (*DIVERGENCES, *ALIASES)
