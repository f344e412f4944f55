"""`fewbits predict` gives what the model gives in Python."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hand_models import cut_at, model_of, one_of

from fewbits.model import Axis, Fusion, GroupQuantizer, NumericQuantizer, Points, Table

DATA = pl.DataFrame(
    {"id": ["007", "=1+1", "c"], "debt": [1.0, 2.0, None], "job": ["a", "b", None], "spare": 0}
)
SENSORS = (cut_at("debt", 1.5), one_of("job", "a", "b"), NumericQuantizer("spare"))
CARD = Points(20, 600, 50, 500, ((30, 0), (0, 12.5, 5, 5), (0,)))


@pytest.fixture
def predict(fewbits):
    def run(model, flags=""):
        model.save("m.json")
        DATA.write_csv("data.csv")
        return fewbits(f"predict m.json data.csv {flags}")

    return run


@pytest.mark.parametrize(
    ("classes", "shown"),
    [(("no", "yes"), "no yes"), ((3, 7), "3 7"), ((False, True), "False True"), ((1, "a"), "1 a")],
)
def test_labels_come_back_as_they_were(predict, classes, shown):
    first, second = shown.split()
    result = predict(model_of(*SENSORS, classes=classes))
    assert (result.status, result.err) == (0, "")
    assert result.out == f"prediction\n{first}\n{second}\n{first}\n"


def test_every_further_column(predict):
    model = model_of(*SENSORS, kind="scorecard", card=CARD)
    flags = "--keep id --probabilities --codes --points --reasons 2 -o out.csv"
    assert predict(model, flags).out == ""
    assert pl.read_csv("out.csv").to_dict(as_series=False) == {
        "id": ["007", "'=1+1", "c"],
        "prediction": ["good", "bad", "good"],
        "probability_good": model.predict_proba(DATA)[:, 0].tolist(),
        "probability_bad": model.predict_proba(DATA)[:, 1].tolist(),
        "code_debt": [0, 1, 0],
        "code_job": [0, 1, 2],
        "points": [530, 512.5, 535],
        "reason_1": ["job", "debt", "job"],
        "reason_2": [None, None, None],
    }


def test_a_sensor_with_several_columns(predict):
    scores = np.array([[-1, -1, 1, -1], [-1, 1, -1, -1]])
    rule = Fusion((Table.of([Axis.whole(0, 2), Axis.whole(1, 4)], scores),))
    node = GroupQuantizer(SENSORS[:2], rule, cut_at("score", 0))
    assert predict(model_of(node)).out.split() == ["prediction", "good", "bad", "bad"]


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        (model_of(*SENSORS), "--points", "only a scorecard has points"),
        (model_of(*SENSORS), "--keep absent", "no column 'absent' for --keep"),
        (model_of(cut_at("age", 1)), "", "no column 'age' for the model"),
        (model_of(cut_at("job", 1)), "", "row 2: column 'job' should hold numbers"),
        (model_of(*SENSORS), "-o m.json", "also an input"),
    ],
)
def test_a_failure_leaves_the_old_output(predict, model, flags, cause):
    Path("out.csv").write_text("old")
    result = predict(model, f"-o out.csv {flags}")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert cause in result.err
    assert Path("out.csv").read_text() == "old"


def test_a_kept_column_cannot_hide_the_prediction(fewbits):
    model_of(cut_at("x", 0)).save("m.json")
    Path("x.csv").write_text("x,prediction\n1,old\n")
    assert "two columns named 'prediction'" in fewbits("predict m.json x.csv --keep prediction").err
