"""From a symmetric divergence to its losses: equation (9) of Nguyen, Wainwright and Jordan."""

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function, UserFunction, vectorised
from fewbits.theory.conditions import bayes_curve, fixed_point, is_affine
from fewbits.theory.generators import Generator
from fewbits.theory.sampling import octaves

_OFFSETS = np.concatenate([[0], octaves(-10, 26, 16), [2.0**200]])


def margin_function(generator: Generator, g: UserFunction | None) -> Function:
    """Return φ: g(u* − α) for α ≤ 0, and Ψ(g(u* + α)) for α > 0."""
    if is_affine(bayes_curve(generator)):
        raise ValueError("f is affine, so it ranks all quantizers alike and gives no useful loss")
    centre = fixed_point(generator)
    rise = np.positive if g is None else _checked(g, centre, generator.dual_range[1])

    def phi(margin: Floats) -> Floats:
        values = rise(centre + np.abs(margin))
        correct = margin > 0
        values[correct] = generator.dual(values[correct])
        return values

    return phi


@np.errstate(all="ignore")
def _checked(g: UserFunction, centre: float, top: float) -> Function:
    points = centre + _OFFSETS
    rise = vectorised(g, "g", centre + np.linspace(0, 2, 9))
    values = rise(points)
    tolerance = 1e-7 * (1 + abs(centre))
    if not abs(values[0] - centre) <= tolerance:
        raise ValueError(
            f"g must have g(u*) = u* at the divergence's fixed_point u* = {centre:.9g}, "
            f"got {values[0]:.9g}"
        )
    # A NaN is an overflow, and harmless, only once g has done its work by reaching β₂.
    broken = np.flatnonzero(np.isnan(values))
    known = values[: broken[0]] if broken.size else values
    falls = np.flatnonzero(np.diff(known) < -tolerance)
    if falls.size:
        raise ValueError(f"g must be increasing, but falls after v = {points[falls[0]]:g}")
    unbounded = known[-1] == np.inf or (not broken.size and known[-1] > known[-2] + 1)
    if not (unbounded or known[-1] >= top - tolerance):
        if broken.size:
            raise ValueError(f"g is NaN at v = {points[broken[0]]:g}")
        raise ValueError(f"g must rise to β₂ = {top:g}, but levels off at {known[-1]:g}")
    return rise
