"""Bounds on the excess error: Lemma 2 and Theorem 2 of Nguyen, Wainwright and Jordan."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats
from fewbits.checks import whole_number
from fewbits.theory.arrays import elementwise, floats
from fewbits.theory.loss import Loss, LossLike, as_loss

_MOST_ROWS = 10**18


@dataclass(frozen=True)
class Rules:
    """The class of rules that a fit chooses from, as far as the bound needs to know it.

    `log_codings(n)` gives, for each sensor, the logarithm of the number of ways in which it can
    code n rows. `reach` is the largest |γ|; None means just enough for the loss's best margins.
    """

    levels: Sequence[int]
    log_codings: Callable[[int], Sequence[float]]
    additive: bool = False
    reach: float | None = None


@dataclass(frozen=True)
class Bound:
    """With probability 1 − `delta`, the error is within `value` of the best in the class.

    value = (2/c)·(2·estimation + approximation + solver_gap + deviation). `sharpened` is as valid,
    and has a smaller deviation term than the published one.
    """

    value: float
    sharpened: float
    n: int
    delta: float
    c: float
    estimation: float
    deviation: float
    approximation: float
    solver_gap: float
    assumptions: tuple[str, ...]

    @property
    def vacuous(self) -> bool:
        """Whether tossing a coin would meet the bound."""
        return self.value >= 0.5

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        claim = (
            f"excess error ≤ {self.value:.3g} with probability {1 - self.delta:g}, "
            f"from {self.n:,} rows{' (vacuous: a coin does as well)' * self.vacuous}, if"
        )
        return "\n- ".join([claim, *self.assumptions])


def excess_error_bound(
    loss: LossLike, excess_risk: ArrayLike, *, fixed_quantizer: bool = False
) -> Floats:
    """Return the most by which the error can exceed the best, given the excess φ-risk.

    By default both excesses are over the best quantizer too, and only a jointly consistent loss
    has such a bound (Lemma 2). With `fixed_quantizer`, any calibrated loss has one: ψ⁻¹.
    """
    loss, excess = as_loss(loss), floats(excess_risk, "excess_risk", low=0)
    if not fixed_quantizer:
        c = _tent_slope(loss)
        return elementwise(lambda risk: 2 / c * risk, excess)
    _require_calibrated(loss)
    return elementwise(lambda risk: _inverse_psi(loss, risk), excess)


def learning_bound(
    loss: LossLike,
    n: int,
    rules: Rules,
    *,
    delta: float = 0.05,
    approximation: float = 0.0,
    solver_gap: float = 0.0,
) -> Bound:
    """Bound the excess error of the rule with the least φ-risk on n rows (Theorem 2).

    The data cannot show `approximation`, the class's best risk less the best of all, nor
    `solver_gap`, by which the fit missed the least training risk. The result names both.
    """
    loss, n = as_loss(loss), whole_number("n", n, 1, _MOST_ROWS)
    c = _tent_slope(loss)
    if not loss.is_convex:
        raise ValueError(f"Theorem 2 covers only convex losses, and {loss.name} is not convex")
    if not 0 < delta < 1:
        raise ValueError(f"delta must lie strictly between 0 and 1, got {delta}")
    given = float(floats(approximation, "approximation", 0) + floats(solver_gap, "solver_gap", 0))
    reach = abs(float(loss.link(1.0))) if rules.reach is None else rules.reach
    low, high, slope = _extent(loss, reach)
    estimation = _estimation(rules, n, high - low, slope * reach)
    deviation = 2 * max(abs(low), abs(high)) * math.sqrt(2 * math.log(2 / delta) / n)
    sharper = (high - low) * math.sqrt(2 * math.log(1 / delta) / n)
    assumptions = (
        "the rows are independent draws from one distribution, with equal weights",
        f"the class of rules, with |γ| ≤ {reach:.4g}, was fixed before the data were seen",
        f"the approximation error of that class is at most {approximation:g}",
        f"the solver's gap to the least training risk in that class is at most {solver_gap:g}",
    )
    value, sharpened = (2 / c * (2 * estimation + given + last) for last in (deviation, sharper))
    return Bound(
        value, sharpened, n, delta, c, estimation, deviation, approximation, solver_gap, assumptions
    )


def sample_size(loss: LossLike, excess_error: float, rules: Rules, **options: float) -> int:
    """Return the fewest rows for which `learning_bound`, with these options, is `excess_error`."""
    loss, target = as_loss(loss), float(floats(excess_error, "excess_error", 0, 1))

    def bound(n: int) -> float:
        return learning_bound(loss, n, rules, **options).value

    if (least := bound(_MOST_ROWS)) > target:
        raise ValueError(
            f"no sample gives excess_error={target:g}: 10^18 rows still leave {least:.3g}"
        )
    return 1 + bisect_left(range(1, _MOST_ROWS), True, key=lambda n: bound(n) <= target)


def cut_rules(
    sensors: int = 1,
    levels: int = 2,
    fusion: Literal["table", "additive"] = "table",
    reach: float | None = None,
) -> Rules:
    """Describe the rules in which each sensor cuts one fixed column into `levels` intervals."""
    sensors = whole_number("sensors", sensors, 1, 10**4)
    levels = whole_number("levels", levels, 1, 2**16)
    if fusion not in ("table", "additive"):
        raise ValueError(f"fusion must be 'table' or 'additive', got {fusion!r}")
    if reach is not None and not 0 < reach < math.inf:
        raise ValueError(f"reach must be positive and finite, got {reach}")
    return Rules(
        (levels,) * sensors, lambda n: [log_splits(n, levels)] * sensors, fusion != "table", reach
    )


def log_splits(n: int, intervals: int) -> float:
    """Return ln C(n + intervals − 1, intervals − 1): the ways to cut n sorted rows."""
    return float(np.log1p(n / np.arange(1, intervals)).sum())


def _require_calibrated(loss: Loss) -> None:
    if not loss.is_calibrated:
        raise ValueError(f"{loss.name} is not calibrated, so a small risk does not bound its error")


def _tent_slope(loss: Loss) -> float:
    """Return the c of f(u) = −c·min(u, 1) + a·u + b, for a loss that Lemma 2 covers."""
    _require_calibrated(loss)
    if not loss.is_jointly_consistent:
        raise ValueError(
            f"{loss.name} is not equivalent to the 0-1 loss, so its risk does not bound the error "
            "when the quantizer is learned; use hinge, or a bound for a fixed quantizer"
        )
    c = 2 * float(loss.bayes_risk(0.5) - loss.bayes_risk(0.0))
    # The lemma needs ψ(θ) ≥ c·θ/2. A loss that is not convex can undercut that on the wrong side.
    if not loss.is_convex and loss.psi_transform(1e-3) < c / 2 * 1e-3 * (1 - 1e-5):
        raise ValueError(f"Lemma 2 does not cover {loss.name}: a wrong sign costs it too little")
    return c


def _inverse_psi(loss: Loss, risk: Floats) -> Floats:
    low, high = np.zeros_like(risk), np.ones_like(risk)
    for _ in range(44):
        middle = (low + high) / 2
        within = loss.psi_transform(middle) <= risk
        low, high = np.where(within, middle, low), np.where(within, high, middle)
    return np.where(risk > 0, high, 0.0)


def _extent(loss: Loss, reach: float) -> tuple[float, float, float]:
    """Return the least and greatest value, and the steepest slope, of φ on [−reach, reach]."""
    step = 1e-7 * reach
    best = min(abs(float(loss.link(1.0))), reach)
    values = loss([-reach, step - reach, best, reach - step, reach])
    if not np.isfinite(values).all():
        raise ValueError(f"Theorem 2 needs {loss.name} to be finite for margins within ±{reach:g}")
    slope = np.abs(values[[0, -1]] - values[[1, -2]]).max() / step
    return float(values.min()), float(values.max()), float(slope)


def _estimation(rules: Rules, n: int, spread: float, swing: float) -> float:
    """Bound E sup |training risk − risk| by symmetrisation and Massart's finite-class lemma."""
    codings, levels = np.array(rules.log_codings(n)), np.array(rules.levels, dtype=np.float64)
    with np.errstate(over="ignore"):
        table = spread * math.sqrt(2 * (2 * levels.prod() * math.log(2) + codings.sum()) / n)
    if not rules.additive:
        return table
    choices = np.logaddexp.reduce(levels * math.log(2) + codings)
    return min(table, 4 * swing * math.sqrt(2 * choices / n))
