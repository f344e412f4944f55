"""Losses in closed form. They are shortcuts: the tests hold each to the general path."""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function
from fewbits.theory.families import (
    CAPACITORY,
    HELLINGER,
    LN2,
    SYMMETRIC_KL,
    TRIANGULAR,
    VARIATIONAL,
    RiskFamily,
)


@dataclass(frozen=True)
class Entry:
    """A calibrated loss whose ψ-transform is psi_factor·(H(½) − H((1 + θ)/2))."""

    phi: Function
    link: Function
    family: RiskFamily
    convex: bool
    psi_factor: float = 1.0

    @property
    def jointly_consistent(self) -> bool:
        """Say whether the loss is in the class of the 0-1 loss."""
        return self.family.risk is VARIATIONAL.risk


def softplus(x: Floats) -> Floats:
    """Return ln(1 + eˣ) without overflow."""
    return np.logaddexp(0.0, x)


def sigmoid(x: Floats) -> Floats:
    """Return 1 / (1 + e⁻ˣ)."""
    odds: Floats = np.exp(-x)
    return 1 / (1 + odds)


def _hinge(margin: Floats) -> Floats:
    return np.maximum(1 - margin, 0)


def _logit(eta: Floats) -> Floats:
    return np.log(eta) - np.log1p(-eta)


def _half_logit(eta: Floats) -> Floats:
    return _logit(eta) / 2


def _linear(eta: Floats) -> Floats:
    return 2 * eta - 1


def _step(size: float, tie: float = 0.0) -> Function:
    return lambda eta: np.where(eta == 0.5, tie, np.copysign(size, eta - 0.5))


CATALOGUE = {
    "zero_one": Entry(lambda m: np.heaviside(-m, 1), _step(1, -1), VARIATIONAL, False, 2),
    "hinge": Entry(_hinge, _step(1), VARIATIONAL.rescaled(2), True),
    "exponential": Entry(lambda m: np.exp(-m), _half_logit, HELLINGER, True),
    "logistic": Entry(lambda m: softplus(-m), _logit, CAPACITORY, True),
    "logistic_base2": Entry(
        lambda m: softplus(-m) / LN2, _logit, CAPACITORY.rescaled(1 / LN2), True
    ),
    "least_squares": Entry(lambda m: (1 - m) ** 2, _linear, TRIANGULAR.rescaled(4), True),
    "squared_hinge": Entry(lambda m: _hinge(m) ** 2, _linear, TRIANGULAR.rescaled(4), True),
    "modified_huber": Entry(
        lambda m: np.where(m < -1, -4 * m, _hinge(m) ** 2), _linear, TRIANGULAR.rescaled(4), True
    ),
    "symmetric_kl": Entry(lambda m: np.expm1(-m) - m, _logit, SYMMETRIC_KL, True),
    "eq10_constructed": Entry(
        lambda m: np.where(m <= 0, np.exp(-m), np.maximum(2 - np.exp(m), 0)),
        _step(LN2),
        VARIATIONAL.rescaled(2),
        False,
    ),
    "eq10_printed": Entry(
        lambda m: np.where(m <= 0, 2 - np.exp(m), np.exp(-m)),
        _step(np.inf),
        VARIATIONAL.rescaled(2),
        False,
    ),
    "ramp": Entry(lambda m: np.minimum(_hinge(m), 1), _step(1, -1), VARIATIONAL, False, 2),
    "sigmoid": Entry(lambda m: sigmoid(-m), _step(np.inf), VARIATIONAL, False),
    "savage": Entry(lambda m: sigmoid(-2 * m) ** 2, _half_logit, TRIANGULAR, False),
}
LOSS_NAMES = tuple(CATALOGUE)
