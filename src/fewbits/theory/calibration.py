"""Verdicts on a loss: calibration, the ψ-transform, and consistency with a learned quantizer."""

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function
from fewbits.theory.conditions import POSTERIORS, bayes_curve, slack
from fewbits.theory.envelope import lower_hull
from fewbits.theory.generators import Generator
from fewbits.theory.margins import Margins
from fewbits.theory.sampling import ROUNDING, tabulate, typical_height
from fewbits.theory.shape import Verdict

_THETAS = np.concatenate([np.geomspace(1e-4, 1e-2, 16, endpoint=False), np.linspace(0.01, 1, 397)])


@np.errstate(all="ignore")
def wrong_sign_cost(margins: Margins, theta: Floats) -> Floats:
    """Return H⁻(η) − H(η) at η = (1 + θ)/2: the least extra risk of a margin of the wrong sign."""
    major, minor = (1 + theta) / 2, (1 - theta) / 2
    right = margins.best_not_negative(major, minor)[1]
    wrong = margins.best_not_negative(minor, major)[1]
    noise = 4 * ROUNDING * (np.abs(wrong) + abs(margins.at_zero))
    return np.where(wrong - right > noise, wrong - right, 0.0)


def calibration(margins: Margins) -> Verdict:
    """Test that the wrong sign always costs more. The witness is an η at which it does not."""
    costs = wrong_sign_cost(margins, _THETAS)
    # The cost shrinks as θ², so near η = ½ it is lost in the rounding of a large φ(0).
    resolved = np.median(costs) * _THETAS**2 >= 64 * ROUNDING * abs(margins.at_zero)
    failures = _THETAS[(costs == 0) & (resolved | (_THETAS >= 0.01))]
    if not failures.size:
        return Verdict(True)
    eta = float(1 + failures[np.searchsorted(failures, failures[-1] / 2)]) / 2
    return Verdict(False, f"at η = {eta:.6g} a margin of 0 or less is as good as any", eta)


@np.errstate(all="ignore")
def convex_envelope(cost: Function) -> Function:
    """Return the largest convex function below `cost` on [0, 1]."""
    grid = np.linspace(0, 1, 513)
    table = tabulate(cost, grid, 0.0, typical_height(cost(grid[::32])))
    finite = np.flatnonzero(np.isfinite(table.values))
    hull = finite[lower_hull(table.nodes[finite], table.values[finite])]
    nodes, values = table.nodes[hull], table.values[hull]
    # Along a bridge of the hull the chord is the answer; elsewhere the cost itself is lower.
    return lambda theta: np.minimum(np.interp(theta, nodes, values, right=np.inf), cost(theta))


def zero_one_class(generator: Generator) -> Verdict:
    """Test that H is a tent, c·min(η, 1 − η) plus a constant. The witness is an η off the tent."""
    eta = np.concatenate([[0], POSTERIORS[POSTERIORS <= 0.5]])
    curve = bayes_curve(generator, eta)
    if np.isinf(curve[0]):
        return Verdict(False, "H(0) is −inf, so the loss is not equivalent to the 0-1 loss", 0.0)
    if curve[-1] - curve[0] <= slack(curve):
        return Verdict(False, "H is constant, so every quantizer has the same risk", 0.0)
    tent = curve[0] + 2 * eta * (curve[-1] - curve[0])
    worst = np.argmax(curve - tent)
    if curve[worst] - tent[worst] <= slack(curve, generator.grain):
        return Verdict(True)
    reason = (
        f"H({eta[worst]:.3g}) is {curve[worst]:.4g}, "
        f"but would be {tent[worst]:.4g} for a loss equivalent to 0-1"
    )
    return Verdict(False, reason, float(eta[worst]))


@np.errstate(all="ignore")
def overshoot(margins: Margins) -> Verdict:
    """Test A3: passing the smallest minimiser α₀ by ε costs no more than stopping ε short of it.

    The witness is (α₀, ε).
    """
    table = margins.table
    margin, least = margins.best(np.ones(1), np.zeros(1))
    if np.isinf(margin[0]):
        return Verdict(True)
    lowest = table.nodes[table.values <= least[0] + ROUNDING * abs(least[0])]
    start = float(lowest[0] if lowest.size and lowest[0] < margin[0] - 1e-3 else margin[0])
    if start == table.nodes[0]:
        return Verdict(True)
    steps = np.abs(table.nodes - start)
    # α₀ is known to about half of φ's digits, which must not count against a symmetric bowl.
    blur = (1e-6 + np.sqrt(table.grain)) * (abs(start) + steps)
    short = np.maximum(margins(start - steps - blur), margins(start - steps + blur))
    excess = margins(start + steps) - short - (1e-9 + table.grain) * (table.height + np.abs(short))
    failures = steps[(excess > 0) & (start + steps <= table.nodes[-1])]
    if not failures.size:
        return Verdict(True)
    step = float(failures[np.argmin(np.abs(failures - 1))])
    reason = f"φ({start + step:.4g}) > φ({start - step:.4g}), around the minimiser {start:.4g}"
    return Verdict(False, reason, (start, step))
