"""Verdicts on a divergence: whether a margin loss induces it, and what kind of loss."""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.envelope import LowerEnvelope
from fewbits.theory.generators import Generator
from fewbits.theory.shape import Verdict

TOLERANCE = 1e-7
_EDGE = np.geomspace(1e-6, 1e-2, 32, endpoint=False)
_LOWER_HALF = np.concatenate([_EDGE, np.linspace(0.01, 0.5, 491)[:-1]])
POSTERIORS = np.concatenate([_LOWER_HALF, [0.5], 1 - _LOWER_HALF[::-1]])


@dataclass(frozen=True)
class Conditions:
    """Conditions (i) to (iii) on Ψ. A decreasing convex loss induces f just when all three hold."""

    decreasing_and_convex: Verdict
    involution: Verdict
    fixed_point: Verdict

    def __bool__(self) -> bool:
        return bool(self.decreasing_and_convex and self.involution and self.fixed_point)


@np.errstate(all="ignore")
def bayes_curve(generator: Generator, eta: Floats = POSTERIORS) -> Floats:
    """Return H(η) = −(1 − η)·f(η / (1 − η)), the bounded form in which to compare divergences."""
    return -generator.cells(eta, 1 - eta)


def slack(curve: Floats, grain: float = 0.0) -> float:
    """Return the difference below which two values of a Bayes curve count as equal."""
    finite = curve[np.isfinite(curve)]
    return float(TOLERANCE * np.ptp(finite) + (1e-13 + grain) * np.abs(finite).max())


@np.errstate(invalid="ignore")
def symmetry(generator: Generator, *, up_to_affine: bool = False) -> Verdict:
    """Test f(u) = u·f(1/u), allowing a term k·(u − 1) if asked. The witness is a ratio u."""
    curve = bayes_curve(generator)
    skew = np.where(curve == curve[::-1], 0.0, curve - curve[::-1])
    if up_to_affine:
        quarter = np.searchsorted(POSTERIORS, 0.25)
        skew = skew - (2 * POSTERIORS - 1) * skew[quarter] / (2 * POSTERIORS[quarter] - 1)
    excess = np.nan_to_num(np.abs(skew), nan=np.inf) - slack(curve, generator.grain)
    if excess.max() <= 0:
        return Verdict(True)
    eta = POSTERIORS[np.argmax(np.minimum(excess, 1e300) * (POSTERIORS * (1 - POSTERIORS)) ** 2)]
    u = float(eta / (1 - eta))
    term = "a multiple of u − 1" if up_to_affine else "zero"
    return Verdict(False, f"f(u) − u·f(1/u) is not {term}, for example at u = {u:.4g}", u)


def is_affine(curve: Floats) -> bool:
    """Say whether a Bayes curve is a straight line, so that it ranks all quantizers alike."""
    chord = np.interp(POSTERIORS, POSTERIORS[[0, -1]], curve[[0, -1]])
    return bool(np.isfinite(curve).all() and np.abs(curve - chord).max() <= slack(curve))


@np.errstate(all="ignore")
def fixed_point(generator: Generator) -> float:
    """Return u*. Ψ(β) ≤ β just when −f(u) ≤ β·(1 + u) for all u, so u* is the maximum of H."""
    if symmetry(generator):
        return float(bayes_curve(generator, np.array([0.5]))[0]) + 0.0

    def curve(eta: Floats) -> tuple[Floats, Floats]:
        return eta, -bayes_curve(generator, eta)

    nodes = np.concatenate([[0], POSTERIORS, [1]])
    return 0.0 - float(
        LowerEnvelope(curve, nodes, *curve(nodes)).minimise(np.zeros(1), np.ones(1))[1][0]
    )


@np.errstate(all="ignore")
def conditions(generator: Generator) -> Conditions:
    """Test (i) to (iii). The witness against (ii) is a β that Ψ(Ψ(β)) does not return to."""
    low, high = generator.dual_range
    centre = fixed_point(generator)
    curve = bayes_curve(generator)
    interior = Verdict(True)
    if not low + slack(curve) < centre < high - slack(curve):
        reason = f"u* = {centre:.4g} is not strictly between β₁ = {low:.4g} and β₂ = {high:.4g}"
        interior = Verdict(False, reason, centre)
    # (i) needs no test: a supremum of lines with slopes −u ≤ 0 is convex and never rises.
    return Conditions(Verdict(True), _involution(generator), interior)


def _involution(generator: Generator) -> Verdict:
    # Ψ is its own inverse just when f is symmetric, and symmetry is the better conditioned test.
    if symmetry(generator):
        return Verdict(True)
    u = np.geomspace(1 / 16, 16, 65)
    beta = -np.diff(generator.f(u)) / np.diff(u)
    beta = np.concatenate([beta, (beta[1:] + beta[:-1]) / 2])
    beta = beta[np.isfinite(beta)]
    back = generator.dual(generator.dual(beta))
    worst = np.argmax(np.abs(back - beta))
    return Verdict(False, f"Ψ(Ψ({beta[worst]:.4g})) = {back[worst]:.4g}", float(beta[worst]))
