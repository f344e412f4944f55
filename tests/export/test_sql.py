import dataclasses
import math
import re

import numpy as np
import pytest
import sqlglot
from databases import Refused, column_types, run, storable
from msgspec.structs import replace
from random_models import model_of, probing_rows, random_fusion, random_model, thresholds
from tiers import sweep

from fewbits.export import sums
from fewbits.export.dialects import DIALECTS
from fewbits.model import (
    Axis,
    Calibration,
    CategoricalQuantizer,
    Fusion,
    NumericQuantizer,
    Points,
    Table,
)


def found_by(model, dialect, rows, types=None, **options):
    query, types = model.to_sql("t", dialect, **options), types or column_types(model)
    if dialect == "mysql":  # where no column's name can end in a space
        query = query.replace("t.` padded `", "t.` padded`")
        types = {name.rstrip(): kind for name, kind in types.items()}
    return run(dialect, query, types, rows)


def assert_agrees(model, dialect, rows, types=None):
    rows = storable(dialect, rows)
    found = found_by(model, dialect, rows, types, keep=["row_id"])
    assert found["row_id"].tolist() == list(range(len(rows)))
    for sensor, codes in zip(model.sensors, model.transform(rows).T, strict=True):
        np.testing.assert_array_equal(found.get(f"code_{sensor.name}", 0), codes)
    assert found["prediction"].tolist() == model.predict(rows).tolist()
    scores = np.column_stack([found[name] for name in found if name.startswith("score")])
    np.testing.assert_array_equal(scores.squeeze(), model.decision_function(rows).squeeze())
    if model.card:
        slack = 1e-13 if len(model.sensors) > 99 else 0  # long sums are added in another order
        assert np.abs(found["points"] - model.points(rows)).max() <= slack
        reasons = np.column_stack([found[f"reason_{place}"] for place in (1, 2, 3)])
        np.testing.assert_array_equal(reasons, model.reasons(rows))


@pytest.mark.parametrize("seed", sweep(range(24), quick=4))
def test_every_output_agrees_with_python(dialect, seed):
    model = random_model(seed, card=seed % 4 < 2)
    assert_agrees(model, dialect, probing_rows(model, rows=150))


@pytest.mark.slow
def test_more_tables_than_an_expression_may_be_deep(dialect):
    scores = np.random.default_rng(1).normal(size=(1100, 2))
    tables = tuple(Table.of([Axis.whole(t % 12, 2)], pair) for t, pair in enumerate(scores))
    model = model_of(*thresholds(12, 0.5), fusion=Fusion(tables))
    assert_agrees(model, dialect, probing_rows(model, rows=50))


@pytest.mark.slow
def test_more_sensors_than_a_function_may_have_arguments(dialect):
    rng = np.random.default_rng(0)
    model = model_of(*thresholds(150, 0.5), fusion=random_fusion(rng, [2] * 150, kind="additive"))
    card = Points(20.0, 600.0, 50.0, 0.1, tuple(map(tuple, rng.normal(size=(150, 2)).tolist())))
    assert_agrees(replace(model, card=card), dialect, rng.random((30, 150)))


@pytest.mark.slow
def test_one_table_of_65536_cells(dialect):
    rows = np.random.default_rng(0).random((500, 16))
    rows[0], rows[1] = 0, 1
    assert_agrees(model_of(*thresholds(16, 0.5)), dialect, rows)


@pytest.mark.slow
def test_each_double_is_read_back_exactly(dialect):
    rng = np.random.default_rng(0)
    wild = rng.integers(2**64, size=400, dtype=np.uint64).view(np.float64)
    short = [round(rng.normal() * 1e4, int(places)) for places in rng.integers(16, size=400)]
    numbers = [*wild[np.isfinite(wild)].tolist(), *short, 5e-324, 1.7976931348623157e308, 1e22]
    listed = ", ".join(f"{DIALECTS[dialect].literal(x)} AS c{i}" for i, x in enumerate(numbers))
    assert [x for (x,) in run(dialect, f"SELECT {listed}", {}, [[]]).values()] == numbers


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_follow_the_calibration(dialect, classes):
    bent = Calibration((-1.0, -0.5, 0.0, 0.3, 1.0), (-900.0, -0.1, 0.0, 2.0, 2.5))
    model = replace(
        model_of(*thresholds(3, 0.3, 0.6), classes=tuple(range(classes))), calibration=bent
    )
    rows = np.random.default_rng(0).random((200, 3))
    found = run(
        dialect, model.to_sql("t", dialect, outputs=["probability"]), column_types(model), rows
    )
    expected = model.predict_proba(rows)[:, -len(found) :]
    np.testing.assert_allclose(
        np.column_stack([*found.values()]).astype(float), expected, rtol=1e-9, atol=1e-300
    )


@pytest.mark.parametrize(
    ("kind", "quantizer", "values"),
    [
        ("REAL", NumericQuantizer("c", 2, (0.7,), (0, 1)), np.float32([0.7, 0.71]).tolist()),
        ("SMALLINT", NumericQuantizer("c", 3, (1.5,), (0, 1), 2), [1, 2, None]),
        ("DOUBLE PRECISION", NumericQuantizer("c", 3, (1.5,), (0, 1), 2), [math.nan, None, 2.0]),
        ("BOOLEAN", CategoricalQuantizer("c", 3, (False, True), (1, 0), 2), [False, True, None]),
        ("INTEGER", CategoricalQuantizer("c", 3, (1.0, 2), (1, 2)), [1, 2, 3]),
        ("BIGINT", CategoricalQuantizer("c", 3, (2**53, 2**53 + 1), (1, 2)), [2**53 + 1, 2**53, 1]),
    ],
)
def test_columns_of_other_types(dialect, kind, quantizer, values):
    rows = np.array(values, dtype=object)[:, None]
    assert_agrees(model_of(quantizer), dialect, rows, {"c": kind})


@pytest.mark.parametrize("classes", [(False, True), (0.1, 2.5), (-1, 1)])
def test_labels_come_back_as_they_were_given(dialect, classes):
    assert_agrees(model_of(*thresholds(1, 0.5), classes=classes), dialect, np.array([[0.0], [1.0]]))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_binner_gives_its_weights_of_evidence(dialect, classes):
    model = replace(random_model(7, classes=classes, fusion="additive"), kind="binner")
    rows = storable(dialect, probing_rows(model))
    found = found_by(model, dialect, rows, outputs=["woe"])
    np.testing.assert_array_equal(np.column_stack([*found.values()]), model.woe(rows))


def test_a_model_that_reads_nothing_still_gives_a_row_for_each_row(dialect):
    model = model_of(NumericQuantizer("c"))
    found = run(dialect, model.to_sql("t", dialect), {}, [[], [], []])
    assert found["prediction"].tolist() == model.predict(np.zeros((3, 1))).tolist()


def test_sqlite_reports_an_absent_column_and_takes_empty_text_as_missing():
    query = model_of(NumericQuantizer("c", 3, (1.5,), (0, 1), 2)).to_sql("t")
    with pytest.raises(Refused, match="no such column"):
        run("sqlite", query, {"other": "REAL"}, [[1.0]])
    assert run("sqlite", query, {"c": "TEXT"}, [["1"], ["10"], [""]])["code_c"].tolist() == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("name", DIALECTS)
def test_every_dialect_parses_as_one_statement(name):
    model = random_model(3, sensors=4, card=True)
    (statement,) = sqlglot.parse(model.to_sql("s.t", name), read=name)
    assert statement.named_selects[0] == "prediction"


def test_the_name_of_the_table_is_quoted():
    model = model_of(*thresholds(1, 0.5))
    assert 'FROM "s"."x""; --" AS t' in model.to_sql('s.x"; --')
    assert 'FROM "a.b" AS t' in model.to_sql(["a.b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "excel"}, "dialect must be one of"),
        ({"table": ""}, "table must be"),
        ({"outputs": ["points"]}, "outputs of a joint model"),
        ({"keep": ["prediction"]}, "two columns named 'prediction'"),
        ({"keep": ["a\0"]}, "NUL"),
        ({"keep": list(map(str, range(2000)))}, "sqlite allows 2,000"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        model_of(*thresholds(1, 0.5)).to_sql(**options)


def trees(count, sensors=12, levels=4, classes=2):
    """A sum of trees of depth 8, as a default fit makes them."""
    rng, tables = np.random.default_rng(0), []
    for _ in range(count):
        splits = zip(rng.permutation(sensors)[:8], rng.integers(1, levels, 8), strict=True)
        axes = [Axis(int(j), (0,) * k + (1,) * (levels - k)) for j, k in splits]
        tables.append(Table.of(axes, rng.normal(size=(256, classes - 1))))
    quantizers = thresholds(sensors, *(k / levels for k in range(1, levels)))
    return model_of(*quantizers, fusion=Fusion(tuple(tables)), classes=tuple(range(classes)))


@pytest.mark.parametrize(
    "shape",
    [
        {"count": 30, "classes": 3},
        pytest.param({"count": 1100}, marks=pytest.mark.slow),
        pytest.param({"count": 100, "sensors": 60, "levels": 20}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_sum_of_many_trees(dialect, shape):
    model = trees(**shape)
    assert_agrees(model, dialect, np.random.default_rng(0).random((50, len(model.columns))))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 5])
def test_hundreds_of_tables_of_every_shape(dialect, classes):
    model = random_model(classes, sensors=40, classes=classes, fusion="tables", tables=400)
    assert_agrees(model, dialect, probing_rows(model, rows=100))


@pytest.mark.slow
def test_more_columns_than_one_round_of_steps_can_read(dialect):
    rng = np.random.default_rng(0)
    model = model_of(*thresholds(700, 0.5), fusion=random_fusion(rng, [2] * 700, kind="additive"))
    assert_agrees(model, dialect, rng.random((5, 700)))


@pytest.mark.parametrize("name", DIALECTS)
def test_large_tables_are_looked_up_and_not_branched_on(name):
    def branches(model):
        return model.to_sql("t", name).count("WHEN")

    reading_alone = branches(trees(1))
    assert branches(trees(100)) <= reading_alone
    assert branches(model_of(*thresholds(12, 2.0))) <= reading_alone


def test_a_list_longer_than_a_literal_may_be_is_cut_up():
    values = list(range(-500, 500, 7))
    picked = dataclasses.replace(DIALECTS["sqlite"], longest_literal=100).pick("i", values)
    assert max(map(len, re.findall("'([^']*)'", picked))) == 100
    rows = np.arange(len(values))[:, None]
    assert run("sqlite", f"SELECT {picked} AS v FROM t", {"i": "INT"}, rows)["v"].tolist() == values


def test_more_words_than_may_have_a_column_each(monkeypatch):
    monkeypatch.setattr(sums, "_MOST_NAMED_WORDS", 2)
    assert_agrees(trees(30, classes=3), "sqlite", np.random.default_rng(0).random((50, 12)))


def test_twenty_reasons(dialect):
    rng = np.random.default_rng(0)
    model = model_of(*thresholds(24, 0.1), fusion=random_fusion(rng, [2] * 24, kind="additive"))
    card = Points(20.0, 600.0, 50.0, 0.0, tuple((float(p), 0.0) for p in rng.integers(9, size=24)))
    model, rows = replace(model, card=card), rng.random((30, 24))
    found = found_by(model, dialect, rows, outputs=["reasons"], top=20)
    np.testing.assert_array_equal(np.column_stack([*found.values()]), model.reasons(rows, 20))


def test_columns_by_class_are_named_by_label():
    model = model_of(*thresholds(1, 0.5), classes=("cat", "dog", "owl"))
    outputs = ["score", "probability", "woe"]
    assert list(found_by(replace(model, kind="binner"), "sqlite", [[0.0]], outputs=outputs)) == [
        *("score_cat", "score_dog", "score_owl"),
        *("probability_cat", "probability_dog", "probability_owl"),
        *("woe_x0_dog", "woe_x0_owl"),
    ]


@pytest.mark.parametrize("event", [0, 1])
def test_the_probability_is_that_of_the_event_which_a_comment_names(dialect, event):
    labels = ("bad */ ${x}; '\n/*", "good")
    model, rows = replace(model_of(*thresholds(1, 0.5), classes=labels), event=event), [[0], [1]]
    found = found_by(model, dialect, rows, outputs=["prediction", "probability"])
    assert found["prediction"].tolist() == model.predict(rows).tolist()
    expected = model.predict_proba(rows)[:, event]
    np.testing.assert_allclose(found["probability"].astype(float), expected)
    assert labels[event][:3] in model.to_sql("t", dialect).partition("*/")[0]


def test_spark_is_given_no_variable_and_tsql_only_national_text():
    model = model_of(CategoricalQuantizer("c", 2, ("${env:home}", "日本"), (1, 1)))
    assert "${" not in model.to_sql("t", "spark")
    assert re.findall(".'日本'", model.to_sql("t", "tsql")) == ["N'日本'"]
    with pytest.raises(ValueError, match=r"'\$\{c\}' for a variable"):
        model_of(NumericQuantizer("${c}", 2, (0.0,), (0, 1))).to_sql("t", "databricks")


def test_redshift_is_asked_only_for_ascii_by_number():
    query = model_of(*thresholds(1, 0.5)).to_sql("t", "redshift")
    assert max(map(int, re.findall(r"CHR\((\d+)", query))) < 128  # any other would be NULL


def test_a_column_that_mixes_text_and_numbers_is_refused():
    with pytest.raises(ValueError, match="'c' mixes text and numbers"):
        model_of(CategoricalQuantizer("c", 2, (1, "1"), (0, 1))).to_sql()
