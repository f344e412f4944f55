"""The options combine, on awkward data and large, and give an ordinary model."""

import numpy as np
import polars as pl
import pytest
from check_exports import rows_that_differ

from fewbits import JointClassifier, evaluate, load
from fewbits.cli import main
from fewbits.search.settings import Settings

NODES = {"n": ["a", "kind", "flat"], "m": ["b", "c"], "idle": ["none", "same"]}
LINK = {"flip": 0.02, "dropout": {"n": 0.1, "d": 0.2}}


def table(rows, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    numbers = rng.normal(size=(rows, 4)) + y[:, None]
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    X = pl.DataFrame(numbers, schema=list("abcd")).with_columns(
        kind=np.array(list("pqrstuvw"))[rng.integers(3, size=rows) + y],
        flat=1.0,
        none=np.nan,
        same=pl.lit("x"),
    )
    return X, np.array(["calm", "event", "storm"])[y]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"false_alarm": 0.05}),
        (2, {"false_alarm": 0.05, "fusion": "tables", "class_weight": "balanced"}),
        (2, {"fusion": "additive", "loss": "exponential"}),
        (3, {"fusion": "table"}),
        (3, {"fusion": "tables", "loss": "logistic"}),
    ],
)
def test_every_view_of_the_model_agrees(classes, options, tmp_path):
    X, y = table(1500, classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    fitted = JointClassifier(6, sensors=NODES, **LINK, **options).fit(X, y, weights)
    X, y = table(1000, classes, seed=1)
    decided, scores = fitted.predict(X), fitted.decision_function(X)
    assert np.mean(decided == y) > 0.65
    assert sum(fitted.bits_.values()) <= 6
    assert (fitted.fuse(fitted.transform(X)) == decided).all()
    assert (fitted.classes_[fitted.predict_proba(X).argmax(axis=1)] == decided).all()
    assert (fitted.classes_[scores.argmax(1) if classes > 2 else 1 * (scores > 0)] == decided).all()
    fitted.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json") == fitted.model_
    assert not any(rows_that_differ(fitted.model_, X).values())


@pytest.mark.slow
@pytest.mark.parametrize("false_alarm", [None, 0.02])
def test_rows_beyond_the_sample_are_used(false_alarm, monkeypatch):
    X, y = table(30_000)
    fresh, options = table(50_000, seed=1), {"sensors": NODES, "false_alarm": false_alarm, **LINK}
    at_once = evaluate(JointClassifier(**options).fit(X, y), *fresh, **LINK)
    monkeypatch.setattr(JointClassifier, "_settings", Settings(sample_rows=4000))
    fitted = JointClassifier(**options).fit(X, y)
    found = evaluate(fitted, *fresh, **LINK)
    assert found.error < at_once.error + 0.012
    assert found.false_alarm < (false_alarm or 1) + 0.002
    sent = np.bincount(fitted.transform(X)[:, 0], minlength=4)
    np.testing.assert_allclose(np.sum(fitted.model_.sensors[0].masses, axis=1), sent)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [4, 12, 45])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("fusion", ["auto", "table", "additive", "tables"])
def test_a_few_rows_or_no_signal_still_give_a_model(rows, classes, fusion):
    X, y = table(rows)[0], np.arange(rows) % classes
    fitted = JointClassifier(sensors=NODES, fusion=fusion, **LINK).fit(X, y)
    assert (fitted.fuse(fitted.transform(X)) == fitted.predict(X)).all()
    assert np.isfinite(fitted.risk_)


@pytest.mark.slow
def test_flags_reach_the_estimator(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = table(1000)
    X, y = X.select("a", "b", "c", "d").fill_nan(0.5), pl.Series("label", y)
    X.with_columns(y).write_parquet("t.parquet")
    start = ["fit", "t.parquet", "--target", "label", "-o", "m.json"]
    flags = "--sensor n=a,b --flip 0.01 --dropout n=0.1 --dropout d=0.2 --false-alarm 0.1"
    assert main([*start, *flags.split(), "--confidence", "0.8"]) == 0
    options = {"flip": 0.01, "dropout": LINK["dropout"], "false_alarm": 0.1, "confidence": 0.8}
    assert load("m.json") == JointClassifier(sensors={"n": ["a", "b"]}, **options).fit(X, y).model_
    for bad in ("--sensor a,b", "--flip often", "--dropout 0.1 --dropout a=0.2"):
        assert main([*start, *bad.split()]) != 0
        assert f"{bad.split()[0]} takes" in capsys.readouterr().err
