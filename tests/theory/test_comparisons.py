"""Universal equivalence and Blackwell dominance."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from fewbits.theory import Divergence, Loss, counterexample, dominates, equivalence, equivalent

CLASSES = [
    ["zero_one", "hinge", "eq10_constructed", "eq10_printed", "ramp", "sigmoid", "variational"],
    ["exponential", "hellinger"],
    ["logistic", "logistic_base2", "js"],
    ["least_squares", "squared_hinge", "modified_huber", "savage", "triangular"],
    ["symmetric_kl", "iv"],
    ["kl"],
    ["chi_squared"],
]


def assert_opposite(first, second, lead):
    example = counterexample(first, second)
    assert example.mu.sum() + example.pi.sum() == pytest.approx(1)
    assert min(example.mu.min(), example.pi.min()) > 0
    assert first(*example.first) > first(*example.second) + lead
    assert second(*example.second) > second(*example.first) + lead


def test_the_classes():
    members = [(name, k) for k, names in enumerate(CLASSES) for name in names]
    for (one, i), (two, j) in product(members, repeat=2):
        assert equivalent(one, two) is (i == j), (one, two)


def test_counterexamples_between_all_classes():
    divergences = [Divergence.named(names[-1]) for names in CLASSES]
    for one, two in product(divergences, repeat=2):
        if one is not two:
            assert_opposite(one, two, lead=1e-4)


@pytest.mark.parametrize(
    "formula",
    ["max(0, 1 - m)^1.001", "max(0, 1 - m) + 1e-3 * exp(-m)", "max(1 - m, (2 - m) / 99, 0)"],
)
def test_near_misses_are_told_apart(formula):
    loss = Loss.parse(formula)
    assert not equivalent(loss, "hinge") and not loss.is_jointly_consistent
    assert_opposite(loss.divergence, Loss.named("hinge").divergence, lead=1e-10)


def test_constants_of_an_equivalence():
    tie = equivalence(Divergence(lambda u: 3 * u * np.log(u) - 2 * u + 5), "kl")
    assert (tie.c, tie.a, tie.b) == pytest.approx((3, -2, 5))
    assert not equivalence("hinge", "logistic")


def test_no_counterexample_without_a_strict_disagreement():
    with pytest.raises(ValueError, match="are equivalent"):
        counterexample("hinge", "ramp")
    assert equivalent("m^2", "1 + 0*m") and not equivalent("m^2", "hinge")
    with pytest.raises(ValueError, match="affine"):
        counterexample("m^2", "hinge")


def test_three_atoms_on_which_only_hinge_picks_the_better_cut():
    mu, pi = np.array([5, 8, 2]) / 25, np.array([0, 5, 5]) / 25
    cuts = np.eye(2)[[0, 1, 1]], np.eye(2)[[0, 0, 1]]
    for name, risks in {
        "zero_one": (2 / 5, 7 / 25),
        "exponential": (0.8, 0.897962832677),
        "logistic": (0.554517744448, 0.592921902122),
        "least_squares": (4 / 5, 254 / 315),
    }.items():
        assert [Loss.named(name).risk(mu, pi, cut) for cut in cuts] == pytest.approx(risks)


def garbling_exists(first, second):
    rows, columns = first.shape[1], second.shape[1]
    equations = np.vstack(
        [np.kron(first, np.eye(columns)), np.kron(np.eye(rows), np.ones(columns))]
    )
    targets = np.append(second.ravel(), np.ones(rows))
    return linprog(np.zeros(rows * columns), A_eq=equations, b_eq=targets).status == 0


def error(pair, prior):
    return np.minimum(prior * pair[0], (1 - prior) * pair[1]).sum()


@pytest.mark.slow
def test_dominance_agrees_with_the_linear_program():
    rng, verdicts = np.random.default_rng(0), []
    for trial in range(300):
        rows, columns = rng.integers(1, 7, 2)
        counts = rng.integers(0, 4, (2, rows)) + np.eye(rows)[rng.integers(rows, size=2)]
        first = counts / counts.sum(axis=1, keepdims=True)
        second = [
            rng.dirichlet(np.ones(columns), 2),
            first @ rng.dirichlet(np.ones(columns), rows),
            first @ np.eye(columns)[rng.integers(columns, size=rows)],
        ][trial % 3]
        result = dominates(first, second)
        verdicts.append(bool(result))
        assert bool(result) == garbling_exists(first, second)
        if result:
            assert result.prior is None and result.garbling.min() >= 0
            np.testing.assert_allclose(result.garbling.sum(axis=1), 1)
            np.testing.assert_allclose(first @ result.garbling, second, atol=1e-9)
        else:
            assert result.garbling is None and result.gap > 0
            lead = error(first, result.prior) - error(second, result.prior)
            assert lead == pytest.approx(result.gap)
    assert 20 < verdicts.count(False) < 100


def test_a_large_garbling():
    rng = np.random.default_rng(1)
    first = rng.dirichlet(np.ones(2000), 2)
    second = first @ np.eye(300)[rng.integers(300, size=2000)]
    np.testing.assert_allclose(first @ dominates(first, second).garbling, second, atol=1e-9)


def test_fractions_are_exact():
    half, tiny = Fraction(1, 2), Fraction(1, 10**30)
    useless = ([half, half], [half, half])
    barely = ([half + tiny, half - tiny], [half, half])
    assert dominates(barely, useless)
    assert dominates(useless, barely).gap == tiny / 2


def test_a_tie_under_every_loss_is_not_dominance():
    one, two = ([0.5, 0.5], [1, 0]), ([1, 0], [0.5, 0.5])
    assert not dominates(one, two) and not dominates(two, one)


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        (([0.2, 0.2], [0.5, 0.5]), "sum to 1"),
        (([1.5, -0.5], [0.5, 0.5]), "must lie in"),
        (([1.0], [0.5, 0.5]), "one shape"),
        (([1.0],), "pair"),
        ((1.0, 1.0), "one-dimensional"),
    ],
)
def test_dominance_refuses_what_is_not_a_pair_of_distributions(pair, cause):
    with pytest.raises(ValueError, match=cause):
        dominates(pair, ([1.0], [1.0]))
