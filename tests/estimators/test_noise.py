"""Noise does not look like signal: held-out IV, stray labels and moves into new categories."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from fewbits import Binner, JointClassifier, Scorecard, frontier
from fewbits.data.strays import StrayLabelWarning
from fewbits.model.meanings import UnseenWarning
from fewbits.model.stability import stability

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*no split was found")


def mixed(rows, seed=0, classes=2):
    """Two real columns, and two of noise."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.2).astype(int) if classes == 2 else rng.integers(classes, size=rows)
    X = {
        "real": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(0.6 * y)),
        "grade": np.array([*"abcdef"])[np.digitize(rng.normal(0.4 * y), [-1, -0.4, 0, 0.4, 1])],
        "noise": rng.normal(size=rows),
        "branch": rng.integers(rows * 9 // 100, size=rows).astype(str),
    }
    return pd.DataFrame(X), y


def summary(X, y, weights=None, **options):
    return Binner(**options).fit(X, y, weights).summary().set_index("column")


@pytest.mark.parametrize("seed", range(3))
def test_noise_with_many_categories_is_ranked_last(seed):
    X, y = mixed(10_000, seed)
    found = summary(X.drop(columns="noise"), y, rare=0)
    assert found["iv"].idxmax() == "branch"
    assert found.index.tolist() == ["real", "grade", "branch"]
    assert found["held_out_iv"]["branch"] < 0.01


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"monotone": None, "min_share": 0.01}, {"merge": True, "cuts": {0: [0, 1]}}]
)
def test_held_out_iv_keeps_what_is_real(classes, options):
    found = summary(*mixed(10_000, classes=classes), **options)
    real, noise = found.loc[["real", "grade"]], found.loc[["noise", "branch"]]
    np.testing.assert_allclose(real["held_out_iv"], real["iv"], rtol=0.2)
    assert noise["held_out_iv"].between(0, 0.01).all()


def test_held_out_iv_agrees_with_cross_validation_on_the_rows():
    X, y = mixed(10_000)
    luck = np.random.default_rng(1).normal(size=300)  # a real effect, too fine to be learned well
    X["town"] = np.argsort(luck)[np.argsort(np.argsort(X.noise + y)) * 300 // len(y)].astype(str)
    gaps = []
    for fit, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        woe = Binner(output="woe").fit(X.iloc[fit], y[fit]).transform(X)
        gaps.append([woe[r][y[r] == 0].mean(0) - woe[r][y[r] == 1].mean(0) for r in (fit, held)])
    fitted, confirmed = np.mean(gaps, axis=0)
    expected = np.maximum(confirmed, 0) ** 2 / fitted
    found = summary(X, y).loc[list(X)]
    np.testing.assert_allclose(found["held_out_iv"], expected, rtol=0.12, atol=0.01)
    assert found["held_out_iv"]["town"] < 0.8 * found["iv"]["town"]


def test_held_out_iv_ignores_the_order_of_rows_and_the_other_columns():
    X, y = mixed(3000)
    order, expected = np.random.default_rng(0).permutation(3000), summary(X, y)
    assert summary(X.iloc[order], y[order]).equals(expected)
    assert summary(X[["grade"]], y).equals(expected.loc[["grade"]])


def test_weights_add_no_evidence_to_held_out_iv():
    X, y = mixed(10_000)
    amounts, copies = np.random.default_rng(1).integers(1000, 20_000, len(y)), np.where(y, 4, 1)
    again = np.repeat(np.arange(len(y)), copies)
    weighted = summary(X, y, amounts), summary(X, y, copies), summary(X.iloc[again], y[again])
    for found in weighted:
        assert found["held_out_iv"]["branch"] < 0.01 < 0.25 < found["held_out_iv"]["real"]
    np.testing.assert_allclose(weighted[1]["held_out_iv"], weighted[2]["held_out_iv"])
    np.testing.assert_allclose(
        summary(X, y, amounts / 1000)["held_out_iv"], weighted[0]["held_out_iv"]
    )
    table = X.assign(y=y).groupby(["grade", "y"]).size().reset_index(name="count")
    counted = summary(table[["grade"]], table.y, table["count"])
    assert counted["held_out_iv"].equals(summary(X[["grade"]], y)["held_out_iv"])


def test_held_out_iv_on_dask(monkeypatch):
    monkeypatch.setattr("fewbits.estimators.binner._SAMPLED_ROWS", 4000)
    X, y = mixed(10_000)
    rows = dd.from_pandas(X.assign(y=y), npartitions=4)
    found, expected = summary(rows[list(X)], rows.y).loc[list(X)], summary(X, y).loc[list(X)]
    assert found["optimal_over"]["grade"] == "every value"
    np.testing.assert_allclose(found["held_out_iv"], expected["held_out_iv"], rtol=0.1, atol=0.005)


def test_a_binner_keeps_no_rows():
    X, y = mixed(200_000)
    assert len(pickle.dumps(Binner().fit(X[["real", "noise"]], y))) < 20_000


@pytest.mark.parametrize(
    ("values", "y", "options"),
    [
        ([1, 2], [0, 1], {}),
        ([np.nan] * 6, [0, 1] * 3, {}),
        (["?", None] * 3, [0, 1] * 3, {"special": ["?"]}),
        (
            [7, 7, 7, 7, -9, 8],
            [0, 0, 1, 0, 1, 0],
            {"special": [-9], "cuts": [1, 9], "min_share": 0},
        ),
        ([1, 2, 3] * 5, [0] * 14 + [1], {"min_events": 1}),
    ],
)
def test_held_out_iv_of_next_to_nothing(values, y, options):
    found = summary(pd.DataFrame({"x": values}), y, **options)
    assert 0 <= found["held_out_iv"].item() <= found["iv"].item()


@pytest.fixture(params=["memory", "dask"])
def with_a_stray(request):
    X, y = mixed(4455)
    rows = X[["real", "grade"]].assign(y=np.where(y, "bad", "good"), weight=X.index != 5)
    rows.loc[3210, "y"] = "Bad"
    rows = dd.from_pandas(rows, npartitions=5) if request.param == "dask" else rows
    return rows[["real", "grade"]], rows.y, rows.weight


@pytest.mark.parametrize("make", [Binner, Scorecard])
@pytest.mark.parametrize("positive", [None, "bad"])
def test_a_stray_label_is_named_and_makes_no_bins(make, positive, with_a_stray):
    with pytest.raises(ValueError, match=r"'Bad',? has (only )?1 row\b.*first at row 3210"):
        make(positive=positive).fit(*with_a_stray)


def test_a_classifier_warns_of_a_stray_label_once(with_a_stray):
    X, y, weights = with_a_stray
    with pytest.warns(StrayLabelWarning, match="'Bad' has only 1 row .* row 3210"):
        JointClassifier(2).fit(X, y, weights)
    with pytest.warns(StrayLabelWarning) as caught:
        frontier(X, y, [1, 2], sample_weight=weights)
    assert len(caught) == 1


def test_a_class_in_a_table_of_counts_has_the_rows_that_it_counts():
    X, y = np.array([*range(30), *range(30), 3])[:, None], [0] * 30 + [1] * 30 + [2]
    assert len(Binner().fit(X, y, 500 + np.arange(61)).classes_) == 3


@pytest.mark.parametrize(
    "estimator",
    [
        JointClassifier(),
        JointClassifier(sensors={"node": ["real", "grade"]}),
        Binner(),
        Scorecard(),
    ],
    ids=str,
)
@pytest.mark.parametrize("pool", [0, 100])
def test_a_move_into_a_new_category_shows_in_the_psi(estimator, pool):
    X, y = mixed(6000)
    X.loc[: pool - 1, "grade"] = [f"rare{i}" for i in range(pool)]
    model, old = estimator.fit(X[["real", "grade"]], y).model_, X.sample(frac=1, random_state=0)
    assert stability(model, old[:3000], old[3000:]).sensors[-1].psi < 0.02
    new = old.assign(grade=old.grade.mask(np.arange(6000) < 3300, "new"))
    with pytest.warns(UnseenWarning, match="'grade'"):
        shift = stability(model, old, new).sensors[-1]
    (unseen,) = [i for i, label in enumerate(shift.labels) if "unseen" in label]
    assert (shift.old[unseen], shift.new.sum()) == (pool, 6000)
    assert shift.psi > 0.25
