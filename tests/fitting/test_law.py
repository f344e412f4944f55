"""The loss that was asked for wins as the rows grow, whatever else is in the data.

In each problem smooth losses want one cut and the error another, and weak columns stand by.
"""

import dask.array as da
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from tiers import sweep

from fewbits import JointClassifier, evaluate
from fewbits.estimators.consistency import SMOOTH_BOUNDARY, Reading, consistency_curves

FUSIONS = ["auto", "table", "additive", "tables"]
LEAST = 5 / 21  # the error of x0 >= 10


def uniforms(rows, seed=0, weak=8):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 1 / 3
    first = np.where(y, rng.uniform(5, 12, rows), rng.uniform(0, 10, rows))
    return np.column_stack([first, rng.normal(size=(rows, weak)) + 0.15 * y[:, None]]), y


def hinge(fitted, X, y):
    return np.maximum(0, 1 - fitted.decision_function(X) * (2 * y - 1)).mean()


@pytest.fixture(scope="module")
def fresh():
    return uniforms(100_000, seed=1)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize(
    ("rows", "budget"),
    [
        (20_000, {"levels": 2}),
        pytest.param(20_000, {"bits": 4, "levels": 2}, marks=pytest.mark.slow),
        pytest.param(150_000, {"levels": 2}, marks=pytest.mark.slow),
        pytest.param(150_000, {}, marks=pytest.mark.slow),
    ],
)
def test_weak_columns_do_not_hide_the_best_cut(rows, budget, fusion, fresh):
    fitted = JointClassifier(fusion=fusion, **budget).fit(*uniforms(rows))
    assert 1 - fitted.score(*fresh) < LEAST + 0.006
    assert hinge(fitted, *fresh) < 2 * LEAST + 0.012


@pytest.mark.parametrize("link", sweep([{"flip": 1e-9}, {"flip": 0.03}, {"dropout": 0.1}], 1))
def test_nor_do_noisy_links(link, fresh):
    fitted = JointClassifier(levels=2, **link).fit(*uniforms(20_000))
    flip, lost = link.get("flip", 0), link.get("dropout", 0)
    alone = (1 - lost) * (flip + (1 - 2 * flip) * LEAST) + lost / 3
    assert evaluate(fitted, *fresh, **link).error < alone + 0.006


@pytest.mark.slow
def test_nor_do_nodes_or_parts(fresh):
    nodes = JointClassifier(levels=2, sensors={"pair": [1, 2], "three": [3, 4, 5]})
    assert 1 - nodes.fit(*uniforms(20_000)).score(*fresh) < LEAST + 0.006
    X, y = uniforms(80_000)
    parts = JointClassifier(levels=2).fit(da.from_array(X, (20_000, 9)), da.from_array(y, 20_000))
    assert hinge(parts, *fresh) < 2 * LEAST + 0.012


@pytest.mark.parametrize("seed", sweep(range(4), 1))
def test_nor_does_a_node_around_the_best_column(seed, fresh):
    fitted = JointClassifier(levels=2, sensors={"node": [0, 1]}).fit(*uniforms(20_000, seed + 2))
    assert 1 - fitted.score(*fresh) < LEAST + 0.008


def test_the_logistic_loss_keeps_its_own_cut():
    fitted = JointClassifier(levels=2, loss="logistic").fit(*uniforms(20_000))
    assert fitted.model_.sensors[0].quantizer.cuts == pytest.approx([5], abs=0.05)


def steps(seed):
    """A column of a few steps with random class rates, and the least error of one bit from it."""
    rng = np.random.default_rng(seed)
    classes, weak = 2 + seed % 2, rng.integers(4, 16)
    widths, rates = rng.dirichlet(np.full(5, 3.0)), rng.dirichlet(np.full(classes, 0.6), 5)
    masses, sides = widths[:, None] * rates, np.indices([2] * 5).reshape(5, -1).T
    least = 1 - np.max((sides @ masses).max(axis=1) + ((1 - sides) @ masses).max(axis=1))

    def draw(rows):
        step = rng.choice(5, rows, p=widths)
        y = (rng.random((rows, 1)) > rates.cumsum(axis=1)[step, :-1]).sum(axis=1)
        others = rng.normal(size=(rows, weak)) + 0.12 * y[:, None]
        return np.column_stack([step + rng.random(rows), others]), y

    return draw, least


@pytest.mark.parametrize("seed", sweep(range(8), 2))
def test_no_one_sensor_and_no_logistic_design_does_better(seed):
    draw, least = steps(seed)
    (X, y), (new, truth) = draw(25_000), draw(100_000)
    options = {"levels": 2, "bits": [None, 3, 7][seed % 3], "fusion": FUSIONS[seed // 2 % 4]}
    error = 1 - JointClassifier(**options).fit(X, y).score(new, truth)
    smooth = JointClassifier(loss="logistic", **options).fit(X, y)
    refitted = JointClassifier(**options).fit(smooth.transform(X), y)
    assert error < least + 0.01
    assert error < 1 - refitted.score(smooth.transform(new), truth) + 0.01


@pytest.mark.slow
def test_a_cut_is_mended_where_no_one_sensor_is_enough():
    def draw(seed):
        """Some rows are decided by a switch, and the rest are the uniforms."""
        X, y = uniforms(25_000, seed)
        switch = np.random.default_rng(seed + 9).random(len(y)) < 0.3
        X[switch, 0] = np.random.default_rng(seed).uniform(0, 10, switch.sum())
        return np.column_stack([X, switch]), y | switch

    assert 1 - JointClassifier(levels=2).fit(*draw(0)).score(*draw(1)) < 0.7 * LEAST + 0.008


def test_a_noisy_column_of_many_categories_is_no_rival():
    X, y = uniforms(4000, weak=3)
    X[:, 3] = np.random.default_rng(5).integers(400, size=4000)
    assert JointClassifier(3, categorical=[3]).fit(X, y).bits_["x3"] == 0


@pytest.mark.slow
def test_a_class_too_rare_to_decide_for_is_still_ranked_among_many_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150_000, 12))
    y = X.sum(axis=1) / 3 + rng.logistic(size=len(X)) > 5
    chances = JointClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert roc_auc_score(y, chances) > roc_auc_score(y, X.sum(axis=1)) - 0.03
    assert chances.mean() == pytest.approx(y.mean(), rel=0.1)


@pytest.mark.slow
def test_a_growing_budget_takes_the_error_to_zero():
    sizes = [300, 3000, 30_000, 300_000]
    curves = consistency_curves(["hinge"], SMOOTH_BOUNDARY, sizes=sizes, repeats=1, bits="auto")
    errors = curves.excess["hinge"][:, 0]
    assert curves.least_error == 0
    assert (np.diff(errors) < 0).all()
    assert errors[-1] < 0.01


@pytest.mark.parametrize(
    "options", sweep([{}, {"flip": 0.01}, {"fusion": "table"}, {"sensors": {"n": [1, 2]}}], 1)
)
def test_a_growing_budget_buys_only_what_helps(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 8))
    y = (X[:, 0] > 0.3) ^ (rng.random(2000) < 0.1)
    bits = JointClassifier("auto", **options).fit(X, y).bits_
    assert bits["x0"] >= 1
    assert sum(bits.values()) <= 2


def test_a_growing_budget_keeps_to_the_levels(fewbits):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    np.savetxt(
        "rows.csv", np.column_stack([X, X[:, 0] > X[:, 1]]), "%g", ",", header="a,b,y", comments=""
    )
    done = fewbits("fit rows.csv --target y --bits auto --levels 8 -o m.json")
    assert "6 bits from 2 of 2" in done.out
    assert fewbits("fit rows.csv --target y --bits many -o m.json").status == 2


def test_the_errors_of_several_readings_are_integrated():
    reading = Reading([norm(-0.5)] * 4, [norm(0.5)] * 4)
    assert reading.least_error() == pytest.approx(norm.cdf(-1), abs=2e-4)
    fitted = JointClassifier(4).fit(*reading.sample(500, np.random.default_rng(0)))
    new = reading.sample(200_000, np.random.default_rng(1))
    assert reading.error(fitted.model_) == pytest.approx(1 - fitted.score(*new), abs=0.003)
