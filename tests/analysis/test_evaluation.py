"""`evaluate` against listing every way that a row's messages can arrive."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import norm

from fewbits import JointClassifier, design, evaluate
from fewbits.analysis import evaluation
from fewbits.arrays import distinct
from fewbits.search.link import Link
from fewbits.search.transmission import transmit


def arrivals(word, bits, flip, dropout):
    if not bits:
        return [(0, 1.0)]
    flipped = [(word ^ other).bit_count() for other in range(2**bits)]
    heard = [(1 - dropout) * flip**k * (1 - flip) ** (bits - k) for k in flipped]
    return [*enumerate(heard), (-1, dropout)]


def listed_confusion(model, X, y, weights, flips, dropouts):
    confusion = np.zeros((len(model.classes),) * 2)
    for codes, label, weight in zip(model.transform(X).tolist(), y, weights, strict=True):
        each = map(arrivals, codes, model.bits.values(), flips, dropouts)
        ways = list(itertools.product(*each))
        decided = model.fuse([[word for word, _ in way] for way in ways])
        chances = [math.prod(chance for _, chance in way) for way in ways]
        np.add.at(confusion[label], decided, weight * np.array(chances))
    return confusion


def fitted(classes, **options):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=1500)
    X = rng.normal(size=(1500, 3)) + y[:, None]
    levels = {0: 3, 1: 4, 2: 2}  # one word of the first sensor is unused
    return JointClassifier(levels=levels, **options).fit(X, y).model_, X[:60], y[:60]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"fusion": "additive", "flip": 0.1, "dropout": 0.2}])
def test_exact_answer_is_that_of_listing(classes, options):
    model, X, y = fitted(classes, **options)
    weights, flips, dropouts = np.linspace(0, 2, 60), [0.1, 0.2, 0.0], [0.0, 0.3, 0.0]
    found = evaluate(model, X, y, weights, flip=flips, dropout={"x1": 0.3})
    assert found.is_exact
    np.testing.assert_allclose(
        found.confusion, listed_confusion(model, X, y, weights, flips, dropouts), atol=1e-10
    )


def test_simulation_agrees_with_the_exact_answer(monkeypatch):
    model, X, y = fitted(3)
    exact = evaluate(model, X, y, flip=0.1, dropout=0.2)
    monkeypatch.setattr(evaluation, "_MOST_SCORES", 8)
    drawn = evaluate(model, X, y, flip=0.1, dropout=0.2)
    assert not drawn.is_exact
    assert drawn.error == pytest.approx(exact.error, abs=0.004)


def test_perfect_link_gives_the_rates_of_predict():
    model, X, y = fitted(2)
    found, decided = evaluate(model, X, y), model.predict(X)
    assert found.error == pytest.approx(np.mean(decided != y))
    assert found.false_alarm == pytest.approx(decided[y == 0].mean())
    assert found.detection == pytest.approx(decided[y == 1].mean())
    assert math.isnan(evaluate(model, X[y == 0], y[y == 0]).detection)


@pytest.mark.slow
def test_a_design_on_a_sample_has_its_exact_error():
    known = design(negative=norm(-1), positive=norm(1), levels=4, sensors=2)
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200_000)
    X = rng.normal(size=(len(y), 2)) + 2 * y[:, None] - 1
    assert evaluate(known, X, y, flip=0.1).error == pytest.approx(
        known.over(flip=0.1).error, abs=0.002
    )


def test_wide_patterns_stay_distinct():
    codes = np.random.default_rng(0).integers(2, size=(50, 200)).repeat(2, axis=0)
    codes[::2, 0] ^= 1
    twice = np.vstack([codes, codes])
    example, which = distinct(twice.T, 200)
    assert len(example) == 100
    assert (twice[example][which] == twice).all()


@pytest.mark.parametrize("most_cells", [1, 1000])
def test_transmission_keeps_each_class_its_mass(most_cells):
    rng = np.random.default_rng(1)
    codes, masses = rng.integers(4, size=(30, 3)), rng.random((2, 30))
    matrices = {0: Link(0.2, 0.1).channel(2), 2: Link(0.0, 0.5).channel(2)}
    received = transmit(codes, masses, matrices, most_cells=most_cells, draws=500, seed=0)
    np.testing.assert_allclose(received.masses.sum(axis=1), masses.sum(axis=1))


def test_bad_input_is_named():
    model, X, y = fitted(3)
    with pytest.raises(ValueError, match="y holds 7"):
        evaluate(model, X, np.full(len(y), 7))
    with pytest.raises(ValueError, match="flip names 'far'"):
        evaluate(model, X, y, flip={"far": 0.1})
    with pytest.raises(ValueError, match="two classes"):
        _ = evaluate(model, X, y).detection
    with pytest.raises(TypeError, match="unfitted JointClassifier"):
        evaluate(JointClassifier(), X, y)
