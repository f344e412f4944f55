"""The part of a task graph that adds up summaries where they are."""

from collections.abc import Sequence
from typing import Any

import dask

from fewbits.model.lazy import Opaque
from fewbits.tasks import Add, in_tree


def summed(summaries: Sequence[Any], add: Add[Any]) -> Any:
    """The delayed total of delayed summaries."""
    adder = dask.delayed(_Adder(add), name="add")
    return in_tree(summaries, lambda some: adder(*some))


class _Adder(Opaque):
    __name__ = "add"

    def __init__(self, add: Add[Any]) -> None:
        super().__init__()
        self.add = add

    def __call__(self, *summaries: Any) -> Any:
        return self.add(list(summaries))
