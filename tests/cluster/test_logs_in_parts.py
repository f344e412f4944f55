"""Logs and groups on Dask, and in files."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from simulated_logs import customers, drifting, sluggish

from fewbits import JointClassifier, Scorecard, load
from fewbits.files import Roles, open_dataset, read_training
from fewbits.search.settings import Settings


def table_of(X, y, **more):
    return pd.DataFrame(X).add_prefix("x").assign(y=y, **more)


def on_dask(estimator, table, sample, groups=None):
    rows = dd.from_pandas(table, npartitions=5)
    estimator._settings = Settings(sample_rows=sample, fusion_rows=sample)
    X = rows[[name for name in table if name.startswith("x")]]
    return estimator.fit(X, rows.y, groups=groups and rows[groups])


@pytest.mark.slow
def test_a_log_in_parts_gives_no_bits_to_drift():
    X, y = drifting(40_000)
    fitted = on_dask(JointClassifier(8), table_of(X[:10_000], y[:10_000]), 3000)
    assert fitted.ordered_
    assert fitted.score(table_of(X, y).drop(columns="y")[10_000:], y[10_000:]) > 0.84


def test_a_log_is_noticed_where_its_sample_looks_independent():
    table = table_of(*sluggish(100_000, 0, 0.9))
    assert on_dask(JointClassifier(1), table, 400).ordered_
    assert not on_dask(
        JointClassifier(1), table.sample(frac=1, random_state=0, ignore_index=True), 400
    ).ordered_
    assert not on_dask(
        JointClassifier(1),
        table.sample(frac=1, random_state=0).sort_values("x0", ignore_index=True),
        400,
    ).ordered_


@pytest.mark.parametrize("estimator", [JointClassifier(4), Scorecard(positive=1)], ids=repr)
def test_groups_that_span_partitions_are_one(estimator):
    X, y, groups = customers(100, 20)
    table = table_of(X, y, who=[f"c{i}" for i in groups]).sample(
        frac=1, random_state=0, ignore_index=True
    )
    found = on_dask(estimator, table, 30_000, "who").model_
    assert found == estimator.fit(table.filter(like="x"), table.y, groups=table.who).model_
    assert (found.grouped, found.groups) == (True, "who")


def test_a_sample_of_groups_leaves_noise_out_of_a_scorecard():
    X, y, groups = customers(300, 20)
    card = on_dask(Scorecard(positive=1), table_of(X, y, who=groups), 3000, "who")
    assert card.columns_ == ["x0", "x1"]


def test_groups_must_be_split_as_the_rows_are():
    rows = dd.from_pandas(table_of(*customers(20, 5)[:2]), npartitions=2)
    with pytest.raises(TypeError, match="groups must be a Dask series"):
        Scorecard().fit(rows[["x0"]], rows.y, groups=np.arange(100))


@pytest.mark.parametrize("command", ["fit --bits 4", "scorecard"])
def test_a_file_and_its_folder_give_one_model(command, fewbits, tmp_path):
    X, y, groups = customers(90, 20)
    table = table_of(X, y, who=groups).sample(frac=1, random_state=0)
    table.to_csv("whole.csv", index=False)
    (tmp_path / "parts").mkdir()
    table[:700].to_csv("parts/0.csv", index=False)
    table[700:].to_csv("parts/1.csv", index=False)
    for data in ("whole.csv", "parts"):
        done = fewbits(f"{command} {data} --target y --positive 1 --groups who -o {data}.json")
        assert done.status == 0, done.err
    model = load("parts.json")
    assert model == load("whole.csv.json")
    assert (model.groups, "who" in model.columns) == ("who", False)


def test_groups_are_read_as_written(tmp_path):
    (tmp_path / "d.csv").write_text("x,who,y\n1,1.1,0\n2,1.10,1\n2,01,0\n3,NA,1\n")
    found = read_training(tmp_path / "d.csv", Roles("y", groups="WHO"))
    assert found.groups.to_list() == ["1.1", "1.10", "01", "NA"]
    assert found.features.columns == ["x"]
    with pytest.raises(ValueError, match="name their column in Roles"):
        Scorecard().fit(open_dataset(tmp_path / "d.csv", Roles("y")), None, groups=found.groups)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit -o m.json --groups who", "row 3: column 'who' holds the groups, and this one is"),
        ("fit -o m.json --groups y", "given to both --target and --groups"),
        ("fit -o m.json --groups who --drop who", "given to both --groups and --drop"),
        ("scorecard --groups whom", "no column 'whom' for --groups"),
        ("bin --groups who", "--groups"),
    ],
)
def test_bad_groups_are_named(line, cause, fewbits, tmp_path):
    (tmp_path / "d.csv").write_text("x,who,y\n1,a,0\n2,,1\n2,b,0\n")
    done = fewbits(f"{line} d.csv --target y")
    assert done.status != 0
    assert cause in done.err
