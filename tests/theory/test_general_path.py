"""Losses outside the catalogue, against closed forms and a brute-force search."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial import ConvexHull
from scipy.special import expit, ndtr
from tiers import sweep

from fewbits.theory import LOSS_NAMES, Divergence, Loss, diagnose, equivalence, equivalent

ETAS = np.array([0, 0.01, 0.07, 0.2, 0.37, 0.499, 0.5, 0.55, 0.68, 0.83, 0.96, 0.999, 1])


def rough_loss(seed):
    """A random loss with bumps, kinks and jumps, and the places where it breaks."""
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.uniform(-4, 4, 6))
    heights = np.sort(rng.uniform(0, 3, 6))[::-1] + rng.normal(0, 0.3, 6)
    jumps, sizes = rng.uniform(-3, 3, 2), rng.normal(0, 0.3, 2) * (seed % 2)
    centre, depth = rng.uniform(-3, 3), rng.uniform(-1, 1) * (seed % 3 > 0)

    def phi(m):
        steps = sizes[0] * (m < jumps[0]) + sizes[1] * (m <= jumps[1])
        return np.interp(m, knots, heights) + steps + depth * np.exp(-4 * (m - centre) ** 2)

    return phi, np.concatenate([knots, jumps])


def brute_force(phi, breaks, eta, high=8.0):
    """Minimise on each smooth piece, ends included."""

    def risk(m):
        return eta * phi(m) + (1 - eta) * phi(-m)

    ends = np.concatenate([breaks, -breaks])
    grid = np.unique([*np.linspace(-8, 8, 1601), 0, *ends, *(ends - 1e-11), *(ends + 1e-11)])
    grid = grid[grid <= high]
    values = risk(grid)
    dips = np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:])) + 1
    dips = dips[values[dips] < values.min() + 1e-3][:12]
    polished = [minimize_scalar(risk, bounds=grid[[i - 1, i + 1]]).fun for i in dips]
    return min([values.min(), *polished])


@pytest.mark.parametrize("seed", sweep(range(30), quick=6))
def test_rough_losses_agree_with_brute_force(seed):
    phi, breaks = rough_loss(seed)
    loss = Loss(phi)
    expected = [brute_force(phi, breaks, eta) for eta in ETAS]
    np.testing.assert_allclose(loss.bayes_risk(ETAS), expected, atol=1e-7)
    margin = loss.link(ETAS)
    np.testing.assert_allclose(ETAS * phi(margin) + (1 - ETAS) * phi(-margin), expected, atol=1e-7)


@pytest.mark.parametrize("seed", sweep(range(12), quick=2))
def test_verdicts_on_rough_losses_have_true_witnesses(seed):
    phi, breaks = rough_loss(seed)
    found = diagnose(phi)
    left, middle, right = found.convex.witness
    assert phi(middle) > np.interp(middle, [left, right], phi(np.array([left, right])))
    assert bool(found.continuous) == (seed % 2 == 0)
    if not found.continuous:
        assert np.abs(breaks[-2:] - found.continuous.witness).min() < 1e-9
    etas = [0.51, 0.7, 0.9, 1.0] if found.calibrated else [found.calibrated.witness]
    for eta in etas:
        cost = brute_force(phi, breaks, eta, high=0) - brute_force(phi, breaks, eta)
        assert (cost > 1e-9) == bool(found.calibrated)


@pytest.mark.parametrize("seed", sweep(range(4), quick=1))
def test_psi_is_the_convex_envelope_of_the_cost_of_a_wrong_sign(seed):
    rng = np.random.default_rng(seed)
    knots, heights = np.sort(rng.uniform(-3, 3, 8)), np.sort(rng.uniform(0, 3, 8))[::-1]
    margins = np.concatenate([knots, -knots, [0]])
    theta = np.linspace(0, 1, 100_001)
    risks = np.outer(1 + theta, np.interp(margins, knots, heights))
    risks = (risks + np.outer(1 - theta, np.interp(-margins, knots, heights))) / 2
    cost = risks[:, margins <= 0].min(axis=1) - risks.min(axis=1)
    points = np.column_stack([[*theta, 0, 1], [*cost, 99, 99]])
    below = np.sort(ConvexHull(points).vertices)[:-2]
    expected = np.interp(theta[::5000], theta[below], cost[below])
    actual = Loss(lambda m: np.interp(m, knots, heights)).psi_transform(theta[::5000])
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("name", sweep(LOSS_NAMES, quick=2))
@pytest.mark.parametrize(
    ("scale", "stretch", "shift"),
    [(3.7, 1.0, -2.2), (0.013, 0.021, 5.0), (250.0, 37.0, 0.0), (1.0, 0.7, 1000.0)],
)
def test_scaled_and_shifted_losses(name, scale, stretch, shift):
    plain = Loss.named(name)
    loss = Loss(lambda m: scale * plain(stretch * m) + shift)
    close = {"atol": 1e-6, "rtol": 1e-9}
    expected = scale * plain.bayes_risk(ETAS) + shift
    np.testing.assert_allclose(loss.bayes_risk(ETAS), expected, **close)
    theta = np.linspace(0, 1, 11)
    np.testing.assert_allclose(
        loss.psi_transform(theta), scale * plain.psi_transform(theta), **close
    )
    if name != "zero_one":
        eta = ETAS[np.abs(ETAS - 0.5) != 0.499]
        # A smooth minimum is fixed only to the square root of the rounding in its values.
        blur = 1e-6 + 10 * np.sqrt(np.spacing(abs(shift)) / scale)
        np.testing.assert_allclose(stretch * loss.link(eta), plain.link(eta), atol=blur)
    beta = np.array([-1, 0, 0.05, 0.3, 1, 1.7, 5])
    expected = scale * plain.divergence.dual(beta) + shift
    np.testing.assert_allclose(loss.divergence.dual(scale * beta + shift), expected, **close)
    assert loss.divergence.beta2 == pytest.approx(scale * plain.divergence.beta2 + shift, rel=1e-6)
    flags = ("is_convex", "is_calibrated", "is_jointly_consistent")
    assert [getattr(loss, flag) for flag in flags] == [getattr(plain, flag) for flag in flags]
    tie = equivalence(loss, plain)
    assert (tie.c, tie.a, tie.b) == pytest.approx((scale, -shift, -shift), abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "like", "scale", "link_at_one"),
    [
        ("sqrt(1 + m^2) - m", "exponential", 1, np.inf),
        ("exp(-m^3)", "exponential", 1, np.inf),
        ("1 - m / (1 + abs(m))", "hinge", 1, np.inf),
        ("0.5 - arctan(m) / pi", "hinge", 0.5, np.inf),
        ("1 - sign(m) * (1 - (1 + abs(m))^-0.5)", "hinge", 1, np.inf),
        ("1 - tanh(m)", "hinge", 1, np.inf),
        ("abs(1 - m)", "hinge", 1, 1),
        ("max(0, 0.3 - m) - max(0, -0.7 - m)", "hinge", 0.3, 0.3),
        ("(m < 0.3) + 2 * (m < -0.7)", "hinge", 0.5, 0.3),
        ("-log(sigmoid(m))", "logistic", 1, np.inf),
    ],
)
def test_awkward_tails(formula, like, scale, link_at_one):
    loss, plain = Loss.parse(formula), Loss.named(like)
    np.testing.assert_allclose(loss.bayes_risk(ETAS), scale * plain.bayes_risk(ETAS), atol=1e-8)
    assert loss.link(1) == pytest.approx(link_at_one)
    assert loss.divergence.beta2 == pytest.approx(scale * plain.divergence.beta2)
    assert equivalent(loss, plain)


@pytest.mark.parametrize("probability", [expit, ndtr, lambda m: (1 + np.tanh(m)) / 2])
def test_a_probability_that_rounds_to_zero_is_no_jump(probability):
    found = diagnose(lambda m: -np.log(probability(m)))
    assert found.convex and found.continuous and found.equivalent_to == "logistic"
    assert not diagnose("where(m < -20, inf, max(0, 1 - m))").continuous


def test_a_barrier_may_be_infinite():
    loss = Loss.parse("where(m > -1, -log(1 + m), inf)")
    np.testing.assert_allclose(loss.link(ETAS[1:-1]), 2 * ETAS[1:-1] - 1, atol=1e-6)
    assert loss.is_convex and loss.is_calibrated and loss.divergence.is_coercive


@pytest.mark.parametrize(
    ("formula", "failing"),
    [
        ("max(1 - 2*m, 1 - m, 0)", (0.5, 2 / 3)),
        ("max(1 - 1.01*m, 1 - m, 0)", (0.5, 1.01 / 2.01)),
        ("max(0, -m)", (0.5, 1)),
        ("m^2", (0.5, 1)),
        ("exp(m)", (0.5, 1)),
        ("abs(sign(m))", (0.5, 1)),
        ("1 + 0*m", (0.5, 1)),
    ],
)
def test_losses_that_are_not_calibrated(formula, failing):
    found = diagnose(formula)
    assert not found.calibrated and not found.jointly_consistent
    assert not found.loss.is_calibrated and not found.loss.is_jointly_consistent
    assert failing[0] < found.calibrated.witness <= failing[1]
    assert found.loss.psi_transform(2 * found.calibrated.witness - 1) == 0


def test_a_large_shift_does_not_hide_calibration():
    loss = Loss.parse("1000 + 0.001 * exp(-m / 50)")
    assert loss.is_calibrated and loss.link(1) == np.inf


def test_a3():
    assert all(diagnose(name).a3 for name in LOSS_NAMES)
    steep = diagnose("where(m < 1, (1 - m)^2, 10 * (m - 1))")
    start, step = steep.a3.witness
    assert start == pytest.approx(1)
    assert steep.loss(start + step) > steep.loss(start - step)
    assert diagnose("(0.37 - m)^2").a3


def test_a_wide_bowl_induces_the_triangular_divergence():
    loss = Loss.parse("where(m <= 1, (1 - m)^2, max(0, m - 2))")
    np.testing.assert_allclose(loss.divergence.dual([1, 9, 12.5, 16]), [1, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("phi", "cause"),
    [
        (np.log, "NaN"),
        (lambda m: np.sqrt(50 - m), "NaN at margin 50"),
        (lambda m: np.where(np.abs(m - 0.7) < 0.01, np.nan, np.exp(-m)), "NaN at margin 0.69"),
        (lambda m: max(0, 1 - m), "vectorised"),
        (lambda m: 1.0, "vectorised"),
        (np.vectorize(lambda m: math.exp(-m)), "NumPy's arithmetic"),
        (np.emath.sqrt, "real numbers"),
        (lambda m: np.exp(-m) / m.size, "other points"),
        (lambda m: 1 - m, "unbounded below"),
        (lambda m: np.maximum(-m, -1e5 * m), "unbounded below"),
        (lambda m: -(m**2), "unbounded below"),
        (lambda m: -np.exp(m), "unbounded below"),
        (lambda m: -np.log1p(np.maximum(m, 0)), "unbounded below"),
        (lambda m: np.log(np.abs(m - 0.3)), "unbounded below.*0.3"),
        (lambda m: -1 / np.abs(m - 0.3), "unbounded below.*0.3"),
        (lambda m: -1 / (m * m - 2) ** 2, "unbounded below.*1.414"),
        (lambda m: 1 / (m - 0.123), "unbounded below.*0.123"),
        (lambda m: 1 / m**2, "finite at margin 0"),
    ],
)
def test_functions_that_have_no_risk_are_refused(phi, cause):
    with pytest.raises(ValueError, match=cause):
        Loss(phi)


def test_a_function_may_work_in_place():
    def hinge(m):
        m -= 1
        return np.maximum(-m, 0)

    margins = np.array([0.0, 2.0])
    assert Loss(hinge)(margins).tolist() == [1, 0]
    assert margins.tolist() == [0, 2]


@pytest.mark.parametrize("name", sweep(LOSS_NAMES, quick=2))
@pytest.mark.parametrize("margin_type", [np.float32, np.float64])
def test_single_precision_changes_no_verdict(name, margin_type):
    def verdicts(loss):
        found = diagnose(loss)
        answers = found.convex, found.a1, found.a2, found.a3, found.jointly_consistent
        return [bool(answer) for answer in answers], found.equivalent_to

    exact = Loss.named(name)
    single = Loss(lambda m: (0.7 * exact(m.astype(margin_type)) + 0.1).astype(np.float32))
    assert verdicts(single) == verdicts(exact)


def test_single_precision_hides_no_real_bulge():
    loss = Loss(lambda m: (np.maximum(0, 1 - m) + 1e-3 * np.exp(-(m**2))).astype(np.float32))
    assert not loss.is_convex
    assert not Loss(lambda m: 1e6 + (m <= 0)).is_convex


def test_a_divergence_in_single_precision_is_convex_and_symmetric():
    divergence = Divergence(lambda u: (0.3 * np.abs(u - 1)).astype(np.float32))
    assert divergence.is_symmetric
    assert equivalent(divergence, "hinge")
