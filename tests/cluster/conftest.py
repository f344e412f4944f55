import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


def _loans(rows, seed):
    """Numbers with gaps and a special code, categories, weights, and a drift over time."""
    rng = np.random.default_rng(seed)
    debt, age, noise = rng.normal(size=(3, rows))
    home = rng.choice(["own", "rent", "boat", None], rows, p=[0.5, 0.4, 0.01, 0.09])
    drift, unknown = np.linspace(-0.5, 0.5, rows), rng.random(rows) < 0.05
    score = 2 * debt + np.abs(age) + (home == "rent") + drift + unknown - 2
    return pd.DataFrame(
        {
            "debt": np.where(unknown, np.nan, debt + drift),
            "age": np.where(rng.random(rows) < 0.02, -9, age),
            "noise": noise.round(1),
            "home": pd.Series(home, dtype="str"),
            "weight": rng.choice([0, 0.5, 1, 2.5], rows, p=[0.02, 0.38, 0.3, 0.3]),
            "status": np.where(score + rng.logistic(size=rows) > 0, "late", "paid"),
        }
    )


@pytest.fixture(scope="session")
def loans():
    """More rows than any estimator samples, in order of time."""
    return _loans(260_000, 1)


@pytest.fixture(scope="session")
def held_out():
    return _loans(200_000, 2)


@pytest.fixture(scope="session")
def folders(loans, tmp_path_factory):
    """The same rows in order of time and of label, in 12 files of which two are empty."""
    found = {}
    for order, rows in {"time": loans, "label": loans.sort_values("status", kind="stable")}.items():
        found[order] = tmp_path_factory.mktemp(order)
        parts = [rows.iloc[some] for some in np.array_split(np.arange(len(rows)), 10)]
        for i, part in enumerate([rows[:0], *parts[:5], rows[:0], *parts[5:]]):
            part.to_parquet(found[order] / f"part-{i:02}.parquet", index=False)
    return found


@pytest.fixture(scope="session")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=1200)
        yield connected
