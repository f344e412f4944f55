"""Time the command line as a user meets it: whole processes, start-up included.

    python benchmarks/cli.py [DATA_FOLDER] [--rows 1000000]

`predict` runs on a made-up file of 30 numeric columns and, given a folder, on its `adult.csv.gz`
repeated to the same length. The peer is a process that only reads the file with Polars.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from fewbits import JointClassifier

FEWBITS = [sys.executable, "-m", "fewbits"]
READ = [sys.executable, "-c", "import sys, polars; polars.read_csv(sys.argv[1])"]
REPEATS = 3


def seconds(*commands):
    """The median time of each command, run in turns so that all meet the same machine."""
    times = [[] for _ in commands]
    for _ in range(REPEATS):
        for command, taken in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def tables(folder, rows):
    random = np.random.default_rng(0)
    readings = random.normal(size=(rows, 30)).round(4)
    label = readings[:, :12].sum(axis=1) + random.normal(size=rows) > 0
    yield "30 numbers", pl.DataFrame(readings).with_columns(label=label.astype(int))
    if folder:
        adult = pl.read_csv(folder / "adult.csv.gz")
        yield "adult", adult.sample(rows, with_replacement=True, seed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    print(f"--help: {seconds([*FEWBITS, '--help'])[0]:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        model, data, out = (Path(scratch, name) for name in ("m.json", "data.csv", "out.csv"))
        for name, table in tables(options.folder, options.rows):
            sample = table.head(5000)
            JointClassifier(bits=16).fit(sample.drop("label"), sample["label"]).save(model)
            for rows in (100, options.rows):
                table.head(rows).write_csv(data)
                ours, peer = seconds([*FEWBITS, "predict", model, data, "-o", out], [*READ, data])
                print(
                    f"{name}, {rows:,} rows: predict {ours:.2f} s, "
                    f"only reading {peer:.2f} s, ratio {ours / peer:.2f}"
                )


if __name__ == "__main__":
    main()
