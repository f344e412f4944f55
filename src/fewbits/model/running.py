"""Run a stream model over rows in time order, whole or in pieces."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.model.filters import centre_filter, held_codes, node_filter, sent_messages
from fewbits.model.frames import Column, Frame, Value
from fewbits.model.fusion import decide
from fewbits.model.groups import group_column
from fewbits.model.lazy import is_lazy
from fewbits.model.meanings import missing_codes
from fewbits.model.memory import Memory

if TYPE_CHECKING:
    from fewbits.model.model import Model


class Run:
    """The state of a model's nodes and of its centre. Each call goes on from the one before.

    Every group has a state of its own, so devices may take turns.
    """

    def __init__(self, model: "Model") -> None:
        assert model.stream is not None
        self.model, self.stream = model, model.stream
        self._places: dict[Value | None, int] = {}
        self._states: dict[tuple[str, object], Array] = {}

    def readings(self, X: Any, groups: Any = None) -> Frame:
        """What the nodes cut: each column as they remember it."""
        frame, groups = self.model.frame(_in_memory(X)), self.model.groups_in(X, groups)
        places, missing = self._groups(groups, frame.rows), missing_codes(self.model.conventions)

        def remember(memory: Memory, states: Ints, column: Column) -> Floats:
            readings = np.asarray(column, np.float64)
            readings = (
                np.where(np.isin(readings, missing), np.nan, readings) if missing else readings
            )
            return remembered(memory, readings, places, states)

        readers = {
            name: partial(remember, memory, self._state("node", name, np.zeros(4, np.int64)))
            for name, memory in self.stream.memory_of.items()
        }
        return frame.then(readers)

    def transform(self, X: Any, groups: Any = None) -> Ints:
        """Each sensor's code at each row: shape (rows, sensors)."""
        return self.model.encoded(self.readings(X, groups))

    def send(self, codes: Any, groups: Any = None) -> Ints:
        """The codes that are sent, on a change or a heartbeat, with -1 where a sensor is silent."""
        rows, own = self.model.received(_in_memory(codes))
        places, beat = self._groups(groups, rows), self.stream.heartbeat or 0
        sent = np.full((rows, len(self.model.sensors)), -1, np.int32, order="F")
        for j, column in own.items():
            states = self._state("sent", j, np.array([-1, 0]))
            sent[:, j] = sent_messages(column, places, states, beat)
        return sent

    def scores(self, codes: Any, groups: Any = None) -> Floats:
        """The centre's scores, relative to the first class. For -1 it keeps the last code."""
        rows, own = self.model.received(_in_memory(codes))
        places, starts = self._groups(groups, rows), self.stream.starts
        held = {
            j: held_codes(column, places, self._state("held", j, np.array(starts[j], np.int32)))
            for j, column in own.items()
        }
        scores = self.model.row_scores(held, rows)
        if not self.stream.switch:
            return scores
        states = self._state("centre", None, np.zeros(len(self.model.classes)))
        return centre_filter(np.ascontiguousarray(scores), places, states, self.stream.switch)

    def fuse(self, codes: Any, groups: Any = None) -> Array:
        """What the centre decides from the codes, or from the messages that arrive."""
        return self.model.labels.take(decide(self.scores(codes, groups)))

    def predict(self, X: Any, groups: Any = None) -> Array:
        """The class decided at each row."""
        groups = self.model.groups_in(X, groups)
        return self.fuse(self.transform(X, groups), groups)

    def predict_proba(self, X: Any, groups: Any = None) -> Floats:
        """Shape (rows, classes)."""
        groups = self.model.groups_in(X, groups)
        return self.model.calibration.probabilities(self.scores(self.transform(X, groups), groups))

    def _groups(self, groups: Any, rows: int) -> Ints:
        """The place of each row's state."""
        values, indices = ([None], None) if groups is None else group_column(groups, rows)
        places = [self._places.setdefault(value, len(self._places)) for value in values]
        if indices is None:
            return np.full(rows, places[0], np.int32)
        return np.array(places, np.int32).take(indices)

    def _state(self, part: str, key: object, fresh: Array) -> Array:
        """A row for each group so far."""
        known = self._states.get((part, key), fresh[None][:0])
        if len(known) < len(self._places):
            more = np.repeat(fresh[None], 2 * len(self._places) - len(known), axis=0)
            known = self._states[part, key] = np.concatenate([known, more])
        return known


def remembered(memory: Memory, readings: Array, groups: Ints, states: Ints | None = None) -> Floats:
    """What a node cuts in place of these readings. Groups count from 0, and start afresh."""
    states = np.zeros((groups.max(initial=0) + 1, 4), np.int64) if states is None else states
    rule = memory.low, memory.mean, memory.spread, memory.band
    # A copy gives the kernel one kind of array, whatever the data's layout and writability.
    return node_filter(np.array(readings, np.float64), groups, states, memory.scale, rule)


def _in_memory(data: Any) -> Any:
    if is_lazy(data):
        raise TypeError(
            "a stream model takes its rows in order, which Dask does not keep to: feed the "
            "partitions one by one to model.start()"
        )
    return data
