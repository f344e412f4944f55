import numpy as np
import pytest

from fewbits.search.intervals import intervals_of

EXTREMES = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1.7e308, -1.7e308]
LAWS = {
    "normal": lambda rng: rng.normal(size=5000),
    "long tails": lambda rng: rng.standard_cauchy(5000) ** 5,
    "far from zero": lambda rng: 1e15 + rng.integers(0, 3000, 5000),
    "clustered": lambda rng: np.append(1 + 1e-12 * rng.random(5000), [-999] * 500),
    "any bits": lambda rng: rng.integers(0, 2**64, 5000, np.uint64).view(np.float64),
    "extremes": lambda rng: rng.choice(EXTREMES, 5000),
}


@pytest.mark.parametrize("count", [0, 1, 2, 60, 3000])
@pytest.mark.parametrize("law", LAWS)
def test_intervals_are_those_of_a_binary_search(law, count):
    readings = np.append(LAWS[law](np.random.default_rng(count)), EXTREMES)
    cuts = np.unique(np.random.default_rng(0).choice(readings[~np.isnan(readings)], count))
    expected = np.where(np.isnan(readings), 9999, cuts.searchsorted(readings, side="right"))
    np.testing.assert_array_equal(intervals_of(readings, cuts, 9999), expected)
