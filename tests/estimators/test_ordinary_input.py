"""Input that people really have is accepted, by every method."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from fewbits import Binner, JointClassifier, Scorecard, evaluate
from fewbits.model.stability import stability
from fewbits.report import html_report

pytestmark = pytest.mark.filterwarnings("error", "ignore::fewbits.data.suspects.LeftOutWarning")

rng = np.random.default_rng(0)
y = (rng.random(1500) < 0.3).astype(int)
X = pd.DataFrame(
    {
        "email": [f"user{i}@example.com" for i in range(1500)],
        "debt": rng.normal(y),
        "age": pd.cut(rng.normal(y), [-9, 0, 1, 9]),
        "job": np.where(rng.normal(y) > 0.5, "cook", "nurse"),
    }
)
USED = X[["job", "age", "debt"]]


@pytest.fixture(scope="module", params=[JointClassifier, Binner, Scorecard])
def fitted(request):
    return request.param().fit(X, y)


def methods(fitted):
    own = ["transform", "predict", "predict_proba", "decision_function", "points", "reasons"]
    return [getattr(fitted, name) for name in own if hasattr(fitted, name)]


def test_intervals_are_categories(fitted):
    assert set(fitted.model_.sensors[2].quantizer.categories) == {"(-9, 0]", "(0, 1]", "(1, 9]"}
    codes = fitted.model_.transform(X)
    assert len(set(codes[:, 2])) > 1
    assert (fitted.model_.transform(X.astype({"age": str})) == codes).all()


def test_a_frame_may_lack_the_unused_columns(fitted):
    weights, model = 1 + X.index % 3, fitted.model_
    for method in methods(fitted):
        assert (method(USED) == method(X)).all()
        assert (method(pl.from_pandas(USED.astype({"age": str}))) == method(X)).all()
        assert (method(dd.from_pandas(USED, npartitions=3)).compute().to_numpy() == method(X)).all()
        with pytest.raises(ValueError, match="no column 'debt'"):
            method(USED.drop(columns="debt"))
    assert evaluate(fitted, USED, y).error == evaluate(fitted, X, y).error
    psi = [stability(model, rows[:700], rows[700:]).score.psi for rows in (USED, X)]
    assert psi[0] == psi[1] > 0
    pages = [
        html_report(fitted, rows, y, sample_weight=weights, against=rows) for rows in (USED, X)
    ]
    assert pages[0] == pages[1]


@pytest.mark.parametrize("lazy", [False, True])
def test_a_table_on_other_rows_reads_them_as_the_model_does(lazy):
    binner, rows = Binner().fit(X, y), USED.assign(job=" " + X.job.str.upper(), y=y)
    rows = dd.from_pandas(rows, npartitions=3) if lazy else rows
    for name in X:
        pd.testing.assert_frame_equal(binner.table(name, rows, rows.y), binner.table(name))
    padded, unnamed = rows.rename(columns={"debt": " debt"}), Binner().fit(X[["debt"]].values, y)
    pd.testing.assert_frame_equal(binner.table("debt", padded, rows.y), binner.table("debt"))
    pd.testing.assert_frame_equal(unnamed.table(0, rows[["debt"]], rows.y), unnamed.table(0))


def test_one_row_may_be_a_dict_or_a_series(fitted):
    for method in methods(fitted):
        for row in (X.iloc[7], X.iloc[7].to_dict(), USED.iloc[7], USED.iloc[7].to_dict()):
            assert method(row).tolist() == method(X)[7:8].tolist()
