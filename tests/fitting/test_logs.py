"""Fits to logs and to groups, judged on later rows and on new groups."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from simulated_logs import customers, drifting, lasting, slow, sluggish
from sklearn.metrics import roc_auc_score

from fewbits import JointClassifier, Scorecard
from fewbits.search.settings import Settings


def used(fitted):
    return {name for name, bits in fitted.bits_.items() if bits}


def sampling(classifier, rows):
    classifier._settings = Settings(sample_rows=rows)
    return classifier


def test_columns_that_only_drift_get_no_bits():
    X, y = drifting(30_000)
    fitted, fooled = (
        JointClassifier(8, ordered=o).fit(X[:6000], y[:6000]) for o in ("auto", False)
    )
    assert (fitted.ordered_, fooled.ordered_) == (True, False)
    assert used(fitted) == {"x0", "x1", "x2"}
    assert fitted.score(X[6000:], y[6000:]) > 0.84 > 0.75 > fooled.score(X[6000:], y[6000:])


@pytest.mark.slow
def test_unions_do_not_memorise_days():
    rng = np.random.default_rng(0)
    is_lit = lasting(rng, 30_000, 250)
    y = is_lit & (slow(rng, 30_000, 0.99) < 1.7)  # at times the light is left on
    X = np.column_stack([is_lit + slow(rng, 30_000, 0.99) / 10, slow(rng, (30_000, 4))])
    errors = [
        1 - JointClassifier(8, ordered=o).fit(X[:8000], y[:8000]).score(X[8000:], y[8000:])
        for o in ("auto", False)
    ]
    one_cut = np.mean(is_lit[8000:] != y[8000:])
    assert errors[0] < one_cut + 0.01
    assert errors[1] > one_cut + 0.03


@pytest.mark.slow
def test_a_log_larger_than_the_sample_is_finished_on_blocks():
    X, y = drifting(60_000, seed=1)
    fitted = sampling(JointClassifier(12), 3000).fit(X[:20_000], y[:20_000])
    assert fitted.score(X[20_000:], y[20_000:]) > 0.845


@pytest.mark.slow
@pytest.mark.parametrize("sample", [30_000, 2000])
def test_what_only_tells_customers_apart_gets_no_bits(sample):
    (X, y, groups), (later, truth, _) = customers(300, 20), customers(20_000, 1, seed=1)
    fitted = sampling(JointClassifier(8), sample).fit(X, y, groups=groups)
    fooled = sampling(JointClassifier(8, ordered=False), sample).fit(X, y)
    assert "x1" in used(fitted)
    assert fitted.score(later, truth) > fooled.score(later, truth) + 0.03


def test_a_scorecard_leaves_out_what_only_tells_customers_apart():
    (X, y, groups), (later, truth, _) = customers(300, 20), customers(20_000, 1, seed=1)
    card, fooled = Scorecard().fit(X, y, groups=groups), Scorecard().fit(X, y)
    assert card.columns_ == ["x0", "x1"]
    assert len(fooled.columns_) > 5
    areas = [roc_auc_score(truth, own.decision_function(later)) for own in (card, fooled)]
    assert areas[0] > areas[1] + 0.02


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 25])
@pytest.mark.parametrize(
    "estimator", [JointClassifier(6), JointClassifier(6, false_alarm=0.1), Scorecard()], ids=repr
)
def test_groups_that_mean_nothing_change_little(estimator, size):
    (X, y, _), (later, truth, _) = customers(6000, 1), customers(40_000, 1, seed=1)
    scores = [
        estimator.set_params(positive=1).fit(X, y, groups=groups).score(later, truth)
        for groups in (None, np.arange(6000) // size)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.012)


DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in range(40)]
KINDS = {
    "text": lambda g: [f"c{i}" for i in g],
    "floats": lambda g: g / 2,
    "dates": lambda g: [DAYS[i] for i in g],
    "NumPy dates": lambda g: np.array(DAYS, "M8[D]")[g],
    "pandas text": lambda g: pd.Series(g).astype(str),
    "pandas categories": lambda g: pd.Series(g).astype("category"),
    "a bare categorical": lambda g: pd.Categorical(g),
    "a pandas index": lambda g: pd.Index(g),
    "pandas times": lambda g: pd.Series(pd.to_datetime(DAYS, utc=True)[g]),
    "pandas periods": lambda g: pd.Series(pd.to_datetime(DAYS).to_period("D")[g]),
    "Polars text": lambda g: pl.Series(g).cast(pl.String),
    "Polars dates": lambda g: pl.Series(DAYS)[g],
    "long numbers": lambda g: g + 2**62,
}


@pytest.mark.parametrize("kind", KINDS)
def test_groups_may_be_of_any_type(kind):
    X, y, groups = customers(40, 15)
    found, expected = (
        Scorecard(positive=1).fit(X, y, groups=g) for g in (KINDS[kind](groups), groups)
    )
    assert found.model_ == expected.model_


def test_two_groups_are_too_few_unless_the_rows_are_a_log():
    X, y, _ = customers(600, 1)
    for estimator in (JointClassifier(2), Scorecard(positive=1)):
        with pytest.raises(ValueError, match="groups has only 2 values, and it takes 3"):
            estimator.fit(X, y, groups=np.arange(600) % 2)
    assert JointClassifier(2).fit(*drifting(2000), groups=np.arange(2000) // 1000).ordered_


@pytest.mark.parametrize("sample", [30_000, 300])
def test_a_class_that_one_group_holds_is_still_learned(sample):
    rng, groups = np.random.default_rng(0), np.arange(900) // 150
    y = np.where(groups == 2, 2, rng.integers(2, size=900))
    X = 4 * y[:, None] + rng.normal(size=(900, 2))
    assert sampling(JointClassifier(4), sample).fit(X, y, groups=groups).score(X, y) > 0.95


def alarm_rates(seeds, likeness, ordered):
    """Each fit's true rates of false alarms and of detections."""
    later, truth = sluggish(200_000, 999, likeness)
    asked = JointClassifier(2, false_alarm=0.1, confidence=0.9, ordered=ordered, positive=1)
    alarms = (asked.fit(*sluggish(12_000, seed, likeness)).predict(later) for seed in range(seeds))
    return np.array([[own[truth == 0].mean(), own[truth == 1].mean()] for own in alarms]).T


@pytest.mark.slow
def test_the_false_alarm_rate_holds_on_a_log_of_slow_sensors():
    kept, fooled = (alarm_rates(30, 0.97, ordered)[0] for ordered in ("auto", False))
    assert (
        np.sum(kept > 0.1) <= 6 < np.sum(fooled > 0.1)
    )  # 3 are expected, and over 6 one time in 40


@pytest.mark.slow
def test_noisy_sensors_lose_few_detections_in_a_log():
    in_blocks, at_random = (alarm_rates(5, 0, ordered)[1].mean() for ordered in (True, False))
    assert in_blocks > at_random - 0.02


def test_negatives_that_are_worth_too_little_are_named():
    asked = JointClassifier(2, false_alarm=0.005, positive=1)
    with pytest.raises(ValueError, match=r"takes \d+ independent .* are worth \d+\. Give a longer"):
        asked.fit(*sluggish(6000, 0, 0.995))
    X, y, groups = customers(100, 40)
    with pytest.raises(ValueError, match=r"rows of one group .* Give more groups"):
        asked.fit(X[:, 1:], y, groups=groups)
    with pytest.raises(ValueError, match="it takes 598 in whole groups"):
        asked.fit(X[:800], y[:800], groups=groups[:800])


@pytest.mark.parametrize("seed", range(4))
def test_groups_that_raise_no_alarm_prove_no_more_than_they_are_worth(seed):
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(100), 40)
    y = (groups % 2).astype(int)
    X = (12 * y + rng.normal(size=100)[groups] + 0.01 * rng.normal(size=len(y)))[:, None]
    with pytest.raises(ValueError, match="Give more groups"):
        JointClassifier(1, false_alarm=0.005).fit(X, y, groups=groups)
