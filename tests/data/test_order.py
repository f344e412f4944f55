"""Logs are told from independent rows, however those were sorted."""

import numpy as np
import pandas as pd
import pytest
from simulated_logs import drifting, lasting, slow
from sklearn.datasets import make_blobs, make_classification, make_moons
from tiers import sweep

from fewbits import JointClassifier
from fewbits.data import order
from fewbits.data.checking import check_training


def is_log(X, y, groups=None):
    return order.is_log(check_training(X, y, None, None, groups))


def people(rows, seed=0):
    """Independent rows whose columns bear on each other, and strongly on the class."""
    rng = np.random.default_rng(seed)
    age, town = rng.integers(18, 80, rows), rng.integers(12, size=rows)
    pay = age / 10 + town / 4 + rng.normal(size=rows)
    table = pd.DataFrame({"age": age, "pay": pay, "town": np.array([*"kcahebldjfig"])[town]})
    table["tax"], table["rent"] = np.exp(pay / 3), pay + rng.normal(size=rows) / 20
    table["debt"] = np.where(rng.random(rows) < 0.2, np.nan, pay + rng.normal(size=rows))
    table["y"] = 3 * (pay - 6) + rng.logistic(size=rows) > 0
    table["band"] = (pay > 5) & (pay < 7)
    return table


SORTS = ["y", "pay", "town", "age", "debt", "y,pay", "town,age", "town,age,pay", "age,y", "y,town"]


@pytest.mark.parametrize("rows", [600, 5000, 60_000])
@pytest.mark.parametrize("rising", [True, False])
@pytest.mark.parametrize("keys", SORTS)
def test_sorting_makes_no_log(keys, rising, rows):
    table = people(rows).sort_values(keys.split(","), ascending=rising, kind="stable")
    assert not is_log(table.drop(columns=["y", "band"]), table.y)
    if "y" not in keys.split(","):  # a class that a key settles, with no noise
        assert not is_log(table.drop(columns=["y", "band"]), table.band)


@pytest.mark.parametrize("keys", sweep(["y", "pay", "town,age"], 1))
def test_sorted_rows_give_the_model_of_shuffled_ones(keys):
    tables = people(1500), people(1500).sort_values(keys.split(","))
    first, second = (JointClassifier(4).fit(t[["age", "pay", "town"]], t.y).model_ for t in tables)
    assert first == second


def test_repeated_rows_make_no_log():
    table = people(1000)
    table = table.loc[table.index.repeat(np.random.default_rng(0).integers(1, 30, 1000))]
    assert not is_log(table.drop(columns="y"), table.y)


def test_lines_and_grids_make_no_log():
    x, noise = np.linspace(-3, 3, 2500), np.random.default_rng(0).normal(size=2500)
    assert not is_log(np.column_stack([x, noise]), np.sin(3 * x) > 0)
    assert not is_log(np.column_stack([x, x**3, noise]), np.abs(x) + noise / 4 > 1)
    grid = np.reshape(np.meshgrid(x[::50], x[::50]), (2, -1)).T
    assert not is_log(grid, np.hypot(*grid.T) < 2)
    assert not is_log(np.column_stack([grid, noise]), grid.prod(axis=1) > 0)


@pytest.mark.parametrize(
    "made",
    [
        make_classification(2000, shuffle=False, random_state=0),
        make_blobs(2000, shuffle=False, random_state=0),
        make_moons(2000, noise=0.2, shuffle=False, random_state=0),
    ],
    ids=["clusters", "blobs", "moons"],
)
def test_rows_made_one_class_at_a_time_are_learned_as_well(made):
    (X, y), mixed = made, np.random.default_rng(0).permutation(2000)
    errors = [1 - JointClassifier(6).fit(X[o], y[o]).score(X, y) for o in (slice(None), mixed)]
    assert errors[0] <= errors[1] + 0.01


def extras(rows):
    rng, tick = np.random.default_rng(1), np.arange(rows)
    return {
        "nothing": np.zeros(rows),
        "a clock": 60.0 * tick,
        "a clock that runs back": -0.1 * tick,
        "a coarse clock": tick // 3,
        "irregular times": rng.exponential(size=rows).cumsum(),
        "hours": tick // 60 % 24,
        "recording numbers": tick // 500,
        "recording names": rng.permutation(rows // 500 + 1)[tick // 500].astype(str),
        "a sensor that died": np.where(tick < rows // 3, rng.normal(size=rows), np.nan),
        "infinities": np.where(rng.random(rows) < 0.3, np.inf, rng.normal(size=rows)),
    }


@pytest.mark.parametrize("rows", [2000, 50_000])
@pytest.mark.parametrize("extra", extras(1))
def test_a_log_is_noticed_whatever_else_it_holds(extra, rows):
    X, y = drifting(rows, dwell=150, useless=2)
    table = pd.DataFrame(X).rename(columns=str)
    table.insert(0, "extra", extras(rows)[extra])
    assert is_log(table, y)
    mixed = np.random.default_rng(0).permutation(rows)
    assert not is_log(table.iloc[mixed], y[mixed])


def test_a_log_with_gaps_in_every_column_is_is_log():
    X, y = drifting(4000)
    assert is_log(np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X), y)


def test_recordings_of_one_class_each_are_a_log():
    rng, y = np.random.default_rng(0), np.arange(4000) // 1000
    assert is_log(y[:, None] + slow(rng, (4000, 3), 0.95), y)


def test_a_column_that_alternates_hides_no_log():
    rng = np.random.default_rng(0)
    y = lasting(rng, 4000, 100)
    assert is_log(np.column_stack([np.arange(4000) % 2, y + slow(rng, 4000, 0.99)]), y)


def test_ordinary_rows_are_cleared_by_their_labels_alone(monkeypatch):
    table = people(5000)
    rows = check_training(table[["age", "pay"]], table.y, None, None)
    monkeypatch.setattr(type(rows), "column", None)
    monkeypatch.setattr(type(rows), "hashes", None)
    assert not order.is_log(rows)


def wandering(seed=0, rows=6000):
    rng = np.random.default_rng(seed)
    y = np.cumsum(rng.random(rows) < 1 / 300) % 2
    seen = y[:, None] * [1.6, 1.2] + rng.normal(size=(rows, 2))
    return np.column_stack([seen, rng.normal(size=(rows, 4)).cumsum(axis=0)]), y


@pytest.mark.parametrize("hold", [8, 10, 50])
def test_slow_channels_that_are_held_or_read_now_and_then_make_a_log(hold):
    X, y = wandering()
    X[:, 2:] = X[np.arange(len(y)) // hold * hold, 2:]
    assert is_log(X, y)
    X[np.arange(len(y)) % hold > 0, 2:] = np.nan
    assert is_log(X, y)
    assert not any([*JointClassifier(6).fit(X, y).bits_.values()][2:])


def test_noisy_labels_and_devices_that_take_turns_hide_no_log():
    X, y = wandering()
    assert is_log(X, y ^ (np.random.default_rng(1).random(len(y)) < 0.3))
    turns = np.arange(len(y)).reshape(2, -1).T.ravel()
    assert is_log(X[turns], y[turns], np.arange(len(y)) % 2)


@pytest.mark.parametrize("by_label", [False, True])
@pytest.mark.parametrize("moved", [1, 5, 2000])
def test_rows_that_are_nearly_sorted_are_no_log(by_label, moved):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    X[:, 2] += X[:, 0]
    y = (2 * X[:, 0] + X[:, 1] + rng.logistic(size=4000) > 0) * 1
    halves = np.split(np.arange(4000), [4000 - moved])
    order = np.concatenate([own[np.lexsort((X[own, 0], y[own] * by_label))] for own in halves])
    assert not is_log(X[order], y[order])
