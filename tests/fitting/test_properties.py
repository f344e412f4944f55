"""What every fit must satisfy, on random awkward data with random options."""

import numpy as np
import pandas as pd
import pytest

from fewbits import JointClassifier
from fewbits.theory import LOSS_NAMES, Loss


def random_column(rng, rows):
    """Continuous, discrete, mostly zero or constant; perhaps with gaps, perhaps as text."""
    spiked = np.where(rng.random(rows) < 0.9, 0, rng.exponential(size=rows))
    kinds = [
        rng.normal(size=rows),
        rng.integers(rng.choice([2, 6, 60]), size=rows),
        spiked,
        np.zeros(rows),
    ]
    numbers = kinds[rng.integers(4)].astype(float)
    column = pd.Series(numbers).mask(rng.random(rows) < rng.choice([0, 0, 0.02, 0.5]))
    return numbers, column.map("v{}".format, na_action="ignore") if rng.random() < 0.3 else column


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_any_fit_keeps_its_promises(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([4, 25, 120, 600])
    numbers, columns = zip(
        *(random_column(rng, rows) for _ in range(rng.integers(1, 6))), strict=True
    )
    X = pd.DataFrame({f"c{j}": column for j, column in enumerate(columns)})
    y = rng.normal(size=len(numbers)) @ np.sin(numbers) * 3 + rng.logistic(size=rows) > 0
    y[:2] = False, True
    weights = [np.ones(rows), rng.integers(1, 4, rows), rng.lognormal(0, 3, rows)][seed % 3]
    bits, levels = int(rng.choice([1, 2, 5, 16])), int(rng.choice([2, 3, 256]))
    loss = Loss.named(str(rng.choice(LOSS_NAMES)))
    fusion = ["auto", "table", "additive", "tables"][seed % 4]
    text = list(X.select_dtypes(exclude="number"))  # named, or much of it would be left out
    classifier = JointClassifier(bits, levels=levels, loss=loss, fusion=fusion, categorical=text)
    classifier.fit(X, y, weights)
    codes, decided = classifier.transform(X), classifier.predict(X)
    spent = [(len(set(column)) - 1).bit_length() for column in codes.T]
    assert spent == list(classifier.bits_.values())
    assert sum(spent) <= bits
    assert codes.max() < levels
    assert np.array_equal(classifier.fuse(codes), decided)
    assert np.array_equal(classifier.predict_proba(X).argmax(axis=1), decided)
    risk = np.average(loss(classifier.decision_function(X) * (2 * y - 1)), weights=weights)
    assert classifier.risk_ == pytest.approx(risk, rel=1e-4, abs=1e-4)
