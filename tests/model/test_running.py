"""A stream model against plain loops, whole and in pieces."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace
from random_models import model_of, naive_code, naive_scores, random_fusion

import fewbits
from fewbits.model import Conventions, Memory, NumericQuantizer, Stream
from fewbits.model.remembering import remembered

ROWS = 300


def stream_of(seed, classes=3):
    rng = np.random.default_rng(seed)
    quantizers = [NumericQuantizer(f"x{j}", 4, (-0.3, 0.6), (0, 1, 2), 3) for j in range(3)]
    memories = (
        Memory("x0", 100.0, -500, mean=int(rng.integers(5)), band=int(rng.integers(9000))),
        Memory("x1", 10.0, -20, mean=2, spread=int(rng.integers(1, 4))),
    )
    stream = Stream((1, 0, 2), memories, float(rng.choice([0, 2, 8])), int(rng.integers(2, 9)))
    fusion = random_fusion(rng, [4] * 3, classes)
    model = model_of(*quantizers, fusion=fusion, classes=tuple(range(classes)))
    readings = rng.normal(size=(ROWS, 3)).round(2)
    readings[rng.random((ROWS, 3)) < 0.1] = np.nan
    readings[[0, 50, 90], 0] = np.nan, np.inf, -1e300
    return replace(model, kind="stream", stream=stream), readings


def naive_memory(memory, readings):
    mean = held = None
    spread = 0
    for reading in readings:
        if reading == reading:
            counts = min(max(np.rint(reading * memory.scale) - memory.low, 0), 2**23 - 1)
            fine = 256 * int(counts)
            if mean is None:
                mean, held = fine, 0 if memory.spread else fine
            spread += abs(fine - mean) // 2**memory.spread - spread // 2**memory.spread
            mean += fine // 2**memory.mean - mean // 2**memory.mean
            value = spread if memory.spread else mean
            held = sorted([value - memory.band, held, value + memory.band])[1]
        base = 0 if memory.spread else 256 * memory.low
        yield np.nan if mean is None else (held + base) / (256 * memory.scale)


@pytest.mark.parametrize("seed", range(6))
def test_the_nodes_match_a_loop(seed):
    model, readings = stream_of(seed)
    columns = dict(zip(model.columns, readings.T, strict=True))
    columns |= {m.column: list(naive_memory(m, columns[m.column])) for m in model.stream.memories}
    rows = pd.DataFrame(columns).to_dict("records")
    expected = [[naive_code(sensor.quantizer, row) for sensor in model.sensors] for row in rows]
    assert model.transform(readings).tolist() == expected


def test_the_mean_is_an_exponential_one():
    model, readings = stream_of(0)
    memory = Memory("x2", 1000.0, -5000, mean=3)
    model = replace(model, stream=replace(model.stream, memories=(memory,)))
    expected = pd.Series(readings[:, 2]).ewm(alpha=1 / 8, adjust=False, ignore_na=True).mean()
    found = model.start().readings(readings).numbers("x2")
    assert found == pytest.approx(expected.to_numpy(), abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_the_centre_ends_the_best_path(seed):
    model, readings = stream_of(seed)
    codes, switch = model.transform(readings[:6]), model.stream.switch
    scores = np.array([[0.0, *naive_scores(model.fusion, row)] for row in codes])
    for last, found in enumerate(model.decision_function(readings[:6])):
        best = np.full(3, -np.inf)
        for path in itertools.product(range(3), repeat=last + 1):
            total = scores[range(last + 1), path].sum() - switch * np.count_nonzero(np.diff(path))
            best[path[-1]] = max(best[path[-1]], total)
        assert found.tolist() == (best - best[0]).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_pieces_and_single_rows_give_the_whole(seed, tmp_path):
    model, readings = stream_of(seed)
    model.save(tmp_path / "m.json")
    whole, run = model.predict_proba(readings), fewbits.load(tmp_path / "m.json").start()
    pieces = [run.predict_proba(piece) for piece in np.split(readings, [0, 1, 2, 77, 200])]
    np.testing.assert_array_equal(np.vstack(pieces), whole)
    run = model.start()
    rows = [dict(zip(model.columns, row, strict=True)) for row in readings]
    assert [run.predict(row)[0] for row in rows] == model.predict(readings).tolist()


@pytest.mark.parametrize("column", [np.array, list, pd.Series, pl.Series])
def test_each_group_starts_afresh_though_they_take_turns(column):
    model, readings = stream_of(1)
    groups = np.random.default_rng(0).choice(["a", "b", "c"], ROWS)
    found = model.predict_proba(readings, column(groups.tolist()))
    for name in "abc":
        alone = model.predict_proba(readings[groups == name])
        np.testing.assert_array_equal(found[groups == name], alone)
    with pytest.raises(ValueError, match="groups needs one value for each"):
        model.predict(readings, column(["a"]))


def test_the_messages_alone_give_the_decisions_and_a_lost_one_is_mended():
    model, readings = stream_of(2)
    codes, beat = model.transform(readings), model.stream.heartbeat
    sent = model.start().send(codes)
    assert np.array_equal(model.fuse(sent), model.predict(readings))
    assert (sent[1:][codes[1:] != codes[:-1]] >= 0).all()
    assert max(np.diff(np.flatnonzero(sent[:, 0] >= 0))) == beat
    plain = replace(model, stream=replace(model.stream, switch=0.0))
    sent[100] = -1
    assert np.array_equal(plain.fuse(sent)[100 + beat :], plain.fuse(codes)[100 + beat :])


def test_a_code_for_missing_never_enters_a_mean():
    model, readings = stream_of(3)
    coded = remembered(model, Conventions(("-999",)))
    given = np.where(np.isnan(readings), -999, readings)
    assert np.array_equal(coded.transform(given), model.transform(readings))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"starts": (0, 0)}, "first codes"),
        ({"starts": (0, 0, 4)}, "first codes"),
        ({"memories": (Memory("other", 1.0, 0),)}, "no column that is cut"),
    ],
)
def test_a_stream_must_fit_its_model(fields, cause):
    model, _ = stream_of(0)
    with pytest.raises(ValueError, match=cause):
        replace(model, stream=replace(model.stream, **fields))
