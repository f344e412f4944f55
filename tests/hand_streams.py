"""Stream models written out by hand, and logs to run them on."""

import numpy as np
import polars as pl
from hand_models import cut_at, model_of
from scipy.signal import lfilter

from fewbits.model import Axis, Fusion, Memory, Model, NumericQuantizer, Sensor, Stream, Table


def threshold_stream(switch=0.0, heartbeat=None, memories=(), **fields):
    """One sensor, whose evidence for class 1 is 1 where x is 0 or more, and -1 elsewhere."""
    stream = Stream((0,), memories, switch, heartbeat)
    return model_of(cut_at("x", 0.0), **{"classes": (0, 1), **fields}, kind="stream", stream=stream)


def remembering_stream(classes=("off", "on"), **fields):
    """Every kind of state: two nodes' memories, a heartbeat and the centre's. `idle` is unused."""
    rng, width = np.random.default_rng(0), len(classes) - 1
    three = NumericQuantizer("b", 3, (0.5, 0.9), (0, 1, 2))
    quantizers = cut_at("a", 0.0), NumericQuantizer("idle"), three
    memories = Memory("a", 64.0, -4096, mean=2, band=900), Memory("b", 64.0, -4096, 3, 2)
    evidence = np.array([[-1.0] * width, np.arange(1, width + 1) / width])
    tables = (
        Table.of([Axis.whole(0, 2)], evidence),
        Table.of([Axis.whole(2, 3)], rng.integers(-3, 4, (3, width)) / 4),
    )
    return Model(
        **{"kind": "stream", "loss": "hinge", "target": "label", **fields},
        classes=classes,
        columns=("a", "idle", "b"),
        sensors=tuple(Sensor(q.column, q) for q in quantizers),
        fusion=Fusion(tables),
        stream=Stream((0, 0, 1), memories, 3.0, 9, 0.25),
    )


def lasting(rng, rows, dwell):
    """Two classes, which change once in `dwell` rows."""
    return (np.cumsum(rng.random(rows) < 1 / dwell) + rng.integers(2)) % 2


def wandering(rng, rows, likeness):
    """Standard normal noise with this correlation between neighbours."""
    steps, start = rng.normal(size=rows), [likeness * rng.normal()]
    return lfilter([np.sqrt(1 - likeness**2)], [1, -likeness], steps, zi=start)[0]


def device_log(rows=600, seed=0):
    """For `remembering_stream`. Three devices take turns, and their names are one number."""
    rng = np.random.default_rng(seed)
    state = lasting(rng, rows, 40)
    return pl.DataFrame(
        {
            "device": rng.choice(["1.1", "1.10", "01.1"], rows),
            "a": (2 * state - 1 + 1.5 * rng.normal(size=rows)).round(2),
            "idle": wandering(rng, rows, 0.95).round(2),
            "b": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows)))
            .round(2)
            .fill_nan(None),
            "label": np.take(["off", "on"], state),
        }
    )
