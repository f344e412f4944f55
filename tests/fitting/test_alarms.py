"""The false-alarm rate holds, and the design is made for it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, norm

from fewbits import JointClassifier, design, evaluate, load
from fewbits.data.checking import check_training
from fewbits.data.source import InMemory
from fewbits.fitting import alarms
from fewbits.fitting.proof import hold_out
from fewbits.fitting.request import Target
from fewbits.search.settings import Settings

MEANS = [1.6, 1.2, 0.8]


def gaussian(rows, seed=0, means=MEANS):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, len(means))) + np.outer(y, means), y


def true_rates(fitted, means=MEANS, **link):
    """From the normal masses between the model's cuts, with no sampling."""
    edges = [np.array([-40, *s.quantizer.cuts, 40]) for s in fitted.model_.sensors]
    X = np.array(list(itertools.product(*((e[1:] + e[:-1]) / 2 for e in edges))))
    weights = [
        np.prod(list(itertools.product(*map(np.diff, map(norm.cdf, edges, shifts)))), axis=1)
        for shifts in (np.zeros(len(means)), means)
    ]
    y = np.arange(2).repeat(len(X))
    return evaluate(fitted, np.vstack([X, X]), y, np.concatenate(weights), **link)


@pytest.mark.slow
@pytest.mark.parametrize("link", [{}, {"flip": 0.02}])
def test_the_rate_holds_as_often_as_promised_and_is_nearly_used(link):
    rates = []
    for seed in range(20):
        options = {"levels": 2, "fusion": "additive", "false_alarm": 0.1, "confidence": 0.9}
        fitted = JointClassifier(**options, **link).fit(*gaussian(1200, seed, MEANS[:2]))
        rates.append(true_rates(fitted, MEANS[:2], **link).false_alarm)
    assert np.sum(np.array(rates) > 0.1) <= binom.ppf(0.99, 20, 0.1)
    assert np.mean(rates) > 0.068


@pytest.mark.slow
@pytest.mark.parametrize("levels", [2, 4])
def test_a_large_sample_nears_the_design_from_distributions(levels):
    found = true_rates(JointClassifier(levels=levels, false_alarm=0.01).fit(*gaussian(150_000)))
    known = design(
        negative=[norm()] * 3,
        positive=[norm(mean) for mean in MEANS],
        levels=levels,
        false_alarm=found.false_alarm,
    )
    assert 0.008 < found.false_alarm <= 0.01
    assert found.detection > known.detection - 0.008


@pytest.mark.slow
def test_the_cuts_move_and_not_only_the_threshold():
    X, y = gaussian(20_000)
    ours = true_rates(JointClassifier(levels=2, false_alarm=0.01).fit(X, y))
    scores = JointClassifier(levels=2, loss="logistic").fit(X, y).decision_function(X)
    tuned = scores > np.quantile(scores[y == 0], 0.99, method="higher")
    assert ours.detection > tuned[y == 1].mean() + 0.1


@pytest.mark.slow
def test_held_out_alarms_prove_the_rate():
    fitted = JointClassifier(false_alarm=0.02, confidence=0.99).fit(*gaussian(6000))
    negatives, alarms = fitted.held_out_
    assert alarms > 0
    assert binom.cdf(round(alarms), negatives, 0.02) <= 0.01


@pytest.mark.parametrize("weights", [None, np.arange(3000) % 4, np.linspace(0.5, 1.5, 3000)])
def test_no_weight_is_both_designed_on_and_held_out(weights):
    X, y = gaussian(3000)
    everything = InMemory(check_training(X, y, weights, None))
    source, held_out = hold_out(everything, Target(0.05, 0.95), Settings())
    parts = source.training, held_out.negatives, held_out.positives
    shares = sum(np.bincount(part.kept, part.weights, len(y)) for part in parts)
    np.testing.assert_allclose(shares, 1 if weights is None else weights)
    assert not held_out.negatives.labels.any()
    assert held_out.positives.labels.all()


def test_the_order_of_the_rows_changes_nothing():
    X, y = gaussian(3000)
    X[:, 2], order = X[:, 2].round(), np.random.default_rng(0).permutation(3000)
    models = [
        JointClassifier(false_alarm=0.05).fit(X[o], y[o]).model_ for o in (order, order[::-1])
    ]
    assert models[0] == models[1]


@pytest.mark.slow
def test_a_table_of_counts_proves_what_its_rows_do():
    X, y = gaussian(6000)
    table, counts = np.unique(np.column_stack([X.round(), y]), axis=0, return_counts=True)
    listed = JointClassifier(false_alarm=0.05).fit(X.round(), y).model_
    assert (
        JointClassifier(false_alarm=0.05).fit(table[:, :3], table[:, 3].astype(int), counts).model_
        == listed
    )


@pytest.mark.parametrize("weights", [None, np.full(8000, 2.0)])
def test_copies_of_the_negatives_prove_nothing_more(weights):
    X, y = gaussian(400)
    with pytest.raises(ValueError, match="too few negatives"):
        JointClassifier(false_alarm=0.01).fit(X.repeat(20, axis=0), y.repeat(20), weights)


@pytest.mark.slow
def test_the_model_states_its_target_and_a_detection_that_holds(tmp_path):
    fitted = JointClassifier(false_alarm=0.02, confidence=0.9).fit(*gaussian(12_000))
    assert fitted.detection_ == pytest.approx(true_rates(fitted).detection, abs=0.045)
    fitted.save(tmp_path / "m.json")
    alarms = load(tmp_path / "m.json").alarms
    assert (alarms.false_alarm, alarms.confidence, alarms.detection) == (
        0.02,
        0.9,
        fitted.detection_,
    )
    assert (
        f"2% false alarms, with 90% confidence; held out, it detects {fitted.detection_:.1%}"
        in str(fitted)
    )
    assert JointClassifier(1).fit(*gaussian(100)).detection_ is None


def saturated(rows, rng):
    """Readings pile up at their limits, as on a pen tablet, so cuts cannot be shifted a little."""
    y = rng.random(rows) < 0.1
    return (rng.normal(size=(rows, 8)) + np.outer(y, np.linspace(3.2, 2.0, 8))).clip(-1, 1.6), y


@pytest.mark.slow
def test_no_seed_is_blind():
    rng = np.random.default_rng(0)
    (X, y), (new, truth) = saturated(8000, rng), saturated(100_000, rng)
    scores = JointClassifier(4).fit(X, y).decision_function(new)
    plain = np.mean(scores[truth] > np.quantile(scores[~truth], 0.997, method="higher"))
    for seed in range(6):
        fitted = JointClassifier(4, false_alarm=0.003, random_state=seed).fit(X, y)
        assert evaluate(fitted, new, truth).detection > 0.8 * plain


@pytest.mark.slow
def test_the_plain_design_stands_in_for_one_that_fails_its_proof(monkeypatch):
    X, y = gaussian(6000)
    networks = alarms.alarm_networks

    def one_useless(plan, sample, rate):
        aimed, plain = networks(plan, sample, rate)
        return replace(aimed, maps={}), plain

    monkeypatch.setattr(alarms, "alarm_networks", one_useless)
    found = true_rates(JointClassifier(false_alarm=0.02).fit(X, y))
    assert found.detection > 0.3
    assert found.false_alarm <= 0.02


@pytest.mark.slow
def test_four_sensors_detect_as_much_as_binning_and_regression():
    # Under the same test, optbinning's cuts with logistic regression detect 43.3%.
    means = [1.6, 1.3, 1.0, 0.7]
    fits = (JointClassifier(false_alarm=0.01).fit(*gaussian(20_000, s, means)) for s in range(8))
    assert np.mean([true_rates(fitted, means).detection for fitted in fits]) > 0.433


def test_the_rate_is_of_the_weighted_negatives():
    X, y = gaussian(20_000, means=MEANS[:1])
    # These weights move the negatives' mean from 0 to 0.5.
    weights = np.where(y, 1, np.exp(0.5 * X[:, 0]))
    fitted = JointClassifier(levels=2, false_alarm=0.05).fit(X, y, weights)
    (cut,) = fitted.model_.sensors[0].quantizer.cuts
    assert 0.035 < norm.sf(cut, 0.5) <= 0.05


@pytest.mark.slow
def test_one_heavy_pattern_among_many_light_ones_does_not_waste_the_rate():
    # Rare lost messages make many thresholds, but the patterns that arrive whole leave gaps.
    link = {"dropout": 0.01, "flip": 0.002}
    for rate in (0.02, 0.05):
        fitted = JointClassifier(levels=4, false_alarm=rate, **link).fit(*gaussian(12_000))
        assert fitted.held_out_.alarms > 0.68 * rate * fitted.held_out_.negatives


def test_an_unreachable_rate_warns_and_stays_silent():
    X, y = gaussian(3000)
    with pytest.warns(UserWarning, match="never raises an alarm"):
        fitted = JointClassifier(false_alarm=0.01).fit(X[:, :1] > 0.8, y)
    assert not fitted.predict(X[:, :1] > 0.8).any()


@pytest.mark.slow
def test_the_negatives_that_the_error_asks_for_are_enough():
    y = np.arange(800) >= 399
    X = np.random.default_rng(0).normal(size=(800, 2)) + 9 * y[:, None]
    with pytest.raises(ValueError, match=r"too few negatives .* at least 399, .* there are 398"):
        JointClassifier(false_alarm=0.01).fit(X[1:], y[1:])
    assert JointClassifier(false_alarm=0.01).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize(
    ("options", "classes", "error", "message"),
    [
        ({"false_alarm": 0.1}, 3, ValueError, "false_alarm needs two classes"),
        ({"false_alarm": 0.0}, 2, ValueError, "false_alarm must be above 0"),
        ({"false_alarm": 1}, 2, ValueError, "false_alarm must be above 0"),
        ({"false_alarm": 1e-300}, 2, ValueError, "too few negatives"),
        ({"false_alarm": "1%"}, 2, TypeError, "false_alarm must be a number"),
        ({"false_alarm": 0.1, "confidence": 95}, 2, ValueError, "confidence must be above 0"),
    ],
)
def test_bad_targets_are_named(options, classes, error, message):
    with pytest.raises(error, match=message):
        JointClassifier(**options).fit(gaussian(300)[0], np.arange(300) % classes)
