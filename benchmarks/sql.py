"""How long exported queries take to plan and run, on each database that the tests reach.

    .ci/with-postgres .ci/with-mariadb python benchmarks/sql.py [--rows N] [DIALECT ...]

Every database has its default settings, but DuckDB has one thread. Each answer is checked.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fewbits import JointClassifier, Scorecard
from fewbits.model import Axis, Fusion, Table

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import databases


def trees(model, count, rng):
    """The model with so many random trees of depth 8 in place of its own."""
    tables = []
    for _ in range(count):
        axes = []
        for j in sorted(rng.permutation(len(model.sensors))[:8].tolist()):
            levels = np.arange(model.sensors[j].levels)
            axes.append(Axis(j, tuple((levels >= rng.choice(levels[1:])).astype(int).tolist())))
        tables.append(Table.of(axes, rng.normal(0, 0.05, 256)))
    return replace(model, fusion=Fusion(tuple(tables)))


def cases(X, y, rng):
    default = JointClassifier().fit(X, y).model_
    yield f"default fit, {len(default.fusion.tables)} tables", default, {}
    yield "one table of 16 bits", JointClassifier(16, fusion="table").fit(X, y).model_, {}
    yield "1,000 trees of depth 8", trees(default, 1000, rng), {}
    yield "scorecard, 10 reasons", Scorecard().fit(X, y).model_, {"top": 10}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("dialects", nargs="*", default=databases.AVAILABLE)
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 12))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.7 * X[:, 4] * X[:, 5]
    y = signal + 0.4 * X[:, 3:].sum(axis=1) + rng.normal(0, 0.5, len(X)) > 0
    rows = np.resize(X, (given.rows, 12))
    print("| model | dialect | KB of query | seconds for 1 row | for all |\n|---|---|---|---|---|")
    for title, model, options in cases(X, y.astype(int), rng):
        for dialect in given.dialects:
            query = model.to_sql("t", dialect, keep=["row_id"], **options)
            seconds = []
            for some in (rows[:1], rows):
                with databases.table(dialect, databases.column_types(model), some) as ask:
                    start = time.perf_counter()
                    found = ask(query)
                    seconds.append(f"{time.perf_counter() - start:.1f}")
                assert (found["score"] == model.decision_function(some)).all()
            cells = [title, dialect, f"{len(query) / 1000:,.0f}", *seconds]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
