"""A file read a block at a time is the file read whole."""

import gzip

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fewbits import Binner
from fewbits.files import Reading, predictions, read_for_model, source, stream_predictions
from fewbits.files.pieces import pieces_of
from fewbits.files.table import FileWarning

CELLS = ["own", "Straße", '"a,b"', '"two\nlines"', '"say ""hi"""', ""]


def rows_of(path, size):
    (piece,) = pieces_of(path, Reading(), ["x", "home"], ["x"])
    tables = list(piece.tables(size))
    each = ([t.columns[0].rows, t.bare, *(c.text() for c in t.columns)] for t in tables)
    return [row for columns in each for row in zip(*columns, strict=True)], len(tables)


@pytest.mark.parametrize("seed", range(12))
def test_blocks_hold_the_same_rows_under_the_same_numbers(seed, tmp_path):
    rng = np.random.default_rng(seed)
    cells = CELLS if seed % 4 else ["own", '5" disk']
    lines = [f"{i},{rng.choice(cells)}" for i in range(200)]
    for i in rng.integers(5, 200, 12):
        lines[i] = rng.choice(["", ","])
    text = "\n".join(["A title", "x,home", *lines, ""]).replace(
        "\n", ["\n", "\r\n", "\r"][seed % 3]
    )
    content = text.encode("utf-16" if seed % 5 == 1 else "utf-8-sig")
    (tmp_path / "f").write_bytes(gzip.compress(content) if seed % 2 else content)
    whole, _ = rows_of(tmp_path / "f", source.WHOLE)
    found, blocks = rows_of(tmp_path / "f", int(rng.integers(150, 250)))
    assert blocks > 4
    assert found == whole


def test_streamed_predictions_are_those_of_the_whole_file(tmp_path, monkeypatch):
    rows = pl.DataFrame({"x": range(60), "home": ["own"] * 30 + ["rent"] * 30})
    model = Binner().fit(rows, [0] * 28 + [1] * 32).model_
    lines = [f"{i},new{i}" if i % 7 < 3 else "," for i in range(200)]
    (path := tmp_path / "f.csv").write_text("\n".join(["x,home", *lines, *[","] * 40, ""]))
    with pytest.warns(FileWarning) as of_whole:
        whole = predictions(model, read_for_model(path, model), codes=True)
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    with pytest.warns(FileWarning) as of_blocks:
        blocks = list(stream_predictions(path, model, codes=True))
    assert len(blocks) > 10
    assert len(of_blocks) == len(of_whole) == 1
    assert len(whole) == 240
    assert_frame_equal(pl.concat(blocks), whole)
