"""f-divergences between the masses of two classes."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats
from fewbits.theory.arrays import (
    UserFunction,
    elementwise,
    floats,
    masses,
    quantized,
    vectorised,
)
from fewbits.theory.conditions import Conditions, conditions, fixed_point, symmetry
from fewbits.theory.families import ALIASES, DIVERGENCE_NAMES, DIVERGENCES
from fewbits.theory.generators import FunctionGenerator, Generator
from fewbits.theory.value import CallRecipe, Immutable, describe

if TYPE_CHECKING:
    from fewbits.theory.loss import Loss


class Divergence(Immutable):
    """I_f(μ, π) = Σ π·f(μ/π), for a convex NumPy function f on u > 0. f(1) need not be 0.

    μ and π are the masses of the positive and the negative class in each cell.
    """

    generator: Generator

    def __init__(self, f: UserFunction) -> None:
        generator = FunctionGenerator(vectorised(f, "f", np.linspace(0.25, 4, 16)))
        self._fill(describe(f), (type(self), (f,)), generator=generator)

    @classmethod
    def named(cls, name: str) -> Self:
        """Return one of `DIVERGENCE_NAMES`, scaled to be 0 when μ = π."""
        if name not in DIVERGENCE_NAMES:
            known = ", ".join(DIVERGENCE_NAMES)
            raise ValueError(f"unknown divergence {name!r}; choose from {known}")
        name = ALIASES.get(name, name)
        return cls._of(DIVERGENCES[name], name, (cls.named, (name,)))

    @classmethod
    def _of(cls, generator: Generator, name: str, recipe: CallRecipe) -> Self:
        return cls.__new__(cls)._fill(name, recipe, generator=generator)

    def __call__(self, mu: ArrayLike, pi: ArrayLike, quantizer: ArrayLike | None = None) -> float:
        """Return I_f(μ, π), after passing both through `quantizer[x, z]` = Q(z|x) if given."""
        return float(np.sum(self.cells(*quantized(mu, pi, quantizer))))

    def cells(self, mu: ArrayLike, pi: ArrayLike) -> Floats:
        """Return each cell's term: 0 if it is empty, π·f(0+) if μ = 0, and μ·f′(∞) if π = 0."""
        positive, negative = masses(mu, pi)
        return elementwise(lambda flat: self.generator.cells(flat, negative.ravel()), positive)

    def f(self, u: ArrayLike) -> Floats:
        """Return f(u), where f(0) is the limit from the right."""
        return elementwise(self.generator.f, floats(u, "u", 0, np.finfo(np.float64).max))

    def dual(self, beta: ArrayLike) -> Floats:
        """Return Ψ(β) = f*(−β): the least loss on one class that goes with β on the other."""
        return elementwise(self.generator.dual, floats(beta, "beta"))

    @property
    def beta1(self) -> float:
        """β₁ = −f′(∞), below which Ψ is infinite. For a loss, it is inf φ."""
        return self.generator.dual_range[0]

    @property
    def beta2(self) -> float:
        """β₂ = −f′(0+), from which Ψ is constant."""
        return self.generator.dual_range[1]

    @property
    def recession_slope(self) -> float:
        """f′(∞), the limit of f(u)/u."""
        return 0.0 - self.beta1

    @property
    def is_coercive(self) -> bool:
        """Whether f′(∞) is infinite, which makes every loss that induces f unbounded below."""
        return self.recession_slope == np.inf

    @cached_property
    def fixed_point(self) -> float:
        """u*, where Ψ(u*) = u*. It is φ(0) for every loss that `loss` builds."""
        return fixed_point(self.generator)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether I_f(μ, π) = I_f(π, μ) always, which is when some margin loss induces f."""
        return bool(symmetry(self.generator))

    @cached_property
    def conditions(self) -> Conditions:
        """Conditions (i) to (iii) on Ψ, each with a witness if it fails."""
        return conditions(self.generator)

    def symmetrised(self) -> "Divergence":
        """Return (f(u) + u·f(1/u))/2, if that only adds an affine term and so ranks as f does."""
        if self.is_symmetric:
            return self
        mendable = symmetry(self.generator, up_to_affine=True)
        if not mendable:
            raise ValueError(
                f"no margin loss induces {self.name}, or anything equivalent to it: a margin loss "
                f"treats the classes alike, so its divergence is symmetric, but {mendable.reason}"
            )
        original = self.generator
        generator = FunctionGenerator(
            lambda u: (original.f(u) + original.cells(np.ones_like(u), u)) / 2
        )
        return self._of(generator, f"symmetrised {self.name}", (Divergence.symmetrised, (self,)))

    def loss(self, g: UserFunction | None = None) -> "Loss":
        """Return the loss that induces `symmetrised()` and equals g(u* − m) at margins m ≤ 0.

        g must be continuous and increasing, from g(u*) = u* up to β₂ or beyond. The default,
        g(v) = v, always gives a convex loss. Ask the result if it `is_convex` and `is_calibrated`.
        """
        from fewbits.theory.loss import Loss  # Each of the two classes makes the other.

        return Loss._inducing(self, g)
