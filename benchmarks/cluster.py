"""Time fits on a folder of Parquet files against one plain Dask pass over the same files.

    python benchmarks/cluster.py FOLDER --make [--rows 50000000]
    python benchmarks/cluster.py FOLDER [--fits joint binner scorecard command]

The first line writes made-up rows of 20 doubles and a label, 160 bytes a row; delete the folder
afterwards. The second times a tenth of the files and then all of them, on a cluster of two
worker processes. The plain pass adds up every column. Memory is the peak, over the whole run of
one fit, of the resident sizes of this process and all its children added together.
"""

import argparse
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster

from fewbits import Binner, JointClassifier, Scorecard
from fewbits.cluster.frames import FrameParts

COLUMNS = [f"c{j}" for j in range(20)]
FILE_ROWS = 500_000
BITS = 16
ESTIMATORS = {"joint": JointClassifier(bits=BITS), "binner": Binner(), "scorecard": Scorecard()}


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    readings = rng.normal(size=(len(COLUMNS), rows))
    score = 0.85 ** np.arange(len(COLUMNS)) @ readings + np.abs(readings[1]) - 1.5
    table = pl.DataFrame(dict(zip(COLUMNS, readings, strict=True)))
    return table.with_columns(label=(score + rng.logistic(size=rows) > 0).astype(np.int8))


def make(folder, rows):
    folder.mkdir(exist_ok=True)
    if shutil.disk_usage(folder).free < 2 * 8 * len(COLUMNS) * rows:
        sys.exit(f"{folder} has too little free space")
    for i in range(rows // FILE_ROWS):
        made_up(FILE_ROWS, i + 1).write_parquet(folder / f"{i:04}.parquet", compression="snappy")


def measured(job, processes):
    """The seconds that a job takes, and the peak gigabytes of some processes meanwhile."""
    peak, finished = 0, threading.Event()

    def watch():
        nonlocal peak
        while not finished.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in processes()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        job()
        return time.perf_counter() - start, peak / 1e9
    finally:
        finished.set()
        watcher.join()


def everyone():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def fit_on_cluster(estimator, rows):
    """Also what each pass brought to the client, in bytes."""
    sizes, over_parts = [], FrameParts.over_parts

    def recorded(*arguments):
        total = over_parts(*arguments)
        sizes.append(len(pickle.dumps(total)))
        return total

    with mock.patch.object(FrameParts, "over_parts", recorded):
        return *measured(lambda: estimator.fit(rows[COLUMNS], rows.label), everyone), sizes


def fit_by_command(files):
    """A whole `fewbits fit` process with no scheduler, start-up included."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            Path(scratch, file.name).symlink_to(file.resolve())
        line = ["fit", scratch, "--target", "label", "--bits", str(BITS), "-o", f"{scratch}/m.json"]
        run = subprocess.Popen([sys.executable, "-m", "fewbits", *line], stdout=subprocess.DEVNULL)
        taken = measured(run.wait, lambda: [psutil.Process(run.pid)])
        if run.returncode:
            sys.exit("fewbits fit failed")
        return taken


def compare(files, fits, held_out):
    rows = dd.read_parquet(files)
    plain, memory = measured(lambda: rows.sum().compute(), everyone)
    print(f"{len(files) * FILE_ROWS:,} rows: plain pass {plain:.1f} s, {memory:.2f} GB", flush=True)
    for name in fits:
        notes = ""
        if name == "command":
            seconds, memory = fit_by_command(files)
        else:
            seconds, memory, sizes = fit_on_cluster(ESTIMATORS[name], rows)
            wrong = ESTIMATORS[name].model_.predict(held_out) != held_out["label"].to_numpy()
            notes = f", error {wrong.mean():.2%}, bytes by pass {sizes}"
        print(
            f"  {name}: {seconds:.1f} s, {seconds / plain:.1f} passes, {memory:.2f} GB{notes}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--make", action="store_true")
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--fits", nargs="+", default=[*ESTIMATORS, "command"])
    options = parser.parse_args()
    if options.make:
        make(options.folder, options.rows)
        return
    files = sorted(options.folder.glob("*.parquet"))[: options.rows // FILE_ROWS]
    held_out, first = made_up(200_000, 0), dd.read_parquet(files[:2])
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=quiet,
    )
    with cluster, Client(cluster):
        for name in ESTIMATORS.keys() & options.fits:  # loads the kernels on both workers
            ESTIMATORS[name].fit(first[COLUMNS], first.label)
        for some in filter(None, (files[: len(files) // 10], files)):
            compare(some, options.fits, held_out)


if __name__ == "__main__":
    main()
