"""Every catalogue loss against values worked out by hand, by closed form and by general path."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from tiers import sweep

from fewbits.theory import LOSS_NAMES, Divergence, Loss

KNOWN = json.loads(Path(__file__).with_name("known_losses.json").read_text())
FORMULAS = {
    "zero_one": "m <= 0",
    "hinge": "max(0, 1 - m)",
    "exponential": "exp(-m)",
    "logistic": "log(1 + exp(-m))",
    "logistic_base2": "log2(1 + exp(m)) - m / log(2)",
    "least_squares": "(1 - m)^2",
    "squared_hinge": "max(0, 1 - m)**2",
    "modified_huber": "where(m < -1, -4*m, max(0, 1 - m)**2)",
    "symmetric_kl": "exp(-m) - m - 1",
    "eq10_constructed": "where(m <= 0, exp(-m), max(0, 2 - exp(m)))",
    "eq10_printed": "where(m <= 0, 2 - exp(m), exp(-m))",
    "ramp": "max(0, 1 - m) - max(0, -m)",
    "sigmoid": "exp(-m) / (1 + exp(-m))",
    "savage": "1 / (1 + exp(2*m))**2",
}
PATHS = {
    "closed": Loss.named,
    "function": lambda name: Loss(Loss.named(name).__call__),
    "formula": lambda name: Loss.parse(FORMULAS[name]),
}
pytestmark = [
    pytest.mark.parametrize("name", sweep(LOSS_NAMES, quick=4)),
    pytest.mark.parametrize("path", PATHS),
]


@cache
def build(name, path):
    return PATHS[path](name)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.array(expected, dtype=float), rtol=0, atol=1e-6)


def assert_samples(function, samples):
    arguments, values = np.array(samples, dtype=float).T
    assert_close(function(arguments), values)


def assert_divergence(divergence, known):
    assert_samples(divergence.f, known["f"])
    assert_samples(divergence.dual, known["Psi"])
    assert_close(
        [divergence.fixed_point, divergence.beta1, divergence.beta2],
        [known["u_star"], known["beta1"], known["beta2"]],
    )
    assert_close(
        [divergence.f(0), divergence.recession_slope], [known["f_at_0"], known["recession_slope"]]
    )
    assert divergence.is_symmetric
    assert divergence.conditions


def test_functions(name, path):
    loss, known = build(name, path), KNOWN[name]
    assert_samples(loss, known["phi"])
    assert_samples(loss.link, known["link_of_eta"])
    assert_samples(loss.bayes_risk, known["bayes_risk_of_eta"])
    assert_samples(loss.psi_transform, known["psi_transform"])


def test_flags(name, path):
    loss, known = build(name, path), KNOWN[name]
    assert loss.is_convex is known["convex"]
    assert loss.is_calibrated is known["calibrated"]
    assert loss.is_jointly_consistent is known["equivalent_to_zero_one"]


def test_divergence(name, path):
    assert_divergence(build(name, path).divergence, KNOWN[name])


def test_divergence_given_as_a_bare_function(name, path):
    assert_divergence(Divergence(build(name, path).divergence.f), KNOWN[name])


def test_whole_range_of_eta_with_its_ends(name, path):
    eta = np.concatenate([np.linspace(0, 1, 2001), [1e-4, 0.5 - 1e-5, 0.5 + 1e-5, 1 - 1e-4]])
    loss, closed = build(name, path), Loss.named(name)
    assert_close(loss.bayes_risk(eta), closed.bayes_risk(eta))
    np.testing.assert_allclose(loss.link(eta), closed.link(eta), rtol=1e-6, atol=1e-6)
    # So near the ends the risk is too flat for floats to fix the link, but it must still be best.
    edge = np.array([1e-9, 1e-6, 1 - 1e-6, 1 - 1e-9])
    margin = loss.link(edge)
    assert_close(loss.bayes_risk(edge), closed.bayes_risk(edge))
    assert_close(edge * closed(margin) + (1 - edge) * closed(-margin), closed.bayes_risk(edge))


def test_g_rebuilds_the_loss(name, path):
    loss, known = build(name, path), KNOWN[name]
    centre = loss.divergence.fixed_point
    if known["g"] is None:
        assert_samples(loss.divergence.loss().divergence.f, known["f"])
        return
    assert_samples(lambda v: loss(centre - v), known["g"])
    assert_samples(loss.divergence.loss(lambda v: loss(centre - v)), known["phi"])
