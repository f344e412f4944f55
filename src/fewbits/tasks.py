"""Run a pass's tasks, and add up their results in an order that no schedule can change."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from fewbits.arrays import Floats
from fewbits.threads import thread_count, thread_pool

Key = TypeVar("Key")
Result = TypeVar("Result")
Task: TypeAlias = Callable[[], Result]
Add: TypeAlias = Callable[[list[Result]], Result]
# Takes a part's features, labels, weights and groups, as they were given, and its number.
OfPart: TypeAlias = Callable[[Any, Any, Any, Any, int], Result]

_FAN_IN = 8
_MOST_AT_ONCE = 4  # each task holds its rows, so this bounds the memory on any machine


class Runner(Protocol):
    """Where tasks run. Any task may be run twice, so none has side effects."""

    def results(self, tasks: Iterable[Task[Result]]) -> Iterator[Result]:
        """Each task's result, in order, with only a few tasks under way at a time."""

    def total(
        self, tasks: Sequence[Task[Result]], add: Add[Result], report: Callable[[float], None]
    ) -> Result:
        """The results added up by `in_tree`. `report` is told the fraction done."""


class ThisMachine:
    """Runs tasks on a few threads."""

    def results(self, tasks: Iterable[Task[Result]]) -> Iterator[Result]:
        threads = min(thread_count(), _MOST_AT_ONCE)
        with thread_pool(threads) as pool:
            yield from (future.result() for future in ahead(map(pool.submit, tasks), threads))

    def total(
        self, tasks: Sequence[Task[Result]], add: Add[Result], report: Callable[[float], None]
    ) -> Result:
        def reported() -> Iterator[Result]:
            for done, result in enumerate(self.results(tasks), 1):
                report(done / len(tasks))
                yield result

        return in_tree(reported(), add)


def added_by_key(parts: Iterable[Mapping[Key, Floats]]) -> dict[Key, Floats]:
    """The sum of the arrays under each key."""
    total: dict[Key, Floats] = {}
    for key, sums in (item for part in parts for item in part.items()):
        total[key] = total[key] + sums if key in total else sums
    return total


def ahead(items: Iterable[Result], count: int) -> Iterator[Result]:
    """The same items, each drawn `count` items before it is given out."""
    waiting: deque[Result] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def in_tree(items: Iterable[Result], add: Add[Result]) -> Result:
    """Add up one or more items, a few neighbours at a time, holding only a few at once."""
    heights: list[list[Result]] = [[]]
    for item in items:
        for waiting in heights:
            waiting.append(item)
            if len(waiting) < _FAN_IN:
                break
            item = add(waiting.copy())
            waiting.clear()
        else:
            heights.append([item])
    rest = [item for waiting in reversed(heights) for item in waiting]
    return add(rest) if len(rest) > 1 else rest[0]
