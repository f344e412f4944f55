"""Noisy links and false-alarm targets."""

from itertools import permutations, product

import numpy as np
import pytest
from design_oracles import (
    assert_simulation_agrees,
    channel,
    enumerated_rates,
    every_output,
    least_error,
    multistart,
)
from scipy import stats
from scipy.special import ndtr, ndtri
from scipy.stats import norm, uniform
from tiers import sweep

from fewbits import design
from fewbits.detection import starts
from fewbits.search.link import Link, links_for

PAIR = norm(-1), norm(1)
THREE = [norm()] * 3, [norm(1), norm(2), norm(1, 2)]


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_channel_matrix(bits):
    assert Link(0.1, 0.2).channel(bits) == pytest.approx(channel(bits, 0.1, 0.2))


def test_rates_for_each_sensor():
    assert links_for(["a", "b"], [0.1, 0.2], {"b": 0.3}) == [Link(0.1, 0.0), Link(0.2, 0.3)]


@pytest.mark.parametrize("seed", sweep(range(3), quick=1))
@pytest.mark.parametrize("exhaustive", [True, False])
def test_codewords_match_brute_force(seed, exhaustive, monkeypatch):
    if not exhaustive:
        monkeypatch.setattr(starts, "_MOST_OPTIONS", 0)
    negative, positive = np.random.default_rng(seed).dirichlet(np.ones(4), size=(2, 2))
    levels, flip, dropout = [4 - seed % 2, 2], [0.08, 0.02], [0.1, 0.3]
    options = map(every_output, negative, positive, levels, flip, dropout)
    d = design(negative, positive, levels=levels, flip=flip, dropout=dropout)
    assert d.error == pytest.approx(min(map(least_error, product(*options))), abs=1e-11)


@pytest.mark.slow
def test_codewords_of_a_continuous_reading():
    def risk(cuts, words):
        bounds = np.array([-np.inf, *np.sort(cuts), np.inf])
        received = np.diff(ndtr([bounds + 1, bounds - 1])) @ channel(2, 0.03)[[0, *words]]
        return np.sqrt(received.prod(axis=0)).sum()

    best = min(multistart(lambda x, w=w: risk(x, w), 3, 2) for w in permutations([1, 2, 3]))
    assert design(*PAIR, flip=0.03, loss="exponential").risk == pytest.approx(best, abs=1e-9)


@pytest.mark.slow
def test_a_very_noisy_link_is_answered_by_repeating_one_bit():
    d = design(*PAIR, levels=8, flip=0.2)
    wrong = stats.binom.sf(1, 3, 0.2)
    assert d.error == pytest.approx(norm.cdf(-1) * (1 - wrong) + norm.cdf(1) * wrong)
    assert len(d.codes[0]) == 2
    assert d.codes[0][0] ^ d.codes[0][1] == 0b111


def test_a_tie_on_a_noisy_link_goes_to_the_more_informative_design():
    d = design(*PAIR, flip=0.05)
    assert d.error == pytest.approx(0.05 + 0.9 * norm.cdf(-1))
    assert len(set(d.codes[0])) == 4


@pytest.fixture(scope="module")
def blind():
    return design(*THREE, starts=4)


@pytest.mark.slow
@pytest.mark.parametrize("link", [{"flip": 0.05}, {"dropout": 0.3}, {"flip": 0.1, "dropout": 0.1}])
def test_designing_for_the_link_beats_ignoring_it(link, blind):
    aware = design(*THREE, starts=4, **link)
    assert_simulation_agrees(aware, *THREE, **link)
    assert aware.over(**link) == pytest.approx(aware.rates, abs=1e-12)
    for d in (aware, blind):
        rates = d.over(**link)
        stated = [rates.false_alarm, rates.detection]
        assert enumerated_rates(d.model, **link) == pytest.approx(stated, abs=1e-12)
    assert aware.error < blind.over(**link).error


def test_flips_can_forge_conclusive_and_unused_words():
    d = design(uniform(0, 10), uniform(5, 7), sensors=2, levels=3, starts=0)
    rates = d.over(flip=0.1, dropout=0.2)
    assert enumerated_rates(d.model, 0.1, 0.2) == pytest.approx(
        [rates.false_alarm, rates.detection]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "rate", "detection"),
    [
        (PAIR, 0.01, norm.sf(norm.isf(0.01) - 2)),
        (PAIR, 1e-9, norm.sf(norm.isf(1e-9) - 2)),
        (PAIR, 0.9, norm.sf(norm.isf(0.9) - 2)),
        ((norm(), norm(0, 2)), 0.01, 2 * norm.sf(norm.isf(0.005) / 2)),
        ((norm(), norm(1e-3)), 0.01, norm.sf(norm.isf(0.01) - 1e-3)),
        ((stats.laplace(0), stats.laplace(1)), 0.01, 0.01 * np.e),
        ((uniform(0, 10), uniform(5, 7)), 0.01, 2.1 / 7),
        ((uniform(-1, 2), norm()), 0.01, 2 * norm.sf(1) + 1 - 2 * norm.sf(0.01)),
    ],
)
def test_one_sensor_is_the_neyman_pearson_test(pair, rate, detection):
    d = design(*pair, levels=3, false_alarm=rate, starts=2)
    assert rate * (1 - 1e-9) <= d.false_alarm <= rate
    assert d.detection == pytest.approx(detection, rel=1e-7)
    assert d.unquantized.detection == pytest.approx(detection, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("flip", [0.0, 0.002])
def test_two_sensors_match_the_best_of_and_and_or(flip):
    def heard(share):
        return flip + (1 - 2 * flip) * share

    first = heard(ndtr(-np.linspace(-4, 6, 400_001)))
    best = 0
    for second, fused in (
        (0.01 / first, np.multiply),
        (1 - 0.99 / (1 - first), lambda a, b: a + b - a * b),
    ):
        deviates = ndtri((np.array([first, second]) - flip) / (1 - 2 * flip))
        best = max(best, np.nanmax(fused(*heard(ndtr(deviates + np.array([[1.5], [2]]))))))
    d = design(norm(), [norm(1.5), norm(2)], levels=2, false_alarm=0.01, flip=flip, starts=8)
    assert d.detection == pytest.approx(best, abs=1e-8)
    assert enumerated_rates(d.model, flip) == pytest.approx([0.01, best], rel=1e-7)


@pytest.mark.slow
def test_twenty_sensors_match_the_best_vote():
    d = design(norm(), norm(0.6), levels=2, sensors=20, false_alarm=0.01)
    votes = np.arange(1, 21)
    each = stats.beta.ppf(0.01, votes, 21 - votes)
    assert d.detection >= stats.binom.sf(votes - 1, 20, ndtr(ndtri(each) + 0.6)).max() - 1e-8
    assert d.false_alarm == pytest.approx(0.01, rel=1e-10)


@pytest.mark.slow
def test_the_rate_is_exact_for_many_unlike_sensors():
    positive = [norm(0.4 + 0.05 * j) for j in range(12)]
    d = design(norm(), positive, false_alarm=0.01, dropout=0.1, starts=0)
    assert d.false_alarm == pytest.approx(0.01, rel=1e-10)
    assert_simulation_agrees(d, [norm()] * 12, positive, rows=100_000, dropout=0.1)


@pytest.mark.slow
def test_moving_the_cuts_beats_moving_only_the_threshold():
    aimed = design(*PAIR, levels=2, sensors=3, false_alarm=0.001, starts=4)
    plain = design(*PAIR, levels=2, sensors=3, starts=4)
    assert aimed.detection > 2 * np.interp(0.001, *plain.roc)


@pytest.mark.slow
def test_the_rate_is_not_passed_where_readings_are_coarse_floats():
    d = design(norm(1e9), norm(1e9 + 1), levels=2, false_alarm=0.01, starts=0)
    assert 0.01 * (1 - 1e-5) < d.false_alarm <= 0.01


def test_discrete_readings_stay_under_the_rate():
    d = design(stats.poisson(2), stats.poisson(5), levels=2, false_alarm=0.01)
    assert (d.false_alarm, d.detection) == pytest.approx(stats.poisson.sf(6, [2, 5]))


def test_equally_likely_patterns_are_parted_to_use_the_rate():
    d = design([0.9, 0.1], [0.3, 0.7], levels=2, sensors=3, false_alarm=0.02)
    expected = [0.1**3 + 2 * 0.1**2 * 0.9, 0.7**3 + 2 * 0.7**2 * 0.3]
    assert enumerated_rates(d.model) == pytest.approx(expected)
    assert [d.false_alarm, d.detection] == pytest.approx(expected)


@pytest.mark.slow
def test_a_rate_below_the_links_own_noise_is_refused():
    with pytest.raises(ValueError, match=r"false_alarm=0\.01 can be met only by never"):
        design(*PAIR, levels=2, flip=0.05, false_alarm=0.01, starts=2)
