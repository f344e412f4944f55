"""A log played through a stream model: what was sent and decided, and how late."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fewbits.arrays import Flags, Ints
from fewbits.model import LOST, Model
from fewbits.model.fusion import decide
from fewbits.model.groups import group_column, one_after_another
from fewbits.search.link import Link


class Delays(NamedTuple):
    """The changes of class, those that the decision followed, and the rows that those took.

    A change is followed at the first row that is decided as the new class, if that comes before
    the class changes again and before its group ends.
    """

    changes: int
    followed: int
    waited: int

    @property
    def mean(self) -> float:
        return self.waited / self.followed if self.followed else np.nan

    @property
    def missed(self) -> float:
        return 1 - self.followed / self.changes if self.changes else np.nan


@dataclass(frozen=True, eq=False)
class Replay:
    """Groups that took turns come one after another, so row i here was given as row `order[i]`.

    `codes`, `sent` and `arrived` have a column a sensor, and the last two hold -1 for no message.
    """

    model: Model
    order: Ints
    groups: Ints
    labels: Ints | None
    codes: Ints
    sent: Ints
    arrived: Ints

    @classmethod
    def of(cls, model: Model, codes: Ints, labels: Ints | None, groups: Any) -> "Replay":
        """Over perfect links. `labels` are indices of classes."""
        rows = len(codes)
        which = np.zeros(rows, np.intp) if groups is None else group_column(groups, rows).indices
        order, which = one_after_another(which)
        codes = codes[order]
        sent = model.start().send(codes, which)
        return cls(
            model, order, which, None if labels is None else labels[order], codes, sent, sent
        )

    def over(self, links: Sequence[Link], rng: np.random.Generator) -> "Replay":
        """The same log, with one draw of what each sensor's link does to its messages."""
        arrived = self.sent.copy()
        for j, (sensor, link) in enumerate(zip(self.model.sensors, links, strict=True)):
            rows = np.flatnonzero(self.sent[:, j] != LOST)
            flips = rng.random((len(rows), sensor.bits)) < link.flip
            words = self.sent[rows, j] ^ flips @ (1 << np.arange(sensor.bits))
            is_lost = (rng.random(len(rows)) < link.dropout) | (words >= sensor.levels)
            arrived[rows, j] = np.where(is_lost, LOST, words)
        return replace(self, arrived=arrived)

    @cached_property
    def decided(self) -> Ints:
        return decide(self.model.fused_scores(self.arrived, self.groups))

    @cached_property
    def begins(self) -> Flags:
        """Whether each row is the first of its group."""
        return np.append(True, self.groups[1:] != self.groups[:-1])

    @cached_property
    def sensor_messages(self) -> dict[str, float]:
        """The mean messages a row of each sensor in use, whether or not they arrive."""
        each = zip(self.model.sensors, (self.sent != LOST).mean(axis=0).tolist(), strict=True)
        return {sensor.name: rate for sensor, rate in each if sensor.levels > 1}

    @property
    def messages(self) -> float:
        return float(sum(self.sensor_messages.values()))

    @cached_property
    def delays(self) -> Delays:
        assert self.labels is not None
        labels, rows = self.labels, len(self.labels)
        starts = np.flatnonzero(self.begins | np.append(False, labels[1:] != labels[:-1]))
        right = np.append(np.flatnonzero(self.decided == labels), rows)
        first_right = right[right.searchsorted(starts)]
        is_change = ~self.begins[starts]
        waits = (first_right - starts)[is_change & (first_right < np.append(starts[1:], rows))]
        return Delays(int(is_change.sum()), len(waits), int(waits.sum()))
