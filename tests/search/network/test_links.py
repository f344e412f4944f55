"""Training for bits that flip and messages that are lost."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm

from fewbits import JointClassifier, design, evaluate
from fewbits.search.link import Link
from fewbits.search.network.codewords import _best_code


def gaussian(rows, means, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, len(means))) + np.outer(2 * y - 1, means), y


@pytest.mark.slow
@pytest.mark.parametrize("link", [{"flip": 0.1}, {"dropout": 0.3}, {"flip": 0.05, "dropout": 0.1}])
def test_a_large_sample_nears_the_design_from_distributions(link):
    known = design(negative=norm(-1), positive=norm(1), levels=4, sensors=3, **link)
    fitted = JointClassifier(levels=4, **link).fit(*gaussian(40_000, [1, 1, 1]))
    found = evaluate(fitted, *gaussian(300_000, [1, 1, 1], seed=1), **link)
    assert found.error == pytest.approx(known.error, abs=0.003)


def test_spare_bits_become_a_repetition_code():
    X, y = gaussian(2000, [8])
    fitted = JointClassifier(bits=3, flip=0.1).fit(X, y)
    assert evaluate(fitted, X, y, flip=0.1).error == pytest.approx(3 * 0.1**2 * 0.9 + 0.1**3)


@pytest.mark.parametrize("link", [{"flip": {0: 0.45}}, {"dropout": [0.9, 0.0]}])
def test_the_budget_avoids_a_bad_link(link):
    fitted = JointClassifier(bits=1, **link).fit(*gaussian(3000, [1.5, 1.0]))
    assert fitted.bits_ == {"x0": 0, "x1": 1}


def test_a_copy_stands_in_for_a_lost_message():
    X, y = gaussian(3000, [6])
    X = np.hstack([X, X])
    fitted = JointClassifier(levels=2, dropout=0.2).fit(X, y)
    assert (fitted.fuse([[-1, 0], [-1, 1], [0, -1], [1, -1]]) == [0, 1, 0, 1]).all()
    assert all(a.lost is not None for table in fitted.model_.fusion.tables for a in table.axes)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("link", [{"flip": 0.08}, {"dropout": 0.25}])
def test_training_for_the_link_beats_ignoring_it(classes, link):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=12_000)
    X = rng.normal(size=(len(y), 5)) * [0.1, 0.4, 0.4, 0.5, 0.5] + y[:, None]
    blind, trained = (JointClassifier(6, **given).fit(X[:3000], y[:3000]) for given in ({}, link))
    errors = [evaluate(each, X[3000:], y[3000:], **link).error for each in (blind, trained)]
    assert errors[1] < 0.8 * errors[0]


@pytest.mark.slow
def test_many_sensors_are_trained_by_simulation():
    means, link = [0.4] * 14, {"flip": 0.05, "dropout": 0.1}
    fitted = JointClassifier(levels=2, **link).fit(*gaussian(12_000, means))
    known = design(negative=norm(-0.4), positive=norm(0.4), levels=2, sensors=14, starts=1, **link)
    found = evaluate(fitted, *gaussian(50_000, means, seed=1), **link)
    assert not found.is_exact
    assert found.error == pytest.approx(known.error, abs=0.012)


@pytest.mark.slow
def test_risk_is_the_expected_loss_over_the_link():
    X, y = gaussian(2000, [1, 0.5])
    fitted = JointClassifier(fusion="table", flip=0.1, dropout=0.1).fit(X, y)
    error = evaluate(fitted, X, y, flip=0.1, dropout=0.1).error
    assert fitted.risk_ == pytest.approx(2 * error, abs=1e-5)


def test_three_levels_send_at_most_three_words():
    X, y = gaussian(4000, [1, 1])
    codes = JointClassifier(levels=3, flip=0.03).fit(X, y).transform(X)
    assert [len(set(column)) for column in codes.T] == [3, 3]


@pytest.mark.parametrize("seed", range(5))
def test_codewords_are_the_best_of_all(seed):
    masses, link = np.random.default_rng(seed).random((4, 3, 2)) ** 4, Link(0.08)

    def squared_error(words):
        received = np.einsum("lw,lkc->wck", link.channel(2)[list(words), :4], masses)
        return sum(m.sum() - m @ m / m.sum() for m in received.reshape(-1, 3))

    least = min(map(squared_error, itertools.product(range(4), repeat=4)))
    assert squared_error(_best_code(masses, link, 2).word_of) == pytest.approx(least)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({"flip": 0.6}, "flip is a bit error rate"),
        ({"flip": float("nan")}, "flip is a bit error rate"),
        ({"dropout": 1.0}, "dropout must be"),
        ({"dropout": [0.1]}, "1 rates for 2 sensors"),
        ({"flip": {"far": 0.1}}, "flip names .*'far'"),
    ],
)
def test_bad_rates_are_named(link, message):
    with pytest.raises(ValueError, match=message):
        JointClassifier(**link).fit(*gaussian(50, [1, 1]))
