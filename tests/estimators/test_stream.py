"""`StreamClassifier` on logs whose best memory is known."""

import pickle
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fewbits import JointClassifier, StreamClassifier, evaluate, load

FIRST = 6000


def log(seed, shifts=(1.2, 0.8), classes=2, dwell=200, rows=20_000):
    """A class that lasts, and noisy sensors that see it."""
    rng = np.random.default_rng(seed)
    state = np.cumsum((rng.random(rows) < 1 / dwell) * rng.integers(1, classes, rows)) % classes
    return state[:, None] * np.array(shifts) + rng.normal(size=(rows, len(shifts))), state


def later_error(fitted, X, y):
    return np.mean(fitted.predict(X[FIRST:]) != y[FIRST:])


def messages(fitted, X):
    return (fitted.start().send(fitted.transform(X)) >= 0).sum(axis=1).mean()


@pytest.mark.parametrize("classes", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_memory_beats_any_rule_on_one_row(classes):
    X, y = log(0, classes=classes)
    fitted = StreamClassifier(4).fit(X[:FIRST], y[:FIRST])
    assert later_error(fitted, X, y) < 0.05  # one row alone leaves 23% at the least
    assert sum(fitted.bits_.values()) <= 4
    decided, chances = fitted.predict(X), fitted.predict_proba(X)
    assert np.array_equal(fitted.fuse(fitted.transform(X)), decided)
    assert np.array_equal(fitted.predict(X[:777]), decided[:777])
    assert np.array_equal(chances.argmax(axis=1), decided)
    assert chances.max(axis=1)[FIRST:].mean() == pytest.approx(np.mean(decided == y), abs=0.03)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), decided)


def test_no_memory_is_used_where_none_helps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = X[:, 0] + rng.normal(size=4000) > 0
    fitted = StreamClassifier(3).fit(X, y)
    assert (fitted.memories_, fitted.model_.stream.switch) == ({}, 0)
    assert np.array_equal(fitted.predict(X), JointClassifier(3, ordered=True).fit(X, y).predict(X))


def test_a_vibration_is_found_by_its_spread():
    X, y = log(1, shifts=(0.0, 0.0))
    X[:, 1] *= 1 + 2 * y
    fitted = StreamClassifier(1, messages=0.05).fit(X[:FIRST], y[:FIRST])
    assert fitted.memories_["x1"].spread
    assert later_error(fitted, X, y) < 0.08


@pytest.mark.parametrize("limit", [0.1, 0.02])
def test_the_budget_of_messages_holds(limit):
    X, y = log(2)
    fitted = StreamClassifier(messages=limit).fit(X[:FIRST], y[:FIRST])
    assert fitted.messages_ == pytest.approx(messages(fitted, X[:FIRST]), rel=1e-3)
    assert fitted.messages_ <= limit
    assert messages(fitted, X[FIRST:]) <= 1.2 * limit
    assert later_error(fitted, X, y) < 0.06


@pytest.mark.parametrize(("limit", "heartbeat"), [(0, None), (0.01, 20)])
def test_a_budget_that_cannot_be_met_gives_one_that_can(limit, heartbeat):
    X, y = log(3, rows=FIRST)
    asked = StreamClassifier(4, messages=limit, heartbeat=heartbeat)
    with pytest.raises(ValueError, match="the least that can is") as refusal:
        asked.fit(X, y)
    least = float(re.search(r"[\d.e-]+$", str(refusal.value))[0])
    assert least >= (0.05 if heartbeat else 1 / FIRST)
    assert 0 < clone(asked).set_params(messages=least).fit(X, y).messages_ <= least
    with pytest.raises(ValueError, match="cannot be met"):
        clone(asked).set_params(messages=least / 3).fit(X, y)


def test_a_heartbeat_mends_lost_messages_within_the_budget():
    X, y = log(4, shifts=(8.0,))
    errors = {}
    for heartbeat in (None, "auto"):
        asked = StreamClassifier(1, messages=0.1, dropout=0.3, heartbeat=heartbeat)
        fitted = asked.fit(X[:FIRST], y[:FIRST])
        sent = fitted.start().send(fitted.transform(X))
        assert np.mean(sent >= 0) <= 0.1
        lost = np.random.default_rng(0).random(sent.shape) < 0.3
        errors[heartbeat] = np.mean(fitted.fuse(np.where(lost, -1, sent)) != y)
    assert errors["auto"] < 0.05 < 0.1 < errors[None]


@pytest.mark.slow
def test_nodes_text_missing_readings_and_groups_together():
    X, y = log(5, shifts=(0.8, 0.8, 0.5), classes=3, rows=12_000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X), columns=[*"abc"])
    frame["door"] = np.where(rng.random(len(y)) < 0.3 + 0.2 * y, "open", "shut")
    frame["row_id"] = np.arange(len(y))
    labels, groups = np.array(["idle", "busy", "fault"])[y], np.arange(len(y)) // 1000
    asked = StreamClassifier(4, messages=0.2, sensors={"node": ["a", "b"]})
    with pytest.warns(UserWarning, match="row_id"):
        fitted = asked.fit(frame[:FIRST], labels[:FIRST], groups=groups[:FIRST])
    assert fitted.bits_["node"] > 0
    assert fitted.messages_ <= 0.2
    decided = fitted.predict(frame[FIRST:], groups[FIRST:])
    assert np.mean(decided != labels[FIRST:]) < 0.12
    assert np.array_equal(decided[1000:2000], fitted.predict(frame[7000:8000]))


def test_the_event_and_the_units_change_no_decision():
    X, y = log(6, rows=FIRST)
    X = X.round(2)
    plain = StreamClassifier(3, messages=0.1).fit(X, y)
    other = StreamClassifier(3, messages=0.1, positive="a")
    other.fit(X * 100 + 1e9, np.where(y, "a", "b"))
    assert np.mean((other.predict(X * 100 + 1e9) == "a") != plain.predict(X)) < 0.002


@pytest.mark.slow
def test_a_long_log_keeps_to_the_budget():
    X, y = log(7, rows=300_000)
    X[200_000:] *= 1.5
    fitted = StreamClassifier(4, messages=0.03).fit(X, y)
    assert messages(fitted, X) <= 0.03
    assert np.mean(fitted.predict(X) != y) < 0.08


@pytest.mark.slow
def test_a_rare_event_in_a_long_log_is_not_overlooked():
    rng, y = np.random.default_rng(0), np.zeros(600_000, int)
    for start in (33_000, 91_000, 188_000, 237_000, 385_000, 480_000):
        y[start : start + 300] = 1
    X = y[:, None] * [2.0, 1.0] + rng.normal(size=(len(y), 2))
    fitted = StreamClassifier(3, messages=0.01).fit(X, y)
    decided = fitted.predict(X)
    assert messages(fitted, X) <= 0.01
    assert decided[y == 1].mean() > 0.85
    assert decided[y == 0].mean() < 0.0005


def test_noise_under_a_budget_is_no_error():
    X, y = log(8, shifts=(0.0, 0.0), dwell=3, rows=2000)
    assert StreamClassifier(2, messages=0.001).fit(X, y).messages_ <= 0.001


@pytest.mark.parametrize(
    ("options", "rows", "cause"),
    [
        ({"messages": -1}, 500, "messages must be"),
        ({"heartbeat": 0}, 500, "heartbeat must be"),
        ({"heartbeat": "often"}, 500, "heartbeat must be"),
        ({}, 20, "30 rows at the least"),
    ],
)
def test_bad_requests_are_named(options, rows, cause):
    with pytest.raises(ValueError, match=cause):
        StreamClassifier(**options).fit(*log(0, dwell=5, rows=rows))


def test_dask_is_fitted_in_memory_and_not_predicted_lazily():
    X, y = log(9, rows=3000)
    rows = pd.DataFrame(X, columns=["a", "b"]).assign(y=y)
    lazy = dd.from_pandas(rows, npartitions=3)
    fitted = StreamClassifier(2).fit(lazy[["a", "b"]], lazy.y)
    assert fitted.model_ == StreamClassifier(2).fit(rows[["a", "b"]], rows.y).model_
    with pytest.raises(TypeError, match="in order"):
        fitted.predict(lazy)


def test_a_saved_model_finds_the_groups_in_a_frame(fewbits):
    X, y = log(10, rows=3000)
    turns = np.arange(3000).reshape(3, -1).T.ravel()
    rows = pd.DataFrame(X[turns], columns=["a", "b"]).assign(dev=[*"pqr"] * 1000, y=y[turns])
    rows.to_csv("d.csv", index=False)
    assert fewbits("fit d.csv --target y --stream --groups dev -o m.json").status == 0
    model, rows = load("m.json"), pd.read_csv("d.csv")
    decided = model.predict(rows)
    assert fewbits("predict m.json d.csv").out.split()[1:] == list(map(str, decided))
    assert (decided != model.predict(rows[["a", "b"]])).any()
    assert np.array_equal(model.decision_function(rows) > 0, decided)
    assert evaluate(model, rows, rows.y).error == pytest.approx(np.mean(decided != rows.y))
