"""Show a long job's progress on standard error, and nothing for a short one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeAlias

from fewbits.cli.terminal import inert, note

Report: TypeAlias = Callable[[str, float], None]  # takes the stage and the fraction done

_QUIET_SECONDS = 3.0
_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def showing_progress(*, hidden: bool = False) -> Iterator[Report]:
    """A bar on a terminal, which goes when the job ends; elsewhere, a line now and then."""
    if hidden or not sys.stderr.isatty():
        yield (lambda stage, done: None) if hidden else line_reporter(monotonic)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    stage = TextColumn("{task.description}", markup=False)
    columns = (stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, done: bar.update(task, description=inert(stage), completed=done)


def line_reporter(clock: Callable[[], float]) -> Report:
    """Progress for a log, where a bar would be noise."""
    due = clock() + _QUIET_SECONDS

    def report(stage: str, done: float) -> None:
        nonlocal due
        if clock() >= due:
            note(f"{stage} ({done:.0%})")
            due = clock() + _SECONDS_BETWEEN_LINES

    return report
