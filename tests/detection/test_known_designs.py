"""Designs whose answers are known in closed form or from a global grid search."""

import numpy as np
import pytest
from design_oracles import least_error
from scipy.stats import binom, expon, norm, uniform

from fewbits import design
from fewbits.theory import Divergence, Loss

PAIR = norm(-1), norm(1)
HELLINGER = [1.0066352805], [0.5059697496, 1.0623062425, 1.7729088932]
# The positive cuts for 4 and 8 levels, then the risks for 2, 4 and 8.
GAUSSIAN = {
    "exponential": (*HELLINGER, [0.730708599461, 0.644073947582, 0.617243875492]),
    "symmetric_kl": (
        [1.2223953933],
        [0.6593905904, 1.3399341782, 2.132312419],
        [-1.13890894218, -1.68168320197, -1.89684947571],
    ),
    "logistic": (
        [0.860133604],
        [0.413857552, 0.8811076825, 1.512896439],
        [0.437433240927, 0.377608992059, 0.361908733182],
    ),
    "least_squares": (
        [0.6724773318],
        [0.3100370433, 0.6654530043, 1.1700086275],
        [0.533935057326, 0.4683011067, 0.454107872755],
    ),
    "chernoff": (*HELLINGER, [-0.313740531456, -0.439941734032, -0.482491073055]),
}


def mirrored(cuts):
    return [*-np.array(cuts)[::-1], 0, *cuts]


@pytest.mark.parametrize("loss", GAUSSIAN)
@pytest.mark.parametrize("bits", [1, 2, 3])
def test_gaussian_cuts_and_risks(loss, bits):
    four, eight, risks = GAUSSIAN[loss]
    d = design(*PAIR, levels=2**bits, loss=loss)
    assert d.cuts[0] == pytest.approx(mirrored([[], four, eight][bits - 1]), abs=1e-6)
    assert d.risk == pytest.approx(risks[bits - 1], abs=1e-10)
    assert d.error == pytest.approx(norm.cdf(-1), abs=1e-12)


@pytest.mark.parametrize(
    "asked",
    [
        {"divergence": "hellinger"},
        {"loss": "hellinger"},
        {"divergence": Divergence(lambda u: (np.sqrt(u) - 1) ** 2)},
        {"loss": Loss.named("exponential")},
        {"loss": "exp(-m)"},
        {"loss": lambda m: np.exp(-m)},
    ],
)
def test_every_way_to_name_an_objective(asked):
    assert design(*PAIR, **asked).cuts[0] == pytest.approx(mirrored(HELLINGER[0]), abs=1e-5)


def test_hinge_spends_its_spare_levels_on_information():
    d = design(*PAIR, levels=8)
    assert d.cuts[0] == pytest.approx(mirrored(GAUSSIAN["logistic"][1]), abs=1e-6)
    assert d.cuts[0][3] == 0
    assert d.risk == pytest.approx(2 * d.error)


def test_levels_are_used_even_if_no_reading_can_change_the_decision():
    d = design([0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4], prior=0.01)
    assert d.error == pytest.approx(0.01)
    assert d.codes[0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("loss", "cut", "error", "risk"),
    [
        ("hinge", 10, 5 / 21, 10 / 21),
        ("exponential", 5, 1 / 3, 2 / 3),
        ("logistic", 5, 1 / 3, 0.462098120373),
        ("least_squares", 5, 1 / 3, 2 / 3),
    ],
)
def test_only_hinge_finds_the_least_error_for_uniforms(loss, cut, error, risk):
    d = design(uniform(0, 10), uniform(5, 7), levels=2, prior=1 / 3, loss=loss)
    assert d.cuts[0].tolist() == [cut]
    assert (d.error, d.risk) == pytest.approx((error, risk), abs=1e-11)


def test_like_sensors_do_best_with_unlike_quantizers():
    masses = np.array([[4 / 5, 1 / 5, 0], [1 / 3, 1 / 3, 1 / 3]])
    d = design(*masses, levels=2, sensors=2)
    like = [least_error([np.add.reduceat(masses, [0, k], axis=1)] * 2) for k in (1, 2)]
    assert (d.error, min(like)) == pytest.approx((19 / 90, 2 / 9), abs=1e-14)
    assert sorted(cuts[0] for cuts in d.cuts) == [0.5, 1.5]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sensors", "cut", "error"),
    [(2, 0.5356693746, 0.111954961006), (3, 0, 0.0675272906515), (5, 0, 0.0310349799281)],
)
def test_one_bit_gaussian_networks(sensors, cut, error):
    d = design(*PAIR, levels=2, sensors=sensors)
    assert d.error == pytest.approx(error, abs=1e-10)
    assert np.abs(d.cuts) == pytest.approx(cut, abs=1e-6)
    assert d.unquantized_error == pytest.approx(norm.cdf(-np.sqrt(sensors)), abs=1e-7)
    assert d.unquantized.false_alarm == pytest.approx(d.unquantized_error, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [0.5, 0.03])
def test_fifty_sensors_match_the_best_vote(prior):
    d = design(norm(0), norm(0.5), levels=2, sensors=50, prior=prior)
    cuts, votes = np.linspace(-0.5, 1.2, 3000)[:, None], np.arange(50)
    errors = (1 - prior) * binom.sf(votes, 50, norm.sf(cuts))
    errors += prior * binom.cdf(votes, 50, norm.sf(cuts - 0.5))
    assert errors.min() * (1 - 1e-4) < d.error <= errors.min() * (1 + 1e-6)
    assert d.tolerance == 0


def test_equal_means_give_a_band():
    d = design(norm(0, 1), norm(0, 2), levels=2)
    edge = np.sqrt(8 * np.log(2) / 3)
    assert d.cuts[0] == pytest.approx([-edge, edge], abs=1e-7)
    assert d.codes[0].tolist() == [1, 0, 1]
    assert d.model.bits == {"x0": 1}


@pytest.mark.parametrize("prior", [1e-9, 1e-3, 0.9, 1 - 1e-9])
def test_extreme_priors_keep_their_digits(prior):
    d = design(norm(-2), norm(2), levels=2, prior=prior)
    cut = np.log((1 - prior) / prior) / 4
    assert d.cuts[0] == pytest.approx([cut], abs=1e-6)
    error = (1 - prior) * norm.sf(cut + 2) + prior * norm.cdf(cut - 2)
    assert d.error == pytest.approx(error, rel=1e-10, abs=0)


def test_tiny_errors_keep_their_digits():
    d = design(norm(-10), norm(10))
    assert d.error == pytest.approx(norm.cdf(-10), rel=1e-9, abs=0)
    assert len(d.cuts[0]) == 3


@pytest.mark.parametrize(("centre", "scale"), [(0, 1e-9), (1e9, 1), (-5e20, 1e20)])
def test_units_do_not_matter(centre, scale):
    d = design(norm(centre - scale, scale), norm(centre + scale, scale), loss="exponential")
    assert (d.cuts[0] - centre) / scale == pytest.approx(mirrored(HELLINGER[0]), abs=1e-5)


@pytest.mark.slow
def test_chernoff_chooses_its_own_exponent():
    d = design(expon(), expon(scale=10), levels=2, divergence="chernoff")
    cuts, s = np.linspace(0.5, 10, 2000)[:, None], np.linspace(0, 1, 2001)
    negative, positive = np.exp(-cuts), np.exp(-cuts / 10)
    affinity = positive**s * negative ** (1 - s) + (1 - positive) ** s * (1 - negative) ** (1 - s)
    assert d.divergence == pytest.approx(-np.log(affinity.min()), abs=1e-6)
    assert (
        abs(d.cuts[0] - design(expon(), expon(scale=10), levels=2, loss="hellinger").cuts[0]) > 0.1
    )


def test_an_infinite_divergence_isolates_the_conclusive_readings():
    d = design(uniform(-1, 2), norm(), levels=2, divergence="kl")
    assert d.cuts[0].tolist() == [-1, 1]
    assert d.divergence == np.inf
