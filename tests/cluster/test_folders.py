"""The commands on folders and globs, on this machine and through a scheduler."""

import io
import os
import shutil
import signal
import socket
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fewbits import Binner, JointClassifier, load
from fewbits.cluster import scheduler
from fewbits.files import Roles, open_dataset, pieces, read_training, source

ROLES = "--target status --weight weight"


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine, a scheduler that is alive can be slower than users would wait for."""
    monkeypatch.setattr(scheduler, "_PATIENCE", 900)
    monkeypatch.setattr(scheduler, "_WAIT_FOR_WORKERS", 900)


@pytest.fixture
def small(loans):
    return pl.from_pandas(loans[:3000])


def write_parts(rows, folder, suffix, count=3):
    Path(folder).mkdir()
    for i, part in enumerate(rows.iter_slices(len(rows) // count)):
        getattr(part, f"write_{suffix}")(f"{folder}/{i}.{suffix}")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit --bits 6", "bin", "scorecard"])
def test_a_scheduler_and_this_machine_give_one_model(
    command, fewbits, cluster, folders, loans, held_out
):
    loans.to_parquet("whole.parquet")
    sources = {
        "whole": "whole.parquet",
        "here": folders["label"],
        "there": f"{folders['label']}/*.parquet --scheduler {cluster.scheduler_address}",
    }
    for name, data in sources.items():
        done = fewbits(f"{command} {data} {ROLES} -o {name}.json")
        assert done.status == 0, done.err
    assert ("candidate edges" in done.out) == (command == "bin")
    assert Path("here.json").read_bytes() == Path("there.json").read_bytes()
    errors = [
        np.mean(load(f"{name}.json").predict(held_out) != held_out.status) for name in sources
    ]
    assert errors[1] == pytest.approx(errors[0], abs=0.002)


@pytest.mark.slow
def test_ending_a_worker_during_a_pass_changes_nothing(client, cluster, folders):
    roles, seen = Roles("status", "weight"), []
    workers = list(client.run(os.getpid).values())

    def end_a_worker(stage, done):
        seen.append((stage, done))
        if stage.startswith("pass 4") and done > 0.3 and len(workers) == 2:
            os.kill(workers.pop(), signal.SIGKILL)

    with scheduler.connected(cluster.scheduler_address) as runner:
        rows = open_dataset(folders["time"], roles, runner=runner, progress=end_a_worker)
        troubled = Binner().fit(rows, None)
    assert len(workers) == 1
    assert troubled.model_ == Binner().fit(open_dataset(folders["time"], roles), None).model_
    assert [stage for stage, done in seen if done == 1] == [
        f"pass {i} over the rows" for i in range(1, 6)
    ]


@pytest.mark.slow
def test_predictions_come_in_the_order_of_the_files(fewbits, cluster, folders, loans):
    model = JointClassifier(bits=3).fit(loans[:2000][["debt", "home"]], loans.status[:2000])
    model.save("m.json")
    expected = pl.DataFrame({"age": loans.age, "prediction": model.predict(loans)})
    line = f"predict m.json {folders['time']} --keep age"
    assert_frame_equal(pl.read_csv(io.StringIO(fewbits(line).out)), expected)
    assert fewbits(f"{line} -o out.parquet --scheduler {cluster.scheduler_address}").status == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)
    assert fewbits(f"{line} -o out.csv.gz").status == 0
    assert_frame_equal(pl.read_csv("out.csv.gz"), expected)
    assert sorted(os.listdir()) == ["m.json", "out.csv.gz", "out.parquet"]  # noqa: PTH208


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_any_split_of_the_files_gives_the_model_of_one_file(suffix, fewbits, small, monkeypatch):
    small = small.with_columns(pl.col("home").replace("boat", 'a "boat",\nmoored'))
    getattr(small, f"write_{suffix}")(f"one.{suffix}")
    write_parts(small, "parts", suffix)
    Path("parts/_SUCCESS").touch()
    Path("parts/empty.csv").touch()
    small[:0].write_csv("parts/header.csv")
    assert fewbits(f"bin one.{suffix} {ROLES} -o one.json").status == 0
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(pieces, "PIECE_CELLS", 2500)
    monkeypatch.setattr(pieces, "LARGE_BYTES", 1000)
    assert pieces.is_large(f"one.{suffix}")
    for data in ("parts", f"'p*/*.{suffix}'", f"one.{suffix}"):
        done = fewbits(f"bin {data} {ROLES} -o split.json")
        assert done.status == 0, done.err
        assert load("split.json") == load("one.json")
    whole = read_training(f"one.{suffix}", Roles("status")).features
    assert_frame_equal(read_training(f"parts/[0-9].{suffix}", Roles("status")).features, whole)


def test_one_long_file_shows_progress(small, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    small.write_csv(tmp_path / "one.csv")
    seen = []
    rows = open_dataset(tmp_path / "one.csv", Roles("status"), progress=lambda *at: seen.append(at))
    Binner().fit(rows, None)
    first = [done for stage, done in seen if stage.startswith("pass 1")]
    assert first == sorted(first)
    assert len(set(first)) > 5


def test_columns_in_folder_names(fewbits, loans):
    loans[:3000].to_parquet("hive", partition_cols=["status", "home"])
    assert fewbits("bin hive --target status -o m.json").status == 0
    model = load("m.json")
    assert model.classes == ("late", "paid")
    assert set(model.sensors[-1].quantizer.categories) == {"own", "rent", "boat"}


def test_a_file_its_blocks_and_its_folder_give_one_schema(fewbits, monkeypatch):
    """Each surprise comes last, far below the rows that a glance would see."""
    parts = [
        "Rent;1;1.234;;good\nown;2;2.500;;fine\n" * 150,
        "RENT;1;3;5%;bad\n7;3;4;7%;good\n" * 150,
        " own;3;1.234,5;90%;Bad\n7;A1;2;1%;fine\nboat;A1;7;2%;bad\n" * 150,
    ]
    Path("d").mkdir()
    for i, rows in enumerate(parts):
        Path(f"d/{i}.csv").write_text("home;zip;debt;rate;y\n" + rows)
    Path("one.csv").write_text("home;zip;debt;rate;y\n" + "".join(parts))
    line = "bin {} --target y --categorical zip -o {}.json"
    assert fewbits(line.format("one.csv", "whole")).status == 0
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(pieces, "LARGE_BYTES", 1000)
    assert fewbits(line.format("one.csv", "blocks")).status == 0
    assert fewbits(line.format("d", "folder")).status == 0
    model = load("whole.json")
    assert model == load("blocks.json") == load("folder.json")
    assert model.classes == ("bad", "fine", "good")
    assert model.sensors[1].quantizer.categories == ("1", "2", "3", "A1")
    assert max(model.sensors[2].quantizer.cuts) > 1234
    assert "d/2.csv, row 3: column 'zip' should hold numbers" in fewbits("bin d --target y").err
    decided = [fewbits(f"predict whole.json {data} --codes") for data in ("one.csv", "d")]
    assert decided[0].out.count("\n") == 1051
    assert decided[0].out == decided[1].out


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-50])


def spoil_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(
        content[:100] + b"\xff" * (len(content) // 2) + content[100 + len(content) // 2 :]
    )


def change(edit):
    return lambda path: edit(pl.read_parquet(path)).write_parquet(path)


def dangle(path):
    path.unlink()
    path.symlink_to("nowhere")


@pytest.fixture(params=["here", pytest.param("there", marks=pytest.mark.slow)])
def where(request):
    """The flags of a run on this machine, or through the scheduler, which only then is started."""
    if request.param == "here":
        return ""
    return f"--scheduler {request.getfixturevalue('cluster').scheduler_address}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (cut_short, "damaged Parquet"),
        (lambda path: path.write_bytes(b""), "damaged Parquet"),
        (spoil_the_middle, "Parquet"),
        (dangle, "no such file"),
        (change(lambda rows: rows.rename({"debt": "owed"})), "lacks 'debt' and adds 'owed'"),
        (change(lambda rows: rows.with_columns(debt=pl.lit("high"))), "'debt' should hold numbers"),
        (change(lambda rows: rows.with_columns(status=None)), "a label is missing"),
    ],
)
def test_a_bad_file_is_named(spoil, message, where, fewbits, small):
    write_parts(small, "data", "parquet")
    spoil(Path("data/1.parquet"))
    done = fewbits(f"fit data {ROLES} -o m.json {where}")
    assert (done.status, done.err.count("\n")) == (1, 1), done.err
    assert "data/1.parquet" in done.err
    assert message in done.err
    assert [path.name for path in Path().iterdir()] == ["data"]


def test_a_late_fault_leaves_no_predictions(fewbits, small):
    write_parts(small, "data", "csv")
    assert fewbits(f"bin data {ROLES} -o m.json").status == 0
    assert "also an input" in fewbits("predict m.json data -o data/2.csv").err
    with Path("data/2.csv").open("a") as file:
        file.write("high,1,1,own,1,paid\n")
    assert "data/2.csv, row 1002: column 'debt'" in fewbits("predict m.json data -o out.csv").err
    shutil.rmtree("data")
    assert [path.name for path in Path().iterdir()] == ["m.json"]
    assert "holds no Parquet or CSV files" in fewbits("predict m.json 'data/*.csv'").err


@pytest.mark.slow
@pytest.mark.parametrize("listens", [True, False])
def test_a_scheduler_that_does_not_answer_is_named(listens, fewbits, folders, monkeypatch):
    monkeypatch.setattr(scheduler, "_PATIENCE", 0.05)  # no wait would bring an answer
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        done = fewbits(f"fit {folders['time']} {ROLES} -o m.json --scheduler {address}")
    assert (done.status, done.err) == (
        1,
        f"fewbits: error: the scheduler at {address} does not answer\n",
    )
    assert not Path("m.json").exists()
