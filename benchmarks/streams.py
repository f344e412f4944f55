"""A stream's error and messages on later rows, what each kind of memory earns, and its speed.

    python benchmarks/streams.py DATA [--only errors,ablation,speed]

DATA is as for `logs.py`. Each model has 8 bits.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from logs import drifting, logs

from fewbits import JointClassifier, StreamClassifier, evaluate
from fewbits.search.settings import Settings

BUDGET = 0.1
PLAIN = Settings()
WITHOUT = {
    "nothing": {},
    "nodes' memory": {"recalls": ()},
    "spreads": {
        name: tuple(recall for recall in getattr(PLAIN, name) if not recall.spread)
        for name in ("recalls", "quiet_recalls")
    },
    "the brief mean": {"brief_mean": 0},
    "the centre's memory": {"switches": ()},
    "a price on messages": {"message_prices": (0.0,)},
}


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def rolling(X):
    """Each whole reading, its means over 4 and 16 rows, and its spread."""
    X = pd.DataFrame(np.asarray(X, float))
    slow = X.ewm(alpha=1 / 16, adjust=False).mean()
    spread = (X - slow).abs().ewm(alpha=1 / 16, adjust=False).mean()
    return np.hstack([X, X.ewm(alpha=1 / 4, adjust=False).mean(), slow, spread])


def plain_logs(folder):
    return (log[:4] for log in logs(folder) if not log[4])


def errors(folder):
    for name, X, y, first in plain_logs(folder):
        peer = LGBMClassifier(n_estimators=60, verbose=-1).fit(rolling(X[:first]), y[:first])
        row = {"log": name, "LightGBM": 100 * (1 - peer.score(rolling(X[first:]), y[first:]))}
        for limit in (None, BUDGET):
            fitted = StreamClassifier(messages=limit).fit(X[:first], y[:first])
            found = evaluate(fitted, X[first:], y[first:])
            row |= {f"error, {limit}": 100 * found.error, f"messages, {limit}": found.messages}
        yield row


def ablation(folder):
    for name, changes in WITHOUT.items():
        row = {"without": name}
        for limit in (None, BUDGET):
            asked = StreamClassifier(messages=limit)
            asked._settings = PLAIN._replace(**changes)
            each = (
                asked.fit(X[:n], y[:n]).score(X[n:], y[n:]) for _, X, y, n in plain_logs(folder)
            )
            row[f"error, {limit}"] = 100 * (1 - np.mean([*each]))
        yield row


def speed(folder):
    rng = np.random.default_rng(1)
    state = drifting(1_000_000)[1]
    ten = state[:, None] * np.linspace(0.2, 0.5, 10) + rng.normal(size=(len(state), 10))
    for name, X, y, first in [*plain_logs(folder), ("ten sensors", ten, state, len(state))]:
        A, known = X[:first], y[:first]
        bits = 20 if X is ten else 8
        StreamClassifier(bits, messages=BUDGET).fit(A[:3000], known[:3000])  # compiles
        row = {"log": name, "plain fit, s": timed(JointClassifier(bits).fit, A, known)[1]}
        for limit in (None, BUDGET):
            fitted, seconds = timed(StreamClassifier(bits, messages=limit).fit, A, known)
            row[f"times that, {limit}"] = seconds / row["plain fit, s"]
        peer = LGBMClassifier(verbose=-1).fit(A[:50_000], known[:50_000])
        for who, model in {"stream": fitted, "LightGBM": peer}.items():
            best = min(timed(model.predict, X)[1] for _ in range(3))
            row[f"{who}, M rows/s"] = len(y) / best / 1e6
        yield row | {"sensors": np.count_nonzero([*fitted.bits_.values()])}


def main():
    parts = {part.__name__: part for part in (errors, ablation, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only.split(","):
        print(pd.DataFrame(parts[name](given.folder)).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
