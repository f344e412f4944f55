"""Time `design`, and measure what designing for a link or a false-alarm rate gains.

    python benchmarks/design.py

No data is needed. No library does this job, so the peer is what one would write by hand: SciPy's
differential evolution over the cuts, with the table of all patterns of codes.
"""

import statistics
import time
from functools import reduce

import numpy as np
from scipy.optimize import differential_evolution
from scipy.special import ndtr
from scipy.stats import norm

from fewbits import design

PAIR = norm(-1), norm(1)
TEN = norm(), [norm(0.5 + 0.1 * j, 1 + 0.05 * j) for j in range(10)]
FIFTY = norm(), [norm(0.2 + 0.01 * j) for j in range(50)]
MEANS = 1.0, 1.5, 2.0
THREE = norm(), [norm(mean) for mean in MEANS]
CASES = [
    ("one sensor, 8 levels", PAIR, {"levels": 8}, 9),
    ("one sensor, 8 levels, logistic", PAIR, {"levels": 8, "loss": "logistic"}, 9),
    ("one sensor, 8 levels, Chernoff", PAIR, {"levels": 8, "loss": "chernoff"}, 9),
    ("three unlike 2-bit sensors", THREE, {}, 1),
    ("ten unlike 2-bit sensors", TEN, {}, 3),
    ("ten unlike, 5% flips, 10% dropout", TEN, {"flip": 0.05, "dropout": 0.1}, 1),
    ("ten unlike, 1% false alarms", TEN, {"false_alarm": 0.01}, 1),
    ("fifty like 1-bit sensors", (norm(), norm(0.5)), {"sensors": 50, "levels": 2}, 1),
    ("fifty unlike 2-bit sensors", FIFTY, {}, 1),
]


def timed_design(pair, options):
    start = time.perf_counter()
    result = design(*pair, **options)
    return result.error, time.perf_counter() - start, result


def table_error(cuts):
    bounds = np.pad(np.sort(cuts.reshape(len(MEANS), -1)), ((0, 0), (1, 1)))
    bounds[:, 0], bounds[:, -1] = -np.inf, np.inf
    classes = np.diff(ndtr([bounds, bounds - np.array(MEANS)[:, None]]))
    return np.minimum(*(reduce(np.multiply.outer, masses) for masses in classes)).sum() / 2


def times():
    for name, pair, options, repeats in CASES:
        errors, seconds, results = zip(
            *(timed_design(pair, options) for _ in range(repeats)), strict=True
        )
        print(
            f"{name}: {statistics.median(seconds):.3f} s, error {errors[0]:.7f}, "
            f"tolerance {results[0].tolerance:.0e}"
        )
    start = time.perf_counter()
    peer = differential_evolution(table_error, [(-2, 4)] * 9, tol=1e-6, seed=0)
    seconds = time.perf_counter() - start
    print(f"three unlike, differential evolution: {seconds:.3f} s, error {peer.fun:.7f}")


def gains():
    plain = design(*THREE)
    for link in ({"flip": 0.05}, {"dropout": 0.1}):
        aware = design(*THREE, **link)
        print(f"{link}: error {aware.error:.4f}, ignoring the link {plain.over(**link).error:.4f}")
    for rate in (0.01, 0.001):
        aimed = design(*THREE, false_alarm=rate)
        print(
            f"false alarms at {rate}: detection {aimed.detection:.4f}, moving only the threshold "
            f"{np.interp(rate, *plain.roc):.4f}, unquantized {aimed.unquantized.detection:.4f}"
        )


if __name__ == "__main__":
    times()
    gains()
