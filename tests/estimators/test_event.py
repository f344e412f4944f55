"""The event is chosen and named, and its label's place in sorted order changes nothing."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from random_models import model_of

import fewbits
from fewbits import Binner, JointClassifier, Scorecard, evaluate, frontier
from fewbits.data.events import EventWarning
from fewbits.model import Axis, Fusion, NumericQuantizer, Table
from fewbits.model.stability import stability
from fewbits.report import html_report

pytestmark = pytest.mark.filterwarnings("error")

ESTIMATORS = [JointClassifier, Binner, Scorecard]


def loans(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["debt", "age"])
    X["home"] = rng.choice(["own", "rent", "boat"], rows)
    is_bad = 1.5 * X.debt - X.age + (X.home == "rent") + rng.logistic(size=rows) > 2.5
    return X, is_bad.to_numpy().astype(int), np.where(is_bad, "bad", "good")


X, ONES, WORDS = loans(3000)


def but_for_the_event(table):
    return table.drop(columns="event")


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize(
    ("rare", "common", "event"),
    [
        ("bad", "good", "bad"),
        ("yes", "no", "yes"),
        (1, 2, 1),
        (0, 1, 1),
        (-1, 1, 1),
        (0.0, 1.0, 1.0),
        (False, True, True),
        ("0", "1", "1"),
        ("-1", "+1", "+1"),
        ("false", "TRUE", "TRUE"),
    ],
)
def test_the_event_is_one_or_true_or_else_the_rarer_class(make, rare, common, event):
    fitted = make().fit(X[:400], np.where(ONES[:400], rare, common))
    assert fitted.positive_ == event
    assert fitted.classes_.tolist() == sorted([rare, common])
    assert f"event {event!r}" in str(fitted)
    assert f"The event is {event}." in fitted.model_._repr_html_()


def test_rarity_goes_by_sample_weight_and_not_by_class_weight():
    assert Binner().fit(X, WORDS, np.where(ONES, 20, 1)).positive_ == "good"
    assert Binner(class_weight={"bad": 20}).fit(X, WORDS).positive_ == "bad"


@pytest.mark.parametrize(
    "estimator", [Binner(), Scorecard(), JointClassifier(2, false_alarm=0.1)], ids=str
)
def test_with_no_rarer_class_it_says_which_was_taken(estimator):
    y = np.where(X.debt + X.age > 0.05, "ant", "bee")
    assert 0.45 < np.mean(y == "ant") < 0.5
    with pytest.warns(EventWarning, match="'bee' is taken as the event"):
        assert estimator.fit(X, y).positive_ == "bee"
    assert estimator.set_params(positive="ant").fit(X, y).positive_ == "ant"
    assert JointClassifier(2).fit(X, y).positive_ == "bee"  # which decides alike either way


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("positive", ["Bad", 1, ["bad"], np.array(["bad", "good"])])
def test_positive_must_be_a_class(make, positive):
    with pytest.raises(ValueError, match=r"one of the classes \['bad', 'good'\]"):
        make(positive=positive).fit(X, WORDS)


@pytest.mark.parametrize("make", [JointClassifier, Binner])
def test_more_than_two_classes_have_no_event(make):
    y = np.digitize(X.debt + X.age, [-1, 1])
    assert make().fit(X, y).positive_ is None
    with pytest.raises(ValueError, match="positive needs two classes"):
        make(positive=1).fit(X, y)


@pytest.mark.parametrize(("y", "positive"), [(WORDS, None), (1 - ONES, 0)])
def test_a_card_is_that_of_zero_and_one(y, positive, tmp_path):
    options = {"monotone": {"debt": "rising"}, "min_events": 15, "whole_points": True}
    plain = Scorecard(**options).fit(X, ONES)
    card = Scorecard(positive=positive, **options).fit(X, y)
    pd.testing.assert_frame_equal(card.table(), plain.table(), check_exact=True)
    assert card.trends_ == plain.trends_
    assert (card.reasons(X) == plain.reasons(X)).all()
    assert card.points(X)[ONES == 1].mean() < card.points(X)[ONES == 0].mean()
    card.save(tmp_path / "card.json")
    loaded = fewbits.load(tmp_path / "card.json")
    assert loaded.positive == card.classes_[0]
    assert (loaded.points(X) == plain.points(X)).all()


def test_bins_are_those_of_zero_and_one():
    options = {"monotone": {"debt": "rising"}, "min_events": 15, "output": "woe"}
    plain = Binner(class_weight={1: 3}, **options).fit(X, ONES)
    binner = Binner(class_weight={"bad": 3}, **options).fit(X, WORDS)
    assert (binner.transform(X) == plain.transform(X)).all()
    assert binner.trends_ == plain.trends_ == {"debt": "rising", "age": "falling", "home": None}
    new, ones, words = loans(1000, seed=1)
    for ours, theirs in [
        (binner.summary(), plain.summary()),
        (binner.table("debt"), plain.table("debt")),
        (binner.table("home", new, words), plain.table("home", new, ones)),
    ]:
        assert set(ours["event"]) == {"bad"}
        assert but_for_the_event(ours).equals(but_for_the_event(theirs))
    ours, theirs = (each.plot("debt").axes[1] for each in (binner, plain))
    assert ours.get_ylabel() == "rate of bad"
    assert (ours.lines[0].get_ydata() == theirs.lines[0].get_ydata()).all()


@pytest.mark.parametrize(
    "options",
    [
        {"bits": 4},
        {"bits": 4, "fusion": "table"},
        {"bits": 6, "loss": "logistic", "fusion": "tables"},
        {"bits": 4, "false_alarm": 0.05},
        {"levels": 2, "sensors": {"node": ["debt", "home"]}, "dropout": 0.1},
    ],
    ids=str,
)
def test_a_classifier_is_that_of_zero_and_one_in_sorted_order(options):
    plain, ours = (JointClassifier(**options).fit(X, y) for y in (ONES, WORDS))
    assert (ours.predict(X) == np.where(plain.predict(X), "bad", "good")).all()
    assert (ours.predict(X) == ours.classes_[ours.predict_proba(X).argmax(axis=1)]).all()
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(X)[:, ::-1], atol=1e-9)
    np.testing.assert_allclose(ours.decision_function(X), -plain.decision_function(X), atol=1e-9)
    assert (ours.risk_, ours.held_out_) == (plain.risk_, plain.held_out_)
    assert ours.detection_ == plain.detection_
    masses = np.sum(ours.model_.sensors[0].masses, axis=0)
    np.testing.assert_allclose(masses, [ONES.sum(), (1 - ONES).sum()])
    mine, theirs = (stability(each.model_, X[:900], X[900:]).score for each in (ours, plain))
    assert (mine.labels, mine.new.tolist()) == (theirs.labels, theirs.new.tolist())


def test_a_tie_stays_with_its_class_when_the_classes_swap():
    table = Table.of([Axis.whole(0, 3)], np.array([-1.0, 0.0, 1.0]))
    model = model_of(NumericQuantizer("x", 3, (0.5, 1.5), (0, 1, 2)), fusion=Fusion((table,)))
    rows, (first, second) = np.arange(3.0)[:, None], model.classes
    assert model.swapped().classes == (second, first)
    assert model.swapped().predict(rows).tolist() == [first, first, second]
    assert model.swapped().swapped() == model


def test_false_alarms_are_those_of_the_event():
    (train, _, words), (new, ones, new_words) = loans(8000), loans(40_000, seed=1)
    detector = JointClassifier(4, false_alarm=0.01).fit(train, words)
    alarms = detector.predict(new) == "bad"
    found = evaluate(detector, new, new_words)
    assert found.false_alarm == pytest.approx(alarms[ones == 0].mean())
    assert found.detection == pytest.approx(alarms[ones == 1].mean())
    assert 0 < found.false_alarm <= 0.01 < found.detection
    assert "positive='bad'" in repr(found)
    other = evaluate(detector, new, new_words, positive="good")
    assert (other.positive, other.detection) == ("good", pytest.approx(1 - found.false_alarm))
    with pytest.raises(ValueError, match="positive must be one of"):
        evaluate(detector, new, new_words, positive="fire")


def test_a_frontier_ranks_by_detection_of_the_event():
    plain, ours = (frontier(X, y, [1, 4], false_alarm=0.05) for y in (ONES, WORDS))
    assert ours.table().equals(plain.table())
    assert "The event is 'bad'." in repr(ours)
    confusion = ours.points[0].performance.confusion
    assert ours.points[0].performance.classes == ("bad", "good")
    assert confusion[0].sum() == pytest.approx(ONES.sum())
    assert frontier(X, WORDS, [1], positive="good").positive == "good"


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_report_is_about_the_event(make):
    """These labels are the same length, and only the second pair has the event first."""
    pages = []
    for event in ("qqz", "qqa"):
        y = np.where(ONES, event, "qqm")
        pages.append(html_report(make().fit(X, y), X, y, against=X[:500]))
    assert "The event is qqa." in pages[1]
    last, first = (re.sub(r'src="data:[^"]*"', "", page) for page in pages)
    assert first == last.replace("qqz", "qqa")


def test_a_report_can_be_about_the_other_class_but_points_cannot():
    page = html_report(Scorecard().fit(X, WORDS), X, WORDS, positive="good")
    assert "The event is good." in page
    assert "rate of good" in page
    assert "the odds against bad" in page


@pytest.mark.parametrize("make", ESTIMATORS)
def test_the_event_on_dask(make, monkeypatch):
    monkeypatch.setattr("fewbits.estimators.binner._SAMPLED_ROWS", 1000)
    for kind in (JointClassifier, Scorecard):
        small = kind._settings._replace(sample_rows=1000, fusion_rows=1000)
        monkeypatch.setattr(kind, "_settings", small)
    rows = dd.from_pandas(X.assign(ones=ONES, words=WORDS), npartitions=3)
    plain, ours = (make().fit(rows[list(X)], rows[y]).model_ for y in ("ones", "words"))
    assert (ours.classes, ours.positive) == (("bad", "good"), "bad")
    assert ours.event_last().sensors == plain.sensors
    assert ours.event_last().fusion == plain.fusion
