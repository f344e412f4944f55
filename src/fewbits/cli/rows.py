"""Where a command's rows are read: in memory, a piece at a time, or on a cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from fewbits.cli.progress import Report, showing_progress
from fewbits.files import Reading, Roles

if TYPE_CHECKING:
    from fewbits.tasks import Runner


class Rows(NamedTuple):
    """An estimator takes `options`, and its `fit` takes `arguments`: X, y, weights, groups."""

    arguments: tuple[Any, Any, Any, Any]
    names: list[str]
    options: dict[str, Any]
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
    data: str,
    roles: Roles,
    reading: Reading,
    scheduler: str | None,
    *,
    needs_two: bool = False,
    in_memory: bool = False,
) -> Iterator[Rows]:
    """The rows to fit on, with progress shown until the block ends.

    With `needs_two`, a stray label beside two classes is an error.
    """
    from fewbits.data.strays import StrayLabelWarning, check_strays
    from fewbits.files import is_large, open_dataset, read_training
    from fewbits.model.likeness import label_named

    with runner_at(scheduler, data) as runner, showing_progress() as progress:
        arguments: tuple[Any, Any, Any, Any]
        if runner is not None or (not in_memory and data != "-" and is_large(data)):
            dataset = open_dataset(data, roles, reading, runner=runner, progress=progress)
            schema, arguments = dataset.schema, (dataset, None, None, None)
        else:
            held = read_training(data, roles, reading)
            schema, arguments = held.schema, (held.features, held.target, held.weights, held.groups)
        options = {
            "categorical": schema.cast.having("--categorical"),
            "numeric": schema.cast.having("--numeric"),
            "positive": roles.positive and label_named(roles.positive, [*schema.classes]),
        }
        rows = {label: count for label, (count, _) in schema.classes.items()}
        check_strays(rows, lambda label: schema.classes[label][1], needs_two=needs_two)
        with warnings.catch_warnings():  # the fit would say it again, without the file's row
            warnings.simplefilter("ignore", StrayLabelWarning)
            yield Rows(arguments, [*schema.features], options, progress)
