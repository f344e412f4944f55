"""Only losses equivalent to 0-1 find the quantizer with the least error."""

import numpy as np
import pytest

from fewbits import JointClassifier
from fewbits.theory import Loss

ATOMS = np.array([[1.0], [2], [3], [2], [3]])
ATOM_LABELS = np.array([1, 1, 1, 0, 0])
ATOM_COUNTS = np.array([5, 8, 2, 5, 5])
FUSIONS = ["auto", "table", "additive", "tables"]
CONSISTENT = ["hinge", "zero_one", "ramp", "sigmoid", "eq10_constructed"]
INCONSISTENT = ["exponential", "logistic", "least_squares"]


def atom_error(classifier):
    return np.average(classifier.predict(ATOMS) != ATOM_LABELS, weights=ATOM_COUNTS)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize("loss", CONSISTENT + INCONSISTENT)
def test_three_atoms(loss, copies, fusion):
    rows = np.repeat(np.arange(5), ATOM_COUNTS * copies)
    classifier = JointClassifier(1, loss=loss, fusion=fusion).fit(ATOMS[rows], ATOM_LABELS[rows])
    assert atom_error(classifier) == pytest.approx(7 / 25 if loss in CONSISTENT else 2 / 5)


@pytest.mark.parametrize(
    ("loss", "risk"),
    [
        ("hinge", 14 / 25),
        ("exponential", 0.8),
        ("logistic", 0.554517744448),
        ("least_squares", 0.8),
    ],
)
def test_three_atoms_given_as_probabilities_reach_the_known_risk(loss, risk):
    classifier = JointClassifier(1, loss=loss, fusion="table")
    assert classifier.fit(ATOMS, ATOM_LABELS, ATOM_COUNTS / 25).risk_ == pytest.approx(risk)


def uniform_sample(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 1 / 3
    return np.where(y, rng.uniform(5, 12, rows), rng.uniform(0, 10, rows))[:, None], y


def uniform_error(classifier):
    x = (np.arange(120_000) + 0.5) / 10_000
    wrong = np.where(classifier.predict(x[:, None]), (x < 10) * 2 / 30, (x > 5) / 21)
    return wrong.sum() / 10_000


@pytest.mark.parametrize(
    ("fusion", "rows"), [("auto", 20_000), ("table", 20_000), ("auto", 90_000)]
)
@pytest.mark.parametrize("loss", ["hinge", *INCONSISTENT])
def test_overlapping_uniforms(loss, fusion, rows):
    classifier = JointClassifier(1, loss=loss, fusion=fusion).fit(*uniform_sample(rows, 0))
    assert uniform_error(classifier) == pytest.approx(
        5 / 21 if loss == "hinge" else 1 / 3, abs=2e-3
    )


def test_a_loss_is_judged_by_its_shape_and_not_its_name():
    steep_hinge = Loss(lambda m: 3 * np.maximum(0, 1 - 5 * m) + 2)
    X, y = uniform_sample(20_000, 1)
    assert uniform_error(JointClassifier(1, loss=steep_hinge).fit(X, y)) < 5 / 21 + 2e-3
    assert uniform_error(JointClassifier(1, loss="exp(-2*m)").fit(X, y)) > 1 / 3 - 2e-3
