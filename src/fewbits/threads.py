"""Spread independent calls that release the GIL over the cores.

A pool per call, unlike Numba's `prange`, survives forks and callers' own threads, and the
results never depend on the number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

POOL_NAME = "fewbits"


def thread_count() -> int:
    """The usable cores, or `OMP_NUM_THREADS`, which joblib and Dask set in their workers."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal():
        return max(int(asked), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, worthwhile: bool = True
) -> list[Result]:
    """`map` on a pool; in line if the work is not `worthwhile` or a pool is already running it."""
    items = list(items)
    nested = threading.current_thread().name.startswith(POOL_NAME)
    workers = min(thread_count(), len(items)) if worthwhile and not nested else 1
    if workers <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers, thread_name_prefix=POOL_NAME) as pool:
        return list(pool.map(function, items))


def blocks(rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
