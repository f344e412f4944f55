"""Models saved in each released format keep opening, and keep giving the same answers.

The files are never regenerated. A new format version gets a folder of its own.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from random_models import is_text

import fewbits
from fewbits.files import read_for_model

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


def test_version_1_text_matches_as_it_did(tmp_path):
    """Only as written in Python, and after tidying in a file; also once it is saved again."""
    fewbits.load(FOLDER / "binner.json").save(tmp_path / "again.json")
    model = fewbits.load(tmp_path / "again.json")
    j, own = next((j, s.quantizer) for j, s in enumerate(model.sensors) if is_text(s.quantizer))
    cells = [own.categories[0], f" {own.categories[0].upper()}.", "?"]
    rows = pl.DataFrame(EXPECTED["rows"]).head(3).with_columns(pl.Series(own.column, cells))
    rows.write_csv(tmp_path / "rows.csv")
    level, tidied = own.category_levels[0], read_for_model(tmp_path / "rows.csv", model).features
    assert len({level, own.unseen, own.missing}) == 3
    assert model.transform(rows)[:, j].tolist() == [level, own.unseen, own.unseen]
    assert model.transform(tidied)[:, j].tolist() == [level, level, own.missing]
