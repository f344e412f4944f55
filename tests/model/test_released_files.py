"""Models saved in each released format keep opening, and keep giving the same answers.

The files are never regenerated. A new format version gets a folder of its own.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fewbits

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_version_1(name):
    model, expected = fewbits.load(FOLDER / f"{name}.json"), EXPECTED["models"][name]
    rows = pl.DataFrame(EXPECTED["rows"])
    if not model.named:
        rows = np.tile(rows.select("a", "b").to_numpy(), 2)
    assert model.transform(rows).tolist() == expected["codes"]
    assert model.decision_function(rows).tolist() == expected["scores"]
    assert model.predict_proba(rows) == pytest.approx(np.array(expected["chances"]), rel=1e-12)
