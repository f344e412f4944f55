"""Designs against brute force, general optimisers and simulation through the model."""

from itertools import combinations, product

import numpy as np
import pytest
from design_oracles import (
    assert_simulation_agrees,
    cut_masses,
    enumerated_rates,
    every_output,
    least_error,
    multistart,
    table,
)
from scipy import stats
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import norm, uniform
from tiers import sweep

from fewbits import design
from fewbits.detection import scores, starts
from fewbits.theory import Loss


def histogram(weights, low, high):
    return stats.rv_histogram((np.array(weights), np.linspace(low, high, len(weights) + 1)))


CONTINUOUS = {
    "cauchy": (stats.cauchy(-1), stats.cauchy(1)),
    "student": (stats.t(2), stats.t(2, 1.5, 2)),
    "pareto": (stats.pareto(0.5), stats.pareto(1.5)),
    "flat tails": (stats.laplace(0), stats.laplace(1)),
    "shifted support": (stats.expon(), stats.expon(1)),
    "nested": (uniform(0, 1), uniform(-1, 3)),
    "bounded and not": (uniform(-1, 2), norm()),
    "unbounded density": (stats.beta(0.5, 0.5), stats.beta(2, 5)),
    "spike": (norm(), norm(0.3, 0.01)),
    "histograms": (
        histogram([1, 5, 2, 4, 1, 3], 0, 6),
        histogram([3, 1, 4, 1, 5, 2, 2], -0.3, 6.2),
    ),
}
OTHERS = {
    "disjoint": (uniform(0, 1), uniform(2, 1)),
    "poisson": (stats.poisson(2), stats.poisson(5)),
    "wide counts": (stats.poisson(1e6), stats.poisson(1.001e6)),
    "shifted counts": (stats.geom(0.1, loc=2), stats.nbinom(3, 0.3)),
    "two-sided counts": (stats.skellam(2, 2), stats.dlaplace(0.3)),
    "listed values": (
        stats.rv_discrete(values=([0.1, 0.7, 2.5], [0.5, 0.3, 0.2])),
        stats.rv_discrete(values=([0.1, 0.7, 3], [0.1, 0.3, 0.6])),
    ),
    "vector and counts": ([0.5, 0.3, 0.2], stats.binom(4, 0.5)),
}
if hasattr(stats, "Binomial"):
    OTHERS |= {
        "variables": (stats.Normal(), stats.Mixture([stats.Normal(mu=-2), stats.Normal(mu=3)])),
        "transformed": (stats.Uniform(a=0, b=2), stats.exp(stats.Normal())),
        "discrete variable": (stats.Binomial(n=10, p=0.3), stats.binom(12, 0.5)),
    }


@pytest.mark.parametrize("name", sweep(CONTINUOUS, quick=2))
def test_one_sensor_reaches_the_bayes_error(name):
    negative, positive = pair = CONTINUOUS[name]
    d = design(*pair, prior=0.4)
    shares = np.linspace(0, 1, 100_001)
    masses = cut_masses(pair, np.append(negative.ppf(shares), positive.ppf(shares)))
    assert d.error == pytest.approx(least_error([masses], 0.4), abs=1e-5)
    assert d.error <= least_error([masses], 0.4) + 1e-10
    assert d.unquantized_error == pytest.approx(d.error, abs=1e-9)


@pytest.mark.parametrize("name", sweep(CONTINUOUS, quick=2))
def test_one_sensor_beats_every_split_of_a_sorted_grid(name):
    pair = CONTINUOUS[name]
    shares = np.linspace(0.005, 0.995, 100)
    masses = cut_masses(pair, np.unique([law.ppf(shares) for law in pair]))
    masses = masses[:, np.argsort(np.arctan2(masses[1], masses[0]))]
    sums = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
    bounds = [(0, *inner, -1) for inner in combinations(range(1, masses.shape[1]), 2)]
    risks = np.sqrt(np.diff(sums[:, bounds]).prod(axis=0)).sum(axis=1)
    assert design(*pair, levels=3, loss="exponential").risk <= risks.min() + 1e-9


@pytest.mark.parametrize("name", sweep(CONTINUOUS | OTHERS, quick=1))
def test_stated_rates_are_the_models(name):
    negative, positive = (CONTINUOUS | OTHERS)[name]
    d = design(negative, positive, levels=3, sensors=2, prior=0.3, starts=1)
    assert_simulation_agrees(d, [negative] * 2, [positive] * 2)
    assert enumerated_rates(d.model) == pytest.approx([d.false_alarm, d.detection], abs=1e-12)
    assert d.unquantized_error <= d.error + 1e-6


def test_cuts_fall_exactly_on_the_jumps_of_a_density():
    d = design(histogram([1, 5, 2, 4], 0, 4), histogram([4, 1, 2, 5], 0, 4))
    assert d.cuts[0] == pytest.approx([1, 2, 3], abs=1e-14)


@pytest.mark.skipif(not hasattr(stats, "Mixture"), reason="needs SciPy's random variables")
@pytest.mark.parametrize("width", [1e-3, 1e-6])
def test_a_narrow_component_is_found(width):
    spiked = stats.Mixture([stats.Normal(), stats.Normal(mu=1, sigma=width)], weights=[0.99, 0.01])
    d = design(stats.Normal(), spiked, levels=2)
    alone = design(norm(), norm(1, width), levels=2)
    assert d.cuts[0] == pytest.approx(alone.cuts[0], abs=width / 100)
    assert d.error == pytest.approx(0.99 / 2 + 0.01 * alone.error, abs=1e-10)


@pytest.mark.slow
def test_heavy_discrete_tails():
    d = design(stats.zipf(2), stats.zipf(3), levels=2)
    assert d.error == pytest.approx((stats.zipf.pmf(1, 2) + stats.zipf.sf(1, 3)) / 2, abs=1e-9)


def test_unquantized_error_of_unlike_sensors():
    d = design([norm(), stats.expon()], [norm(1), stats.expon(scale=3)], levels=2, starts=0)

    def error_given(x):
        cut = 0.5 - (2 * x / 3 - np.log(3))
        return (np.exp(-x) * norm.sf(cut) + np.exp(-x / 3) / 3 * norm.cdf(cut - 1)) / 2

    assert d.unquantized_error == pytest.approx(quad(error_given, 0, np.inf)[0], abs=1e-7)


@pytest.mark.parametrize("seed", sweep(range(8), quick=1))
@pytest.mark.parametrize("exhaustive", [True, False])
def test_discrete_networks_match_brute_force(seed, exhaustive, monkeypatch):
    if not exhaustive:
        monkeypatch.setattr(starts, "_MOST_OPTIONS", 0)
    random = np.random.default_rng(seed)
    sensors, values, levels = [(3, 4, 2), (2, 4, 3)][seed % 2]
    negative, positive = random.dirichlet(np.ones(values), size=(2, sensors))
    prior, loss = random.uniform(0.3, 0.7), Loss.named("hinge" if seed < 6 else "logistic")
    options = [every_output(*pair, levels) for pair in zip(negative, positive, strict=True)]
    cells = np.array([table(outputs) for outputs in product(*options)])
    risks = -loss.divergence.cells(prior * cells[:, 1], (1 - prior) * cells[:, 0]).sum(axis=1)
    d = design(negative, positive, levels=levels, prior=prior, loss=loss)
    assert d.risk == pytest.approx(risks.min(), abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("means", "levels", "prior"), [((1, 2), [3, 3], 0.5), ((0.7, 1.2, 1.5), [2, 2, 3], 0.3)]
)
def test_continuous_networks_match_a_multistart_search(means, levels, prior):
    def error(cuts):
        each = np.split(cuts, np.cumsum(np.array(levels) - 1)[:-1])
        bounds = [np.array([-np.inf, *np.sort(own), np.inf]) for own in each]
        outputs = [np.diff(ndtr([b, b - mean])) for b, mean in zip(bounds, means, strict=True)]
        return least_error(outputs, prior)

    d = design(norm(), [norm(mean) for mean in means], levels=levels, prior=prior)
    assert d.error == pytest.approx(error(np.concatenate(d.cuts)), abs=1e-12)
    assert d.error <= multistart(error, sum(levels) - len(levels), 12, centre=0.6) + 1e-10


@pytest.mark.slow
def test_the_tolerance_brackets_the_best_fusion(monkeypatch):
    monkeypatch.setattr(scores, "MOST_SUMS", 64)  # a lattice so coarse that it costs something
    d = design(norm(), [norm(0.5 + 0.2 * j) for j in range(5)], starts=0)
    best = least_error([np.array(sensor.masses).T * 2 for sensor in d.model.sensors])
    assert d.error - d.tolerance < best < d.error
    assert enumerated_rates(d.model) == pytest.approx([d.false_alarm, d.detection], abs=1e-12)


@pytest.mark.slow
def test_fifty_unlike_sensors():
    means = 0.2 + 0.01 * np.arange(50)
    positive = [norm(mean) for mean in means]
    d = design(norm(), positive)
    assert 0 < d.tolerance < 1e-8
    assert d.unquantized_error == pytest.approx(norm.sf(np.linalg.norm(means) / 2), abs=1e-7)
    # Two bits keep 88% of a weak signal's power.
    assert d.error == pytest.approx(norm.sf(np.sqrt(0.8825) * np.linalg.norm(means) / 2), rel=0.01)
    assert_simulation_agrees(d, [norm()] * 50, positive)


@pytest.mark.slow
def test_many_conclusive_sensors_fit_in_a_model():
    pair = uniform(0, 1), uniform(0.01, 1.01)
    d = design(*pair, sensors=60, levels=3)
    assert d.error == pytest.approx((0.99 / 1.01) ** 60 / 2)
    assert_simulation_agrees(d, [pair[0]] * 60, [pair[1]] * 60, rows=10_000)
    odds = d.model.predict_proba(np.full((1, 60), 0.5))[0]
    assert odds[1] / odds[0] == pytest.approx(1.01**-60)
