"""What it earns to treat a log as one, and whether its estimates and guarantees can be trusted.

    python benchmarks/logs.py DATA [--only errors,estimates,coverage,alarms] [--repeats N]

DATA is a folder that holds, at any depth, `occupancy`, `room_occupancy`, `wall_robot` and `arem`
as gzipped CSV files in time order, whose target is the column `label`. Each model has 8 bits, is
fitted to the first rows and is tested on the rest.
"""

import argparse
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from fewbits import JointClassifier, frontier
from fewbits.fitting import ranking

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from simulated_logs import drifting, sluggish

BITS = 8
RECORDING = 480  # rows, in `arem`


def logs(folder):
    """Name, readings, labels, the rows to fit to, and any options."""

    def read(name):
        table = pd.read_csv(next(folder.rglob(f"{name}.csv*")))
        return table.drop(columns="label"), table["label"].to_numpy()

    yield "occupancy", *read("occupancy"), 10_808, {}
    X, y = read("room_occupancy")
    nodes = pd.Series(X.columns).groupby(lambda j: X.columns[j].split("_")[0]).agg(list).to_dict()
    yield "room, anyone", X, y > 0, 2800, {}
    yield "room, anyone, nodes", X, y > 0, 2800, {"sensors": nodes}
    yield "room, count", X, y, 2800, {}
    yield "wall_robot", *read("wall_robot"), 2700, {}
    X, y = read("arem")
    turn = np.random.default_rng(0).permutation(88)[np.arange(len(y)) // RECORDING]
    order = np.argsort(turn, kind="stable")  # the file lists its recordings by class
    yield "arem", X.iloc[order], y[order], 44 * RECORDING, {}
    yield "drifting", *drifting(40_000), 6000, {}


def later_error(X, y, first, bits=BITS, **options):
    return 1 - JointClassifier(bits, **options).fit(X[:first], y[:first]).score(
        X[first:], y[first:]
    )


def errors(given):
    def none(rows, columns):
        return np.ones(len([*columns]))

    for name, X, y, first, options in logs(given.folder):
        plain = later_error(X, y, first, ordered=False, **options)
        with mock.patch.object(ranking, "column_inflations", none):
            blocks = later_error(X, y, first, **options)
        default = later_error(X, y, first, **options)
        yield {"log": name, "ordered=False": plain, "blocks alone": blocks, "default": default}


def estimate(X, y, first, bits=BITS, **options):
    (point,) = frontier(X[:first], y[:first], bits, **options).points
    return point.error, point.spread, later_error(X, y, first, bits, **options)


def estimates(given):
    for name, X, y, first, options in logs(given.folder):
        found = estimate(X, y, first, **options)
        yield {"log": name} | dict(zip(["estimate", "spread", "later"], found, strict=True))


def coverage(given):
    kinds = {
        "drifting": (lambda seed: drifting(60_000, seed), BITS),
        "slow noise": (lambda seed: sluggish(200_000, seed, 0.97), 2),
    }
    for name, (made, bits) in kinds.items():
        for ordered in (False, "auto"):
            each = (estimate(*made(s), 6000, bits, ordered=ordered) for s in range(given.repeats))
            guess, spread, later = np.transpose([*each])
            miss = np.abs(guess - later)
            yield {"log": name, "ordered": ordered, "estimate": guess.mean()} | {
                "later": later.mean(),
                "mean miss": miss.mean(),
                "within 3 points": np.mean(miss < 0.03),
                "within 1 spread": np.mean(miss < spread),
                "within 2": np.mean(miss < 2 * spread),
            }


def alarms(given):
    for name, likeness in {"noisy": 0, "slow": 0.97}.items():
        later, truth = sluggish(400_000, 10**6, likeness)
        for ordered in (False, True):
            asked = JointClassifier(2, false_alarm=0.1, confidence=0.9, ordered=ordered, positive=1)
            fits = (asked.fit(*sluggish(12_000, s, likeness)) for s in range(2 * given.repeats))
            raised = (fitted.predict(later) for fitted in fits)
            false, found = np.transpose(
                [np.bincount(truth, r) / np.bincount(truth) for r in raised]
            )
            yield {"sensors": name, "ordered": ordered, "over the target": np.mean(false > 0.1)} | {
                "false alarms": false.mean(),
                "detection": found.mean(),
            }


def main():
    parts = {part.__name__: part for part in (errors, estimates, coverage, alarms)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--repeats", type=int, default=20)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only.split(","):
        table = pd.DataFrame(parts[name](given))
        print(f"{name}, in %\n{table.to_string(index=False, float_format=percent)}\n", flush=True)


def percent(share):
    return f"{100 * share:.1f}"


if __name__ == "__main__":
    main()
