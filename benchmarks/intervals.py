"""How often the report's 95% interval covers the true error, on simulated logs and groups.

python benchmarks/intervals.py
"""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

from fewbits.model import Axis, Fusion, Model, NumericQuantizer, Sensor, Table
from fewbits.report.performance import ObservedPerformance
from fewbits.report.sample import ReportRows

REPEATS = 400
SIGN = Model(
    kind="joint",
    classes=(0, 1),
    columns=("x",),
    loss="hinge",
    sensors=(Sensor("x", NumericQuantizer("x", 2, (0.0,), (0, 1))),),
    fusion=Fusion((Table.of([Axis.whole(0, 2)], [-1.0, 1.0]),)),
)


def log(rng, rows, dwell, likeness):
    """A class that changes once in `dwell` rows, and noise that is alike between neighbours."""
    y = (np.cumsum(rng.random(rows) < 1 / dwell) + rng.integers(2)) % 2
    steps, start = rng.normal(size=rows), [likeness * rng.normal()]
    return lfilter([np.sqrt(1 - likeness**2)], [1, -likeness], steps, zi=start)[0], y, None


def grouped(rng, count, size, likeness):
    """Each group has one class, and shares a part of its noise."""
    groups = np.repeat(np.arange(count), size)
    shared, own = rng.normal(size=count)[groups], rng.normal(size=len(groups))
    noise = np.sqrt(likeness) * shared + np.sqrt(1 - likeness) * own
    return noise, rng.integers(2, size=count)[groups], groups


CASES = [  # how far each class is from the cut, and the rows
    (2.0, log, 20_000, 300, 0.5),
    (1.0, log, 5000, 100, 0.9),
    (1.0, log, 5000, 100, 0.99),
    (2.5, log, 5000, 300, 0.99),
    (1.5, log, 5000, 20, 0.995),
    (1.0, grouped, 10, 100, 0.5),
    (1.0, grouped, 300, 5, 0.5),
]


def interval(x, y, **how):
    rows = ReportRows.of(SIGN, {"x": x}, y, None, **how)
    return ObservedPerformance.of(rows, rows.labels).error_interval


def main():
    print(
        "| Rows | Noise alike | Error | Covered | Mean width | Covered, if taken as independent |"
    )
    print("|---" * 6 + "|")
    for shift, make, first, second, likeness in CASES:
        rng, error, found = np.random.default_rng(0), norm.sf(shift), []
        for _ in range(REPEATS):
            noise, y, groups = make(rng, first, second, likeness)
            x, ordered = noise + shift * (2 * y - 1), "auto" if groups is None else False
            found.append(
                [interval(x, y, ordered=ordered, groups=groups), interval(x, y, ordered=False)]
            )
        low, high = np.transpose(found, (2, 1, 0))
        covered = np.mean((low <= error) & (error <= high), axis=1)
        rows = f"{first:,}, in runs of {second}" if make is log else f"{first} groups of {second}"
        figures = f"{error:.1%} | {covered[0]:.0%} | {np.mean(high[0] - low[0]):.1%}"
        print(f"| {rows} | {likeness} | {figures} | {covered[1]:.0%} |")


if __name__ == "__main__":
    main()
