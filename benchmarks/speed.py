"""The speed and memory of JointClassifier, beside LightGBM and optbinning in the same run.

python benchmarks/speed.py large small predict scaling interfaces frontier exactness compiling
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification

import fewbits
from fewbits import JointClassifier
from fewbits.theory import Loss


def trends(rows, columns):
    """Ever weaker linear effects, one product and one band, with noisy labels."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    log_odds = X @ (1.5 / np.arange(1, columns + 1)) + X[:, 1] * X[:, 2] - np.abs(X[:, 3])
    return X, (log_odds + rng.logistic(size=rows) > 0).astype(int)


def clusters(rows, columns, classes=2):
    """scikit-learn's clusters, in which nearly everything is an interaction."""
    informative = max(columns // 3, 5)
    return make_classification(
        rows, columns, n_informative=informative, n_classes=classes, flip_y=0.05, random_state=0
    )


def seconds(call, repeats=1):
    return min(timeit.repeat(call, number=1, repeat=repeats))


def booster():
    return LGBMClassifier(verbose=-1)


def large():
    for generate in (trends, clusters):
        X, y = generate(1_000_000, 30)
        peer = seconds(partial(booster().fit, X, y), 2)
        for options in ({"bits": 16}, {"bits": 8}, {"levels": 4}):
            own = seconds(partial(JointClassifier(**options).fit, X, y), 2)
            print(f"{generate.__name__} {options}: {own:.2f} s, LightGBM {peer:.2f} s")
        tracemalloc.start()
        JointClassifier(16).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"  peak extra memory at 16 bits {peak / 1e6:.0f} MB, input {X.nbytes / 1e6:.0f} MB")


def small():
    from optbinning import BinningProcess

    def bin_then_boost(X, y):
        process = BinningProcess([f"x{j}" for j in range(X.shape[1])], max_n_bins=4)
        booster().fit(process.fit_transform(X, y, metric="indices"), y)

    for generate, rows, columns in product((trends, clusters), (1_000, 10_000), (10, 30)):
        X, y = generate(rows, columns)
        peer = seconds(partial(bin_then_boost, X, y), 2)
        own = [seconds(partial(JointClassifier(b).fit, X, y), 2) for b in (4, 8, 16, None)]
        times = ", ".join(f"{t:.2f}" for t in own)
        print(
            f"{generate.__name__} {rows:,} x {columns}: {times} s at 4, 8, 16 bits and 4 levels;",
            end=" ",
        )
        print(f"optbinning + LightGBM {peer:.2f} s")


def predict():
    X, y = clusters(1_000_000, 30)
    models = {"LightGBM": booster(), "16 bits": JointClassifier(16), "4 levels": JointClassifier()}
    for name, model in models.items():
        model.fit(X[:25_000], y[:25_000])
        many, one = (
            seconds(partial(model.predict, X), 3),
            seconds(partial(model.predict, X[:1]), 300),
        )
        print(f"{name}: {1 / many:.1f} million rows a second, {one * 1e6:.0f} µs for one row")


def scaling():
    for rows, columns in (
        (10_000, 30),
        (100_000, 30),
        (1_000_000, 30),
        (10_000, 300),
        (10_000, 3000),
    ):
        X, y = trends(rows, columns)
        own = [seconds(partial(JointClassifier(bits).fit, X, y)) for bits in (16, None)]
        print(f"{rows:,} x {columns}: {own[0]:.2f} s at 16 bits, {own[1]:.2f} s at 4 levels")


def interfaces():
    for rows in (5_000, 500_000):
        X, y = trends(rows, 20)
        frame = pd.DataFrame(X).add_prefix("x")
        text = frame.assign(**{f"x{j}": (frame[f"x{j}"] * 8).round().astype(str) for j in range(5)})
        nodes = {f"node{j}": [f"x{j}", f"x{j + 10}"] for j in range(10)}
        weights = np.random.default_rng(0).uniform(0.5, 2, rows)
        cases = {
            "NumPy": (X, y, None, {}),
            "float32": (X.astype(np.float32), y, None, {}),
            "pandas": (frame, y, None, {}),
            "Polars": (pl.from_pandas(frame), y, None, {}),
            "pandas, text": (text, y, None, {}),
            "Polars, text": (pl.from_pandas(text), y, None, {}),
            "weighted": (X, y, weights, {}),
            "5 classes": (*clusters(rows, 20, 5), None, {}),
            "own loss": (X, y, None, {"loss": Loss(lambda m: np.sqrt(1 + m**2) - m)}),
            "full table": (X, y, None, {"fusion": "table"}),
            "10 nodes": (frame, y, None, {"sensors": nodes}),
            "noisy links": (X, y, None, {"flip": 0.05, "dropout": 0.1}),
            "false alarms": (X, y, None, {"false_alarm": 0.02}),
        }
        print(f"{rows:,} rows, 12 bits: fit and predict in seconds")
        for name, (data, labels, weight, options) in cases.items():
            classifier = JointClassifier(12, **options)
            fit = seconds(partial(classifier.fit, data, labels, weight), 2 if rows < 10_000 else 1)
            print(f"  {name:14} {fit:6.2f} {seconds(partial(classifier.predict, data), 2):7.4f}")
        for name, data in {"LightGBM": (X, y), "... 5 classes": cases["5 classes"][:2]}.items():
            peer = booster()
            fit = seconds(partial(peer.fit, *data))
            print(f"  {name:14} {fit:6.2f} {seconds(partial(peer.predict, data[0])):7.4f}")


def frontier():
    for generate in (trends, clusters):
        X, y = generate(10_000, 30)
        started = time.perf_counter()
        budgets = [point.bits for point in fewbits.frontier(X, y).points]
        together = time.perf_counter() - started
        once = sum(seconds(partial(JointClassifier(b).fit, X[:6667], y[:6667])) for b in budgets)
        print(f"{generate.__name__}: {together:.2f} s; a fit at each budget, {once:.2f} s a fold")


def exactness():
    """How often a table of one-bit sensors is as good as the best of all threshold designs."""
    for name, (sensors, values) in product(("hinge", "logistic"), ((2, 12), (3, 7))):
        loss, reached = Loss.named(name), 0
        for seed in range(100):
            rng = np.random.default_rng(seed)
            X = rng.integers(values, size=(120, sensors))
            y = X @ rng.normal(size=sensors) / values + rng.logistic(size=120) > 0
            least = np.inf
            for cuts in product(range(1, values), repeat=sensors):
                cells = np.greater_equal(X, cuts) @ 2 ** np.arange(sensors)
                masses = (np.bincount(cells, y == truth, 8) / 120 for truth in (True, False))
                least = min(least, loss.risk(*masses))
            fitted = JointClassifier(levels=2, loss=loss, fusion="table").fit(X, y)
            reached += fitted.risk_ <= least + 1e-9
        print(f"{name}, {sensors} sensors: {reached} of 100")


def compiling():
    program = (
        "import time, numpy as np; from fewbits import JointClassifier; t = time.perf_counter();"
        "X = np.random.default_rng(0).normal(size=(3000, 8));"
        "JointClassifier(16).fit(X, X[:, 0] * X[:, 1] > X[:, 2]);"
        "print(f'{time.perf_counter() - t:.1f} s')"
    )
    with tempfile.TemporaryDirectory() as cache:
        for run in ("first fit after installing", "first fit of the next process"):
            print(run, end=": ", flush=True)
            subprocess.run(
                [sys.executable, "-c", program],
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                check=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [large, small, predict, scaling, interfaces, frontier, exactness, compiling]
    for classes in (2, 3):
        JointClassifier(12).fit(*clusters(40_000, 10, classes))  # loads the kernels
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n{part.__name__}")
            part()
