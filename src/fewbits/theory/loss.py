"""Margin losses, and all that follows from one."""

import re
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats
from fewbits.theory import formula as formulas
from fewbits.theory.arrays import Function, UserFunction, elementwise, floats, vectorised
from fewbits.theory.calibration import calibration, convex_envelope, wrong_sign_cost, zero_one_class
from fewbits.theory.catalogue import CATALOGUE, LOSS_NAMES, Entry
from fewbits.theory.conditions import bayes_curve
from fewbits.theory.construction import margin_function
from fewbits.theory.divergence import Divergence
from fewbits.theory.families import DIVERGENCE_NAMES
from fewbits.theory.generators import Generator, LossGenerator
from fewbits.theory.margins import Margins
from fewbits.theory.shape import convexity
from fewbits.theory.value import CallRecipe, Immutable, describe


class Loss(Immutable):
    """A loss φ of the margin m = y·γ, given as any vectorised NumPy function.

    It need not be convex, smooth or continuous. A function that is NaN, is not vectorised, or
    falls so fast that no risk exists is refused with a ValueError.
    """

    _phi: Function
    _generator: Generator
    _entry: Entry | None = None

    def __init__(self, phi: UserFunction) -> None:
        checked = vectorised(phi, "the loss", np.linspace(-2, 2, 17))
        self._tabulate(checked, describe(phi), (type(self), (phi,)))

    @classmethod
    def named(cls, name: str) -> Self:
        """Return one of `LOSS_NAMES`, with its closed forms."""
        if name not in LOSS_NAMES:
            raise ValueError(f"unknown loss {name!r}; choose from {', '.join(LOSS_NAMES)}")
        entry = CATALOGUE[name]
        return cls.__new__(cls)._fill(
            name, (cls.named, (name,)), _phi=entry.phi, _generator=entry.family, _entry=entry
        )

    @classmethod
    def parse(cls, formula: str) -> Self:
        """Return the loss written as arithmetic in `m`, such as "max(0, 1 - m)**2"."""
        text, phi = formulas.parse(formula)
        return cls.__new__(cls)._tabulate(phi, text, (cls.parse, (text,)))

    @classmethod
    def _inducing(cls, divergence: Divergence, g: UserFunction | None) -> Self:
        generator = divergence.symmetrised().generator
        return cls.__new__(cls)._fill(
            f"loss of {divergence.name}" + ("" if g is None else f" with g = {describe(g)}"),
            (Divergence.loss, (divergence,) if g is None else (divergence, g)),
            _phi=margin_function(generator, g),
            _generator=generator,
        )

    def _tabulate(self, phi: Function, name: str, recipe: CallRecipe) -> Self:
        margins = Margins(phi)
        generator = LossGenerator(margins)
        return self._fill(name, recipe, _phi=phi, _generator=generator, margins=margins)

    def __call__(self, margin: ArrayLike) -> Floats:
        """Return φ(margin)."""
        return elementwise(self._values, floats(margin, "margin"))

    def link(self, eta: ArrayLike) -> Floats:
        """Return a margin that minimises η·φ(α) + (1 − η)·φ(−α); ±inf if none attains it."""
        link = self._entry.link if self._entry else lambda p: self.margins.best(p, 1 - p)[0]
        return elementwise(link, floats(eta, "eta", 0, 1))

    def bayes_risk(self, eta: ArrayLike) -> Floats:
        """Return H(η), the infimum over α of η·φ(α) + (1 − η)·φ(−α)."""
        return elementwise(lambda p: bayes_curve(self._generator, p), floats(eta, "eta", 0, 1))

    def risk(self, mu: ArrayLike, pi: ArrayLike, quantizer: ArrayLike | None = None) -> float:
        """Return the least φ-risk of cells with class masses μ and π, which is −I_f(μ, π).

        With `quantizer[x, z]` = Q(z|x), the masses are those of x and the cells are the levels z.
        """
        return 0.0 - self.divergence(mu, pi, quantizer)

    def psi_transform(self, theta: ArrayLike) -> Floats:
        """Return ψ(θ): with the quantizer fixed, the least excess risk of an excess error θ."""
        return elementwise(self._psi, floats(theta, "theta", 0, 1))

    @cached_property
    def divergence(self) -> Divergence:
        """The f-divergence that the loss induces: f(u) = −inf over α of φ(−α) + u·φ(α)."""
        name = f"divergence of {self.name}"
        return Divergence._of(self._generator, name, (getattr, (self, "divergence")))

    @cached_property
    def is_convex(self) -> bool:
        """Whether φ is convex."""
        return self._entry.convex if self._entry else bool(convexity(self.margins.table, "φ"))

    @cached_property
    def is_calibrated(self) -> bool:
        """Whether, for a fixed quantizer, the least risk brings the least error."""
        return self._entry is not None or bool(calibration(self.margins))

    @cached_property
    def is_jointly_consistent(self) -> bool:
        """Whether the least risk brings the least error when the quantizer is learned too."""
        if self._entry:
            return self._entry.jointly_consistent
        return self.is_calibrated and bool(zero_one_class(self._generator))

    @cached_property
    def margins(self) -> Margins:
        """The table of φ that the numerical methods work from."""
        return Margins(self._phi)

    def _values(self, margin: Floats) -> Floats:
        values = self._phi(margin)
        # A formula may overflow to NaN far out, where its limit is the right value.
        return (
            np.where(np.isnan(values), self.margins(margin), values)
            if np.isnan(values).any()
            else values
        )

    @cached_property
    def _psi(self) -> Function:
        if self._entry is None:
            # For a convex loss the cost is convex already, and needs no envelope.
            cost = partial(wrong_sign_cost, self.margins)
            return cost if self.is_convex else convex_envelope(cost)
        factor = self._entry.psi_factor
        return lambda theta: factor * (self.bayes_risk(0.5) - self.bayes_risk((1 + theta) / 2))


LossLike = str | Loss | UserFunction
DivergenceLike = str | Loss | Divergence


def as_loss(loss: LossLike) -> Loss:
    """Return the `Loss` for a name, a formula in `m`, a NumPy function or a `Loss`."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str):
        return Loss.parse(loss) if _is_formula(loss) else Loss.named(loss)
    if isinstance(loss, Divergence):
        raise TypeError("loss must not be a Divergence; its .loss() gives one that induces it")
    if not callable(loss):
        raise TypeError(
            f"loss must be a name, a formula, a function or a Loss, got {type(loss).__name__}"
        )
    return Loss(loss)


def as_divergence(divergence: DivergenceLike) -> Divergence:
    """Return the `Divergence` for a name, a `Divergence`, or a `Loss` or its name or formula."""
    if isinstance(divergence, Divergence):
        return divergence
    if isinstance(divergence, Loss):
        return divergence.divergence
    if not isinstance(divergence, str):
        raise TypeError(
            f"divergence must be a name, a Divergence or a Loss, got {type(divergence).__name__}"
        )
    if divergence in DIVERGENCE_NAMES or not (divergence in LOSS_NAMES or _is_formula(divergence)):
        return Divergence.named(divergence)
    return as_loss(divergence).divergence


def _is_formula(text: str) -> bool:
    return len(text) > formulas.MAX_CHARACTERS or bool(re.search(r"\bm\b|[(*/+^]", text))
