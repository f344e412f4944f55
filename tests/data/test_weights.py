"""A weight stands for a share of the population, and never for evidence, in every estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from tiers import sweep

from fewbits import Binner, JointClassifier, Scorecard
from fewbits.data.source import source_of
from fewbits.data.weights import Evidence
from fewbits.report.sample import ReportRows

pytestmark = pytest.mark.filterwarnings("ignore:no column is of use", "ignore:column")

ESTIMATORS = [JointClassifier, Scorecard, lambda: Binner(max_pvalue=0.01)]
Y = np.arange(2000) % 2


def noise(columns=20, values=None):
    rng = np.random.default_rng(0)
    return (
        rng.normal(size=(2000, columns))
        if values is None
        else rng.integers(values, size=(2000, columns))
    )


def evidence(X, y, weights=None):
    source = source_of(X, y, weights, None)
    return Evidence.of(source, source.training)


def rows_worth(X, y, weights=None):
    found = evidence(X, y, weights)
    return found.totals / found.units


@pytest.mark.parametrize(
    "X", [noise(), noise(1), noise(3, 4), noise(1, 300), noise(12, 2), noise(2, 40)]
)
@pytest.mark.parametrize("kind", ["by class", "amounts", "heavy tail", "strata", "equal"])
def test_weights_are_worth_kish_s_rows_in_each_class(X, kind):
    rng = np.random.default_rng(1)
    weights = {
        "by class": np.where(Y, 20.0, 1.0),
        "amounts": rng.integers(1000, 20_000, 2000) * 1.0,
        "heavy tail": rng.lognormal(3, 1.5, 2000).round() + 1,
        "strata": np.where(rng.random(2000) < 0.1, 100.0, 1.0),
        "equal": np.full(2000, 7.0),
    }[kind]
    kish = [weights[k == Y].sum() ** 2 / np.sum(weights[k == Y] ** 2) for k in (0, 1)]
    assert rows_worth(X, Y, weights) == pytest.approx(kish, rel=0.15)
    assert rows_worth(X, Y, weights * 1.0001) == pytest.approx(rows_worth(X, Y, weights))


@pytest.mark.parametrize(
    "X", [noise(), noise(3, 4), noise(1, 300), noise(12, 2), noise() * Y[:, None]]
)
def test_rows_that_repeat_by_nature_all_count(X):
    assert rows_worth(X, Y).tolist() == [1000, 1000]


@pytest.mark.parametrize("copies", [6, 60])
@pytest.mark.parametrize("decimals", [2, 17])
def test_oversampling_adds_no_evidence(copies, decimals):
    rows = np.arange(2000).repeat(np.where(Y, copies, 1))
    assert rows_worth(noise().round(decimals)[rows], Y[rows]) == pytest.approx([1000, 1000])


@pytest.mark.parametrize("rows", [5000, 120_000])
def test_a_sharp_rule_on_one_whole_reading_is_not_oversampling(rows):
    x = np.random.default_rng(0).integers(100, size=(rows, 1))
    assert rows_worth(x, x[:, 0] > 60).sum() == rows


def counted(X, y):
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    return table[:, :-1], table[:, -1].astype(int), counts


def test_a_table_may_list_a_pattern_twice_or_once_a_month():
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(50_000, 3)), rng.random(50_000) < 0.3
    twice = [np.concatenate([part, part[:1]]) for part in counted(X[:, :2], y)]
    assert rows_worth(*twice).sum() == twice[2].sum()
    by_month, labels, counts = counted(X, y)
    assert rows_worth(by_month[:, :2], labels, counts).sum() == 50_000


@pytest.mark.parametrize("rows", [20_000, 120_000])
def test_one_heavy_pattern_leaves_a_table_its_rows(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4)).round(2) * (rng.random((rows, 1)) < 0.5)
    assert rows_worth(*counted(X, rng.random(rows) < 0.3)).sum() == rows


@pytest.mark.parametrize("columns", [9, 11, 13])
def test_rows_that_differ_by_chance_are_no_table(columns):
    for rng in map(np.random.default_rng, range(10)):
        X, y = rng.integers(2, size=(1000, columns)), rng.integers(12, size=1000)
        assert rows_worth(X, y, rng.integers(1000, 20_000, 1000)).sum() < 1000


def test_a_useless_cut_gains_what_it_would_without_weights():
    rng, y = np.random.default_rng(0), np.arange(3000) < 400
    masses = np.eye(2)[1 * y] * np.where(y, 1, 25)[:, None]
    masses = masses * evidence(rng.random((3000, 1)), y, masses.sum(axis=1)).factors
    left, totals = (rng.random((4000, 3000)) < 0.5) @ masses, masses.sum(axis=0)
    expected = np.outer(left.sum(axis=1), totals / totals.sum())
    assert np.mean(np.sum(2 * (left - expected) ** 2 / expected, axis=1)) == pytest.approx(
        1, abs=0.08
    )


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_thousandth_more_changes_nothing(make):
    X = noise(6) + 0.4 * Y[:, None]
    whole, more = (make().fit(X, Y, np.where(Y, w, 1)).model_ for w in (20, 20.001))
    assert np.array_equal(whole.transform(X), more.transform(X))
    assert whole.predict_proba(X) == pytest.approx(more.predict_proba(X), abs=1e-4)


@pytest.mark.slow
def test_weights_find_nothing_in_noise():
    X, amounts = noise(), np.random.default_rng(1).integers(1000, 20_000, 2000)
    for weights in (np.where(Y, 20, 1), np.where(Y, 20.001, 1), amounts, amounts / 1000):
        assert Scorecard().fit(X, Y, weights).columns_ == []
        assert sum(map(len, Binner(max_pvalue=0.01).fit(X, Y, weights).cuts_.values())) <= 6
        assert sum(JointClassifier().fit(X, Y, weights).bits_.values()) <= 4


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("values", sweep([4, 9, 30], 1))
def test_a_table_of_counts_acts_as_its_rows(make, values):
    rng = np.random.default_rng(values)
    rows = pd.DataFrame(rng.integers(values, size=(6000, 3)), columns=["a", "b", "c"])
    rows["y"] = rng.random(6000) < expit((rows.a - rows.b + rows.c % 2) * 3 / values - 1)
    rows["c"] = rows.c.astype(str)
    table = rows.value_counts().reset_index()
    counted = make().fit(table[["a", "b", "c"]], table.y, table["count"]).model_
    listed = make().fit(rows[["a", "b", "c"]], rows.y).model_
    assert np.array_equal(counted.transform(rows), listed.transform(rows))
    assert counted.predict_proba(rows) == pytest.approx(listed.predict_proba(rows))


@pytest.mark.slow
@pytest.mark.parametrize("weight", [40, 40.5, 0.025])
@pytest.mark.parametrize(("make", "shortfall"), [(Scorecard, 0.004), (JointClassifier, 0.03)])
def test_a_thinned_class_gives_the_population_s_probabilities(make, shortfall, weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 6))
    y = rng.random(len(X)) < expit(X @ [1, 0.8, 0.5, 0.4, 0.3, 0] - 3.5)
    kept = np.flatnonzero((y | (rng.random(len(y)) < 1 / 40))[:30_000])
    weights = np.where(y[kept], *((1, weight) if weight > 1 else (weight, 1)))
    plain, weighted = (
        make().fit(X[kept], y[kept], w).predict_proba(X[30_000:])[:, 1] for w in (None, weights)
    )
    assert roc_auc_score(y[30_000:], weighted) > roc_auc_score(y[30_000:], plain) - shortfall
    assert weighted.mean() == pytest.approx(y.mean(), rel=0.15)


def test_a_class_weighted_down_keeps_its_rows_for_a_limit():
    x = np.arange(2000.0)[:, None]
    y = np.random.default_rng(0).random(2000) < x[:, 0] / 10_000
    binner = Binner(min_events=30, min_share=0).fit(x, y, np.where(y, 1, 500))
    events = np.bincount(binner.transform(x)[:, 0], y)
    assert len(events) > 3
    assert events.min() >= 30


def test_a_report_s_interval_counts_a_table_s_rows_and_no_amounts():
    X, amounts = noise(2, 4), np.random.default_rng(1).integers(1000, 20_000, 2000)
    model = JointClassifier(2).fit(X, Y).model_
    assert ReportRows.of(model, *counted(X, Y)).effective_rows == pytest.approx(2000)
    kish = amounts.sum() ** 2 / np.sum(amounts**2)
    assert ReportRows.of(model, X, Y, amounts).effective_rows == pytest.approx(kish)


def test_a_sample_keeps_a_heavy_row_s_share():
    weights, y = np.append(np.full(2, 50_000), np.ones(100_000)), np.arange(100_002) % 2
    source = source_of(np.arange(100_002)[:, None], y, weights, None)
    for seed in range(5):
        rows = source.sample(10_000, seed)
        assert rows.weights[rows.kept < 2].sum() / rows.weights.sum() == pytest.approx(
            0.5, abs=0.02
        )
