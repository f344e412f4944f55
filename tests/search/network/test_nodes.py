"""Sensors with several columns."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from fewbits import JointClassifier

NODES = {"left": [0, 1], "right": [2, 3]}


def held_out_error(X, y, **options):
    half = len(y) // 2
    fitted = JointClassifier(**options).fit(X[:half], y[:half])
    return np.mean(fitted.predict(X[half:]) != y[half:])


def test_one_bit_from_a_node_nears_the_bayes_error():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=12_000)
    X = rng.normal(size=(len(y), 4)) + y[:, None]
    assert held_out_error(X, y, sensors={"all": range(4)}, bits=1) < norm.cdf(-1) + 0.012


def test_nodes_that_are_useless_alone_are_learned_together():
    X = np.random.default_rng(1).normal(size=(8000, 4))
    y = (X[:, 0] + X[:, 1] > 0) ^ (X[:, 2] - X[:, 3] > 0)
    # The best single column of each node would leave 37.5%.
    assert held_out_error(X, y, sensors=NODES, levels=2) < 0.06


def test_a_node_learns_to_report_anothers_noise():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(8000, 3)), rng.integers(2, size=8000)
    X[:, 2] = 2 * y + 1.5 * (X[:, 0] + X[:, 1])
    # Alone, the last column errs on 32% of rows, and on 25% with one column of the noise.
    assert held_out_error(X, y, sensors={"reference": [0, 1]}, levels=8) < 0.12


def test_two_bits_tell_four_classes_apart():
    X = np.random.default_rng(3).normal(size=(6000, 3))
    y = 2 * (X[:, 0] > 0.3) + (X[:, 1] > -0.2)
    assert held_out_error(X, y, sensors={"node": [0, 1, 2]}, bits=2) < 0.02


def test_noise_columns_do_not_overfit_a_small_sample():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(5300, 12)), rng.integers(2, size=5300)
    X[:, 0] += 2 * y
    nodes = {"signal": [0, 1], "noise": range(2, 12)}
    fitted = JointClassifier(sensors=nodes).fit(X[:300], y[:300])
    assert 1 - fitted.score(X[300:], y[300:]) < norm.cdf(-1) + 0.04


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(5)
    y = rng.integers(2, size=1500)
    X = pl.DataFrame(rng.normal(size=(len(y), 5)) + 0.8 * y[:, None], schema=list("abcde"))
    return X, y


def test_a_code_depends_only_on_its_own_node(table):
    X, y = table
    nodes = {"n": ["d", "b"], "m": ["c", "e"]}
    fitted = JointClassifier(sensors=nodes).fit(X, y)
    assert list(fitted.get_feature_names_out()) == ["n", "m", "a"]
    codes = fitted.transform(X)
    for j, own in enumerate([*nodes.values(), ["a"]]):
        mixed = fitted.transform(X.with_columns(pl.exclude(own).shuffle(seed=0)))
        assert [(mixed[:, k] == codes[:, k]).all() for k in range(3)] == [k == j for k in range(3)]


@pytest.mark.slow
def test_budgets_are_kept_by_node(table):
    nodes = {"n": ["a", "b"], "m": ["c", "d"], "solo": "e"}
    by_node = JointClassifier({"n": 2, "solo": 1}, sensors=nodes).fit(*table)
    assert by_node.bits_ == {"n": 2, "m": 0, "solo": 1}
    assert sum(JointClassifier(2, sensors=nodes).fit(*table).bits_.values()) == 2
    limited = JointClassifier(levels={"n": 3, "m": 1}, sensors=nodes).fit(*table)
    assert limited.transform(table[0]).max(axis=0)[:2].tolist() == [2, 0]


@pytest.mark.slow
def test_counts_are_repeats_in_any_order(table):
    X, y = table[0].to_numpy()[:500], table[1][:500]
    counts = np.random.default_rng(0).integers(3, size=500)
    rows = np.random.default_rng(1).permutation(np.arange(500).repeat(counts))
    options = {"sensors": NODES, "flip": 0.05}
    weighted = JointClassifier(**options).fit(X, y, counts)
    repeated = JointClassifier(**options).fit(X[rows], y[rows])
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sensors": {"n": ["a", "b"], "m": ["b"]}}, ValueError, "'b' is in two sensors"),
        ({"sensors": {"n": ["a", "z"]}}, ValueError, r"sensors\['n'\] names the column 'z'"),
        ({"sensors": {"n": []}}, ValueError, "'n' no columns"),
        ({"sensors": {"a": ["b", "c"]}}, ValueError, "'a' has the name of a column"),
        ({"sensors": [["a", "b"]]}, TypeError, "sensors must be a dict"),
        ({"sensors": {"n": ["a", "b"]}, "bits": {"a": 1}}, ValueError, "name its node, 'n'"),
        ({"sensors": {"n": ["a", "b"]}, "flip": {"a": 0.1}}, ValueError, "name its node, 'n'"),
    ],
)
def test_bad_nodes_are_named(table, options, error, message):
    with pytest.raises(error, match=message):
        JointClassifier(**options).fit(*table)
