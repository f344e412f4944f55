import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from random_models import model_of, probing_rows, random_model, thresholds
from tiers import sweep

import fewbits
from fewbits.model import CategoricalQuantizer, limits


@pytest.fixture
def path(tmp_path):
    model_of(*thresholds(2, 0.5)).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def places(node):
    """Every (container, key) of a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("seed", range(20))
def test_a_loaded_model_is_the_saved_one_to_the_bit(seed, path):
    model = random_model(seed, card=seed % 2)
    rows = probing_rows(model)
    expected = model.predict_proba(rows)
    model.save(path)
    for copy in (fewbits.load(path), pickle.loads(pickle.dumps(model))):
        assert copy == model
        assert copy.predict_proba(rows).tobytes() == expected.tobytes()


def test_categories_and_labels_keep_their_types(path):
    categories = (1, "1", 2.5, False, 2**63, -(2**70))
    model_of(CategoricalQuantizer("c", 2, categories, (0, 1) * 3), classes=(False, True)).save(path)
    model = fewbits.load(path)
    assert list(map(repr, model.sensors[0].quantizer.categories)) == list(map(repr, categories))
    assert model.predict([["1"]]).dtype == bool


def test_predicting_from_a_file_needs_neither_numba_nor_scikit_learn(path):
    script = (
        "import sys, fewbits; fewbits.load(sys.argv[1]).predict([[0, 1]]);"
        "print(*{'numba', 'sklearn', 'scipy', 'sqlglot', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b""


def test_a_file_cut_short_anywhere_is_refused(path):
    whole = path.read_bytes().strip()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged or is not a fewbits model"):
            fewbits.load(path)


@pytest.mark.parametrize("seed", sweep(range(4), quick=1))
def test_any_changed_value_is_refused_or_gives_a_model_that_works(seed, path):
    random_model(seed, sensors=2, card=True).save(path)
    document, rng = json.loads(path.read_text()), np.random.default_rng(seed)
    spots, refused = list(places(document)), 0
    oddities = [None, -1, 0, 5000, 2**70, 10**400, 1e308, "x", "", [], {}, [[]], True]
    for spot in rng.integers(len(spots), size=400):
        holder, key = spots[spot]
        original, holder[key] = holder[key], oddities[rng.integers(len(oddities))]
        path.write_text(json.dumps(document))
        holder[key] = original
        try:
            model = fewbits.load(path)
        except ValueError:
            refused += 1
            continue
        missing = np.full((2, len(model.columns)), np.nan)
        assert np.isfinite(model.predict_proba(missing)).all()
        assert len(model.fuse([[-1, -1]])) == 1
    assert refused > 200


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": "fewbits", "version": 3, "model": {"new": 1}}', "upgrade fewbits"),
        (b'{"format": "other", "version": 1}', "not a fewbits model"),
        (b'{"format": "fewbits", "version": 1}', "damaged"),
        (pickle.dumps({"a": 1}), "damaged"),
        (b"[" * 10**6, "damaged"),
        (b'{"format": "fewbits", "version": 1, "model": ' + b'{"a":' * 10**6, "damaged"),
    ],
    ids=["newer", "foreign", "empty", "pickle", "nested lists", "nested objects"],
)
def test_other_files_are_refused_by_name(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        fewbits.load(path)


def test_an_oversized_file_is_refused_unread(path):
    os.truncate(path, limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="larger than a model file may be"):
        fewbits.load(path)


def test_a_model_too_large_to_load_is_not_saved(path, monkeypatch):
    monkeypatch.setattr("fewbits.model.storage.MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="larger than a model file may be"):
        model_of(*thresholds(1, 0.5)).save(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["sensors"][0]["quantizer"].update(levels=4097), "1 to 4,096 levels"),
        (lambda m: m["sensors"][0]["quantizer"].update(cuts=[1, 1]), "finite and rising"),
        (lambda m: m["fusion"]["tables"][0]["axes"][0].update(slots=[0, 10**15]), "fit its axes"),
        (lambda m: m["fusion"]["tables"][0].update(scores=[[0.1] * 4]), "multiple of 2"),
        (lambda m: m["fusion"]["tables"][0].update(scores=[[0] * 4] * 256), "2 to 256 classes"),
        (lambda m: m["fusion"].update(tables=m["fusion"]["tables"] * 20_001), "1 to 20,000 tables"),
        (lambda m: m.update(surprise=1), "unknown field"),
    ],
)
def test_a_model_past_a_limit_is_refused_with_the_cause(change, message, path):
    document = json.loads(path.read_text())
    change(document["model"])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        fewbits.load(path)


def test_an_interrupted_write_leaves_the_old_file_whole(path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        random_model(0).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
