"""`JointClassifier` as a scikit-learn estimator: its inputs, budgets and guarantees."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewbits
from fewbits import JointClassifier


@parametrize_with_checks([JointClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    rows = 1500
    colour = rng.choice(["red", "green", "blue", "it's", None], rows)
    size, depth = rng.normal(size=(2, rows))
    log_odds = 2 * size + depth + 2 * np.isin(colour, ["red", "blue"]) - 1
    size[rng.random(rows) < 0.1] = np.nan
    depth[:3] = np.inf, -np.inf, np.inf
    columns = {"size": size, "colour": colour.tolist(), "depth": depth, "noise": rng.random(rows)}
    return columns, np.where(log_odds + rng.logistic(size=rows) > 0, "yes", "no")


def test_every_kind_of_frame_gives_the_same_model(mixed):
    columns, y = mixed
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pl.DataFrame(columns).to_arrow()]
    frames.append(frames[0].astype({"colour": "category", "noise": "Float64"}))
    models = [JointClassifier(5).fit(frame, y).model_ for frame in frames]
    assert all(model == models[0] for model in models)
    from_array = JointClassifier(5).fit(frames[0].to_numpy(), y)
    assert np.array_equal(from_array.predict_proba(frames[0]), models[0].predict_proba(frames[1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"bits": 3}, {"size": 8, "colour": 8, "depth": 8, "noise": 8}),
        ({"bits": 4, "levels": 3}, {"size": 3, "colour": 3, "depth": 3, "noise": 3}),
        ({"bits": {"size": 2, "colour": 1}}, {"size": 4, "colour": 2, "depth": 1, "noise": 1}),
        ({"levels": {"size": 5, 2: 1}}, {"size": 5, "colour": 4, "depth": 1, "noise": 4}),
    ],
)
@pytest.mark.parametrize("fusion", ["auto", "table", "additive", "tables"])
def test_every_reading_stays_inside_the_budget(mixed, options, most, fusion):
    frame = pd.DataFrame(mixed[0])
    classifier = JointClassifier(fusion=fusion, **options).fit(frame, mixed[1])
    strange = {
        "size": [np.inf, np.nan],
        "colour": ["mauve", None],
        "depth": np.nan,
        "noise": np.nan,
    }
    rows = pd.concat([frame, pd.DataFrame(strange)])
    codes = classifier.transform(rows)
    for name, column in zip(frame, codes.T, strict=True):
        assert 0 <= column.min() <= column.max() < min(most[name], 2 ** classifier.bits_[name])
    if isinstance(options.get("bits"), int):
        assert sum(classifier.bits_.values()) == options["bits"]
    assert np.array_equal(classifier.fuse(codes), classifier.predict(rows))


def test_a_saved_model_gives_the_same_bits(mixed, tmp_path):
    frame = pd.DataFrame(mixed[0])
    classifier = JointClassifier(10, fusion="tables").fit(frame, mixed[1])
    classifier.save(tmp_path / "model.json")
    for copy in (fewbits.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(classifier))):
        assert copy.predict_proba(frame).tobytes() == classifier.predict_proba(frame).tobytes()
    assert "size: " in str(classifier)


def test_row_order_and_the_form_of_the_weights_change_nothing(mixed):
    frame, y = pd.DataFrame(mixed[0]), mixed[1]
    rng = np.random.default_rng(1)
    counts = rng.integers(0, 4, len(y))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted = JointClassifier(6).fit(frame, y, counts).model_
    assert JointClassifier(6).fit(frame.iloc[repeated], y[repeated]).model_ == weighted


@pytest.mark.parametrize("weight", [0.05, 0.7, 1e9, 1e18])
def test_the_scale_of_relative_weights_changes_no_cut(mixed, weight):
    frame, y = pd.DataFrame(mixed[0]), mixed[1]
    weighted = JointClassifier(3).fit(frame, y, np.full(len(y), weight))
    assert np.array_equal(weighted.transform(frame), JointClassifier(3).fit_transform(frame, y))


@pytest.mark.slow
@pytest.mark.parametrize("rows", [3000, 150_000])
def test_the_model_does_not_depend_on_the_threads(rows, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=rows) > 0
    models = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models.append(JointClassifier(12).fit(X, y).model_)
    assert models[0] == models[1]


def test_fit_changes_none_of_its_inputs(mixed):
    inputs = [pd.DataFrame(mixed[0]), mixed[1].copy(), np.linspace(0, 2, 1500)]
    options = {"bits": {"size": 2}, "class_weight": {"yes": 3}, "categorical": ["colour"]}
    before = pickle.dumps((inputs, options))
    JointClassifier(**options).fit(*inputs)
    assert pickle.dumps((inputs, options)) == before


def pair(low, high, dtype=None):
    X = np.repeat(np.array([low, high], dtype=dtype), 10)[:, None]
    return X, np.array([1] * 2 + [0] * 8 + [1] * 8 + [0] * 2)


@pytest.mark.parametrize(
    "readings",
    [
        (1000000.01, 1000000.02),
        (1.0, 1.0000000000000002),
        (0.0, 5e-324),
        (-1e300, 1e300),
        (1.6e308, 1.7e308),
        (-np.inf, 0),
        (0, np.inf),
        (-np.inf, np.inf),
        (1, np.nan),
        (1000, 1000.00006103515625, np.float32),
        (-(2**63), 2**63 - 1, np.int64),
        (200, 250, np.uint8),
        (False, True),
        ("nan", None, object),
        (1, "1", object),
    ],
)
def test_any_two_distinct_readings_are_told_apart(readings):
    X, y = pair(*readings)
    assert JointClassifier(1).fit(X, y).predict(X).tolist() == [0] * 10 + [1] * 10


@pytest.mark.parametrize("readings", [(-0.0, 0.0), (7, 7), (np.nan, np.nan), (None, None, object)])
@pytest.mark.parametrize("fusion", ["auto", "table", "additive", "tables"])
@pytest.mark.parametrize("copies", [1, 20])
def test_a_constant_column_spends_nothing(readings, fusion, copies):
    X, y = (array.repeat(copies, axis=0) for array in pair(*readings))
    classifier = JointClassifier(fusion=fusion).fit(X, y)
    assert classifier.bits_ == {"x0": 0}
    assert classifier.predict_proba(X) == pytest.approx(np.full((len(y), 2), 0.5), abs=0.01)


def test_an_identifier_column_is_not_learned():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"c{i // 2}" for i in range(8000)], "x": rng.normal(size=8000)})
    classifier = JointClassifier(4, categorical="id").fit(
        frame, frame.x + rng.normal(size=8000) > 0
    )
    assert classifier.bits_["id"] == 0


@pytest.mark.parametrize("labels", [(-1, 1), ("no", "yes"), (False, True), (3, 7), (0.5, 1.5)])
def test_labels_come_back_as_given(labels):
    X, y = pair(1, 2)
    predicted = JointClassifier().fit(X, np.take(labels, y)).predict([[1], [2]]).tolist()
    assert [(type(p), p) for p in predicted] == [(type(label), label) for label in labels]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bits": 0}, "bits must be a whole number of at least 1"),
        ({"bits": "all"}, 'a dict or "auto"'),
        ({"bits": 2.5}, "bits must be a whole number"),
        ({"bits": {"x0": 0}}, "at least one"),
        ({"bits": {"width": 1}}, "bits names the column 'width'"),
        ({"levels": 1}, "levels must be a whole number from 2 to 256"),
        ({"loss": "hindge"}, "unknown loss 'hindge'"),
        ({"fusion": "tree"}, "fusion must be one of"),
        ({"class_weight": {2: 1}}, "class_weight names 2"),
        ({"class_weight": {1: -1}}, "class_weight must hold positive"),
        ({"categorical": ["z"]}, "categorical names the column 'z'"),
    ],
)
def test_a_bad_parameter_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        JointClassifier(**options).fit(*pair(1, 2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": np.zeros((0, 1)), "y": []}, "no rows"),
        ({"y": np.zeros(20)}, "only one class"),
        ({"y": [0, 1] * 9 + [1, np.nan]}, "missing .* at row 19"),
        ({"y": [0, 1] * 9}, "needs 20 labels"),
        ({"sample_weight": [1] * 19 + [-1]}, "sample_weight .* row 19"),
        ({"sample_weight": np.full(20, 1e308)}, "sample_weight must be at most"),
        ({"sample_weight": np.zeros(20)}, "zero for every row"),
        ({"X": pair(2**53, 2**53 + 1)[0]}, "'x0' holds integers beyond"),
        ({"X": pair("2024-01-01", "2024-06-01", "datetime64[D]")[0]}, "'x0' holds datetime"),
    ],
)
def test_bad_data_is_refused_with_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        JointClassifier().fit(**dict(zip("Xy", pair(1, 2), strict=True)) | change)


def test_columns_are_matched_by_name(mixed):
    frame = pd.DataFrame(mixed[0])
    classifier = JointClassifier(3).fit(frame, mixed[1])
    assert np.array_equal(classifier.predict(frame.iloc[:, ::-1]), classifier.predict(frame))
    used = [name for name, bits in classifier.bits_.items() if bits]
    assert len(used) < frame.shape[1]
    assert np.array_equal(classifier.predict(frame[used]), classifier.predict(frame))
    with pytest.raises(ValueError, match=f"no column '{used[0]}'"):
        classifier.predict(frame.drop(columns=used[0]))


def test_a_margin_loss_is_refused_for_three_classes():
    with pytest.raises(ValueError, match="when there are 3 classes"):
        JointClassifier(loss="exponential").fit(np.arange(9.0)[:, None], np.arange(9) % 3)


@pytest.mark.parametrize(
    ("formula", "name"), [("max(0, 1 - m)", "hinge"), ("log(1 + exp(-m))", "logistic")]
)
def test_three_classes_take_a_loss_by_its_shape(formula, name):
    X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    assert (
        JointClassifier(loss=formula).fit(X, y).model_
        == JointClassifier(loss=name).fit(X, y).model_
    )


def test_a_table_too_large_to_hold_is_refused_before_the_search():
    X, stages = np.random.default_rng(0).normal(size=(500, 20)), []
    asked = JointClassifier(16, fusion="table", progress=lambda stage, done: stages.append(stage))
    with pytest.raises(ValueError, match=r"100 classes .* at most bits=15"):
        asked.fit(X, np.arange(500) % 100)
    assert stages == ["ranking the columns"]
