"""Divergences, and the losses that are built from them."""

from functools import cache

import numpy as np
import pytest
from scipy.special import rel_entr
from tiers import sweep

from fewbits.theory import DIVERGENCE_NAMES, LOSS_NAMES, Divergence, Loss, equivalent
from fewbits.theory.catalogue import CATALOGUE

USUAL = {
    "variational": lambda p, q: np.abs(p - q),
    "hellinger": lambda p, q: (np.sqrt(p) - np.sqrt(q)) ** 2 / 2,
    "triangular": lambda p, q: (p - q) ** 2 / (p + q),
    "capacitory": lambda p, q: rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2),
    "symmetric_kl": lambda p, q: rel_entr(p, q) + rel_entr(q, p),
    "kl": rel_entr,
    "chi_squared": lambda p, q: (p - q) ** 2 / q,
}
USUAL |= {"js": USUAL["capacitory"], "iv": USUAL["symmetric_kl"]}
SYMMETRIC = ["variational", "hellinger", "triangular", "capacitory", "symmetric_kl"]
RATIOS = np.array([0.02, 0.3, 0.9, 1, 1.4, 6, 40])


def both_paths(name):
    return Divergence.named(name), Divergence(lambda u: USUAL[name](u, 1.0))


@cache
def generated(seed):
    """A random mixture of catalogue losses, each with its own slope."""
    rng = np.random.default_rng(seed)
    # Bare functions, since a `Loss` would check its argument at each step of a nested search.
    parts = [CATALOGUE[name].phi for name in rng.choice(LOSS_NAMES, 2)]
    (a, b), (s, t) = rng.uniform(0.3, 2, (2, 2))
    return Loss(lambda m: a * parts[0](s * m) + b * parts[1](t * m))


@pytest.mark.parametrize("name", DIVERGENCE_NAMES)
def test_usual_formulas_with_pure_and_empty_cells(name):
    mu, pi = np.array([0.1, 0.25, 0.3, 0.0, 0.0]), np.array([0.05, 0.25, 0.0, 0.2, 0.0])
    with np.errstate(divide="ignore"):
        expected = [*USUAL[name](mu[:-1], pi[:-1]), 0]
    for divergence in both_paths(name):
        np.testing.assert_allclose(divergence.cells(mu, pi), expected, atol=1e-9)
        assert divergence(mu, pi) == pytest.approx(sum(expected))


@pytest.mark.parametrize("name", DIVERGENCE_NAMES)
def test_closed_forms_agree_with_the_general_path(name):
    closed, general = both_paths(name)
    beta = np.append(np.linspace(-3, 3, 25), closed.beta1 if closed.beta1 > -np.inf else 0)
    np.testing.assert_allclose(general.dual(beta), closed.dual(beta), atol=1e-6)
    for field in ("beta1", "beta2", "fixed_point", "is_symmetric", "is_coercive"):
        assert getattr(general, field) == pytest.approx(getattr(closed, field), abs=1e-6)
    assert closed.dual(closed.fixed_point) == pytest.approx(closed.fixed_point, abs=1e-9)
    assert closed.is_coercive == (name in ("symmetric_kl", "iv", "kl", "chi_squared"))


@pytest.mark.parametrize("source", sweep([*LOSS_NAMES, *range(10)], quick=6))
def test_laws_of_an_induced_divergence(source):
    loss = Loss.named(source) if isinstance(source, str) else generated(source)
    divergence, rng = loss.divergence, np.random.default_rng(0)
    mu, pi = rng.dirichlet(np.ones(12)).reshape(2, 6)
    gamma = loss.link(mu / (mu + pi))
    attained = mu @ loss(gamma) + pi @ loss(-gamma)
    assert loss.risk(mu, pi) == -divergence(mu, pi) == pytest.approx(attained, abs=1e-8)
    assert attained == pytest.approx(-pi @ divergence.f(mu / pi), abs=1e-8)
    for other in rng.normal(0, 2, (20, 6)):
        assert mu @ loss(other) + pi @ loss(-other) >= attained - 1e-9
    for quantizer in (np.eye(3)[rng.integers(3, size=6)], rng.dirichlet(np.ones(4), 6)):
        assert divergence(mu, pi, quantizer) <= divergence(mu, pi) + 1e-12
        assert loss.risk(mu, pi, quantizer=quantizer) == loss.risk(mu @ quantizer, pi @ quantizer)
    low, high = np.clip([divergence.beta1, divergence.beta2], -4, divergence.fixed_point + 4)
    beta = np.linspace(low, high, 12)[1:-1]
    np.testing.assert_allclose(divergence.dual(divergence.dual(beta)), beta, atol=1e-6)


@pytest.mark.parametrize("source", sweep([*SYMMETRIC, 4], quick=2))
@pytest.mark.parametrize("rise", [None, np.expm1, lambda x: 0.3 * x + x**2, np.sqrt])
def test_every_g_gives_back_the_same_f(source, rise):
    named = isinstance(source, str)
    divergence = Divergence.named(source) if named else generated(source).divergence
    centre = divergence.fixed_point
    built = divergence.loss(rise and (lambda v: centre + rise(v - centre)))
    np.testing.assert_allclose(
        Loss(built.__call__).divergence.f(RATIOS), divergence.f(RATIOS), atol=1e-6
    )
    if rise is None:
        assert built.is_convex and built.is_calibrated
        assert built.is_jointly_consistent == equivalent(divergence, "hinge")


def test_a_convex_g_need_not_give_a_convex_loss():
    hellinger = Divergence(lambda u: -2 * np.sqrt(u))
    margin = np.array([-2, -0.5, 0, 0.5, 2])
    np.testing.assert_allclose(hellinger.loss()(margin), [3, 1.5, 1, 1 / 1.5, 1 / 3])
    exponential = hellinger.loss(lambda v: np.exp(v - 1))
    np.testing.assert_allclose(exponential(margin), np.exp(-margin))
    assert exponential.link(0.9) == pytest.approx(np.log(9) / 2, abs=1e-6)
    assert exponential.is_convex
    assert not hellinger.loss(lambda v: 1 + (v - 1) / 10 + (v - 1) ** 2).is_convex


def test_the_three_conditions_do_not_give_calibration():
    divergence = Divergence(lambda u: -np.minimum(np.minimum(u, 1), (1 + u) / 3))
    assert divergence.conditions and divergence.fixed_point == pytest.approx(1 / 3)
    np.testing.assert_allclose(divergence.dual([0.1, 0.6, 2]), [0.8, 0.2, 0], atol=1e-9)
    assert divergence.loss().is_convex and not divergence.loss().is_calibrated


@pytest.mark.parametrize(
    ("f", "like"),
    [(lambda u: np.maximum(u - 1, 0), "hinge"), (lambda u: 1 - np.sqrt(u), "exponential")],
)
def test_an_affine_skew_is_removed(f, like):
    skewed = Divergence(f)
    assert not skewed.is_symmetric and not skewed.conditions.involution
    np.testing.assert_allclose(
        skewed.symmetrised().f(RATIOS), (f(RATIOS) + RATIOS * f(1 / RATIOS)) / 2, atol=1e-12
    )
    assert skewed.symmetrised().conditions
    assert equivalent(Loss(skewed.loss().__call__), like)


@pytest.mark.parametrize("name", ["kl", "chi_squared"])
def test_one_sided_divergences_have_no_loss(name):
    for divergence in both_paths(name):
        beta = divergence.conditions.involution.witness
        assert abs(divergence.dual(divergence.dual(beta)) - beta) > 0.01
        with pytest.raises(ValueError, match=r"no margin loss induces.*symmetric"):
            divergence.loss()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Divergence(np.sqrt), "must be convex"),
        (lambda: Divergence(lambda u: np.minimum(u, 1)), "must be convex"),
        (lambda: Divergence(lambda u: np.log(u - 1)), "NaN"),
        (lambda: Divergence(lambda u: max(u, 1)), "vectorised"),
        (lambda: Divergence(lambda u: 2 * u + 2).loss(), "affine"),
        (lambda: Divergence.named("hellinger").loss(np.exp), "fixed_point"),
        (lambda: Divergence.named("hellinger").loss(np.sin), "increasing"),
        (lambda: Divergence.named("hellinger").loss(np.tanh), "levels off"),
        (lambda: Divergence.named("hellinger").loss(np.arcsin), "NaN"),
        (lambda: Divergence.named("gini"), "choose from variational"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_an_affine_f_has_no_interior_fixed_point():
    assert not Divergence(lambda u: 2 * u + 2).conditions.fixed_point
