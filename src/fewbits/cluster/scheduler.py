"""Run tasks on an existing Dask cluster."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
from distributed import Client, KilledWorker, Security, as_completed
from distributed.comm import CommClosedError, connect

from fewbits.cluster.graphs import summed
from fewbits.tasks import Add, Task, ahead

Result = TypeVar("Result")

_PATIENCE = 5  # seconds
_WAIT_FOR_WORKERS = 60  # seconds, enough for a cluster that starts them on demand


@dataclass(frozen=True)
class Cluster:
    """A `Runner`. Dask runs again whatever a lost worker had done."""

    client: Any

    def results(self, tasks: Iterable[Task[Result]]) -> Iterator[Result]:
        futures = (self.client.submit(task, key=_key("part")) for task in tasks)
        for future in ahead(futures, 2 * sum(self.client.nthreads().values())):
            yield future.result()

    def total(
        self, tasks: Sequence[Task[Result]], add: Add[Result], report: Callable[[float], None]
    ) -> Result:
        run, finished = dask.delayed(_run), dask.delayed(_finished)
        each = [run(task, dask_key_name=_key("part")) for task in tasks]
        # Waiting on the summaries themselves would keep them all in the workers' memory.
        total, *marks = self.client.compute([summed(each, add), *map(finished, each)])
        for done, _ in enumerate(as_completed(marks, with_results=True, loop=self.client.loop), 1):
            report(done / len(marks))
        result: Result = total.result()
        return result


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """The cluster at an address. Whatever goes wrong with it is an `OSError` that names it."""
    try:
        asyncio.run(_greet(address))
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError:
        raise ConnectionError(f"the scheduler at {address} does not answer") from None
    except (ValueError, RuntimeError, TypeError) as error:
        raise ValueError(f"cannot use the scheduler address {address!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS)
        except TimeoutError:
            raise ConnectionError(f"the scheduler at {address} has no workers") from None
        try:
            yield Cluster(client)
        except KilledWorker:
            raise ConnectionError(
                f"workers of the scheduler at {address} keep dying on one task: "
                "they may need more memory, or this version of fewbits"
            ) from None
        except (CancelledError, CommClosedError):
            raise ConnectionError(f"the scheduler at {address} stopped answering") from None


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that accepts the connection and then says nothing."""
    async with asyncio.timeout(_PATIENCE):
        comm = await connect(address, **Security().get_connection_args("client"))
        await comm.close()


def _key(kind: str) -> str:
    return f"{kind}-{os.urandom(16).hex()}"


def _run(task: Task[Result]) -> Result:
    return task()


def _finished(_: object) -> None:
    """Stands for a summary, and weighs nothing."""
