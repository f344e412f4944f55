"""The fit against brute force and a linear program."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression

from fewbits import JointClassifier
from fewbits.theory import LOSS_NAMES, Loss


def table_risk(loss, codes, y, weights):
    cells = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    mu, pi = (np.bincount(cells, weights * (y == k)) / weights.sum() for k in (1, 0))
    return loss.risk(mu, pi)


def all_codes(x, levels):
    """Every way to cut one column, with missing in any level or in one of its own."""
    values, missing = np.unique(x[~np.isnan(x)]), np.isnan(x)
    for count in range(levels):
        for cuts in combinations(values[1:], count):
            for level in range(min(count + 2, levels) if missing.any() else 1):
                yield np.where(missing, level, np.searchsorted(cuts, x, side="right"))


def least_risk(loss, X, y, weights, levels):
    designs = product(*(list(all_codes(x, levels)) for x in X.T))
    return min(table_risk(loss, np.column_stack(codes), y, weights) for codes in designs)


def small_problem(seed, sensors, values):
    """Every pattern holds both classes, so that every loss has a finite least risk."""
    rng = np.random.default_rng(seed)
    X = np.array(list(product(range(values), repeat=sensors)), float).repeat(2, axis=0)
    return X, np.arange(len(X)) % 2, rng.integers(1, 7, len(X)).astype(float)


@pytest.mark.parametrize("name", LOSS_NAMES)
def test_one_sensor_equals_brute_force(name):
    for seed, levels in enumerate([2, 3, 4, 3]):
        X, y, weights = small_problem(seed, 1, 9)
        X[X == 8] = np.nan if seed > 1 else 8
        classifier = JointClassifier(levels=levels, loss=name, fusion="table").fit(X, y, weights)
        best = least_risk(Loss.named(name), X, y, weights, levels)
        assert classifier.risk_ == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("name", ["hinge", "logistic", "exponential", "savage"])
def test_one_sensor_is_exact_over_every_distinct_value(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 1))
    y = (X[:, 0] + rng.logistic(size=1500) > 0).astype(int)
    below = np.cumsum(np.eye(2)[y[X[:, 0].argsort()]], axis=0) / 1500
    above, cells = np.abs(below[-1] - below), Loss.named(name).divergence.cells
    best = -(cells(below[:, 1], below[:, 0]) + cells(above[:, 1], above[:, 0])).max()
    classifier = JointClassifier(1, loss=name, fusion="table").fit(X, y)
    assert classifier.risk_ == pytest.approx(best, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hinge", "logistic"])
@pytest.mark.parametrize(("sensors", "values"), [(2, 6), (3, 4)])
def test_a_few_sensors_reach_brute_force(name, sensors, values):
    for seed in range(5):
        X, y, weights = small_problem(seed, sensors, values)
        classifier = JointClassifier(levels=2, loss=name, fusion="table").fit(X, y, weights)
        assert classifier.risk_ <= least_risk(Loss.named(name), X, y, weights, 2) + 1e-9


def test_one_categorical_sensor_finds_the_best_grouping():
    X, y, weights = small_problem(3, 1, 7)
    loss, index = Loss.named("logistic"), X[:, 0].astype(int)
    best = min(
        table_risk(loss, np.array(g)[index], y, weights) for g in product(range(3), repeat=7)
    )
    classifier = JointClassifier(levels=3, loss=loss, fusion="table", categorical=[0])
    assert classifier.fit(X, y, weights).risk_ == pytest.approx(best, abs=1e-9)


def additive_problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    return X, (X @ [1.5, 1, 1, 0.7, 0.5] + rng.logistic(size=1500) > 0.5).astype(int)


def indicators(codes):
    return np.hstack([np.eye(column.max() + 1)[column] for column in codes.T])


def test_additive_hinge_is_near_the_linear_program():
    X, y = additive_problem()
    classifier = JointClassifier(fusion="additive").fit(X, y)
    signed = indicators(classifier.transform(X)) * (2 * y - 1)[:, None]
    dual = linprog(-np.ones(len(y)), A_eq=signed.T, b_eq=np.zeros(signed.shape[1]), bounds=(0, 1))
    assert -dual.fun / len(y) - 1e-9 <= classifier.risk_ <= -dual.fun / len(y) * 1.01


def test_additive_logistic_is_near_logistic_regression():
    X, y = additive_problem()
    classifier = JointClassifier(loss="logistic", fusion="additive").fit(X, y)
    features = indicators(classifier.transform(X))
    margins = LogisticRegression(C=1e4).fit(features, y).decision_function(features) * (2 * y - 1)
    assert classifier.risk_ == pytest.approx(np.logaddexp(0, -margins).mean(), rel=0.005)


def test_each_loss_gets_the_fusion_that_suits_it_best():
    X, y = additive_problem()
    losses = [Loss.named(name) for name in ("hinge", "exponential", "logistic", "least_squares")]
    fits = [JointClassifier(loss=loss, fusion="additive").fit(X, y) for loss in losses]
    margins = [fit.decision_function(X) * (2 * y - 1) for fit in fits]
    for own, loss in enumerate(losses):
        assert np.argmin([loss(margin).mean() for margin in margins]) == own
