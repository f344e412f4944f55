"""Lemma 2, the ψ-transform's bound and Theorem 2."""

import math

import numpy as np
import pytest

from fewbits.theory import Loss, cut_rules, excess_error_bound, learning_bound, sample_size

CUTS = [np.eye(2)[(np.arange(4) >= cut).astype(int)] for cut in (1, 2, 3)]


def excesses(loss, seed, *, learned):
    """The excess risk and error of a rule near the best for its cut, on a random problem."""
    rng = np.random.default_rng(seed)
    mu, pi = rng.dirichlet(np.ones(8)).reshape(2, 4)
    cut = CUTS[rng.integers(3)]
    positive, negative = mu @ cut, pi @ cut
    gamma = np.clip(loss.link(positive / (positive + negative)), -9, 9)
    gamma += rng.normal(0, 1, 2) * rng.integers(2)
    rivals = CUTS if learned else [cut]
    risk = positive @ loss(gamma) + negative @ loss(-gamma)
    risk -= min(loss.risk(mu, pi, rival) for rival in rivals)
    error = np.where(gamma > 0, negative, positive).sum()
    error -= min(np.minimum(mu @ rival, pi @ rival).sum() for rival in rivals)
    return max(risk, 0), error


def problems(name, *, learned):
    return np.array([excesses(Loss.named(name), seed, learned=learned) for seed in range(300)]).T


@pytest.mark.parametrize("name", ["hinge", "ramp", "sigmoid", "eq10_constructed"])
def test_lemma_2_holds_in_the_class_of_zero_one(name):
    risk, error = problems(name, learned=True)
    assert error.max() > 0.1
    assert np.all(error <= excess_error_bound(name, risk) + 1e-12)


def test_no_such_bound_exists_for_the_exponential_loss():
    risk, error = problems("exponential", learned=True)
    assert np.any((risk < 1e-12) & (error > 0.01))
    with pytest.raises(ValueError, match="not equivalent to the 0-1 loss"):
        excess_error_bound("exponential", 0.1)


@pytest.mark.parametrize("name", ["exponential", "logistic", "savage", "symmetric_kl", "hinge"])
def test_psi_bounds_the_error_for_a_fixed_quantizer(name):
    risk, error = problems(name, learned=False)
    assert np.all(error <= excess_error_bound(name, risk, fixed_quantizer=True) + 1e-9)


def test_values_of_the_bounds():
    assert excess_error_bound("hinge", 0.1) == pytest.approx(0.1)
    assert excess_error_bound("5 + 4 * max(0, 1 - 3*m)", 0.1) == pytest.approx(0.025)
    bounds = excess_error_bound("(1 - m)^2", [0, 0.09, 7], fixed_quantizer=True)
    np.testing.assert_allclose(bounds, [0, 0.3, 1], atol=1e-9)


def test_theorem_2_for_one_bit():
    bound = learning_bound("hinge", 1000, cut_rules(), approximation=0.01, solver_gap=0.02)
    assert bound.estimation == pytest.approx(0.278299744902)
    deviation = 4 * math.sqrt(2 * math.log(40) / 1000)
    assert bound.value == pytest.approx(2 * 0.278299744902 + 0.03 + deviation)
    assert bound.sharpened == pytest.approx(
        bound.value - deviation + math.sqrt(8e-3 * math.log(20))
    )
    assert bound.vacuous
    assert all(word in str(bound) for word in ("vacuous", "approximation error", "solver's gap"))
    assert "vacuous" not in str(learning_bound("hinge", 10**6, cut_rules()))


def test_an_additive_rule_takes_the_smaller_estimation_term():
    few, many = (learning_bound("hinge", 1000, cut_rules(d, 2, "additive")) for d in (1, 20))
    assert few.estimation == pytest.approx(0.278299744902)
    one_sensor = 0.515210221651**2
    assert many.estimation == pytest.approx(math.sqrt(one_sensor + 32e-3 * math.log(20)))
    assert learning_bound("hinge", 1000, cut_rules(2000, 4)).vacuous


def test_the_bound_does_not_depend_on_the_scale_of_the_loss():
    rules = cut_rules(30, 4, "additive")
    scaled = learning_bound("7 * max(0, 1 - m / 3)", 5000, rules)
    assert scaled.value == pytest.approx(learning_bound("hinge", 5000, rules).value)


def test_sample_size_is_the_least_that_will_do():
    rules = cut_rules(sensors=3, levels=4)
    n = sample_size("hinge", 0.05, rules, delta=0.01)
    enough, short = (learning_bound("hinge", rows, rules, delta=0.01) for rows in (n, n - 1))
    assert enough.value <= 0.05 < short.value


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: learning_bound("logistic", 100, cut_rules()), "not equivalent"),
        (lambda: learning_bound("ramp", 100, cut_rules()), "only convex"),
        (lambda: learning_bound("max(0, -m)", 100, cut_rules()), "not calibrated"),
        (lambda: learning_bound("hinge", 0, cut_rules()), "n must be"),
        (lambda: learning_bound("hinge", 9, cut_rules(), delta=1), "delta"),
        (lambda: learning_bound("hinge", 9, cut_rules(), solver_gap=-1), "solver_gap"),
        (lambda: sample_size("hinge", 0.05, cut_rules(), approximation=0.06), "no sample"),
        (lambda: excess_error_bound("hinge", -1), "excess_risk"),
        (lambda: excess_error_bound("m^2", 1, fixed_quantizer=True), "not calibrated"),
        (
            lambda: excess_error_bound("where(abs(m) > 2, 1 + 0.9*sign(m), max(0, 1 - m))", 1),
            "cover",
        ),
        (lambda: cut_rules(levels=2.5), "levels"),
        (lambda: cut_rules(fusion="trees"), "fusion"),
        (lambda: cut_rules(reach=0), "reach"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
