"""Where a command's rows are read: in memory, a piece at a time, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fewbits.cli.progress import Report, showing_progress
from fewbits.files import Reading, Roles

if TYPE_CHECKING:
    from fewbits.model import Model
    from fewbits.tasks import Runner


class Rows(NamedTuple):
    """An estimator takes `categorical`, and its `fit` takes `arguments`."""

    arguments: tuple[Any, Any, Any]
    names: list[str]
    categorical: list[str]
    progress: Report


@contextmanager
def runner_at(scheduler: str | None, data: str) -> Iterator["Runner | None"]:
    """The cluster that `--scheduler` names, if it was given."""
    if scheduler is None:
        yield None
        return
    if data == "-":
        raise ValueError("workers cannot read standard input: give --scheduler a file or a folder")
    if not (find_spec("dask") and find_spec("distributed")):
        raise ValueError('--scheduler needs Dask: pip install "fewbits[dask]"')
    from fewbits.cluster.scheduler import connected

    with connected(scheduler) as cluster:
        yield cluster


@contextmanager
def training_rows(
    data: str, roles: Roles, reading: Reading, scheduler: str | None
) -> Iterator[Rows]:
    """The rows to fit on, with progress shown until the block ends."""
    from fewbits.files import is_large, open_dataset, read_training

    with runner_at(scheduler, data) as runner, showing_progress() as progress:
        if runner is not None or (data != "-" and is_large(data)):
            dataset = open_dataset(data, roles, reading, runner=runner, progress=progress)
            yield Rows((dataset, None, None), [*dataset.names], dataset.categorical, progress)
        else:
            held = read_training(data, roles, reading)
            arguments = held.features, held.target, held.weights
            yield Rows(arguments, held.features.columns, held.categorical, progress)


def save(model: "Model", reading: Reading, path: Path) -> None:
    """Write a model that remembers how its data was read."""
    from fewbits.files import remembering

    remembering(model, reading).save(path)
