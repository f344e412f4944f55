"""A stream over time: the true class and the decision, then each sensor's code and messages.

A long log is drawn in slices of time, and a mark is darker the more of its slice it fills.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fewbits.arrays import Flags, Floats, Ints, class_masses, summed
from fewbits.model import LOST
from fewbits.report.canvas import chart, drawing, short
from fewbits.report.levels import sensors_in_use
from fewbits.report.markup import GREY, PALE, colour
from fewbits.report.replay import Replay

_SLICES = 700  # fewer than the picture has pixels, so that none is dropped
_MOST_CLASSES = 24
_MOST_SENSORS = 16
_MOST_LEVELS = 16  # more share their lines
_MOST_GROUPS = 60  # whose starts are marked
_WIDTH, _CLASS, _CODES, _BARS, _GAP = 10.6, 0.2, 0.36, 0.16, 0.13  # inches
_TRUTH, _DECISION, _CODE, _BAD = "#c5ccd6", "#1c2430", colour(0), colour(1)


def plot_timeline(replay: Replay, rows: slice) -> Figure:
    timeline = _Timeline(replay, rows)
    with drawing(_WIDTH, timeline.height + 0.9) as figure:
        timeline.draw(figure.subplots())
    return figure


def timeline_chart(replay: Replay) -> str:
    timeline = _Timeline(replay, slice(None))
    return chart(timeline.draw, _WIDTH, timeline.height + 0.68, left=1.7)


class _Timeline:
    """Lanes from the top down, on axes whose height is in inches."""

    def __init__(self, replay: Replay, rows: slice) -> None:
        self.replay, self.rows = replay, rows
        self.span = range(len(replay.codes))[rows]
        if not self.span:
            raise ValueError(
                f"there is nothing to draw there: the log has {len(replay.codes):,} rows"
            )
        count = min(len(self.span), _SLICES)
        self.slices = np.arange(len(self.span)) * count // len(self.span)
        self.sizes = summed(self.slices, None)
        self.edges = np.linspace(self.span.start, self.span.stop, count + 1)
        self.used = sensors_in_use(replay.model)
        self.lines, self.names = self._class_lines()
        self.height = _CLASS * len(self.names) + _GAP + _BARS * (replay.labels is not None)
        self.height += (_CODES + _BARS + _GAP) * len(self.used[:_MOST_SENSORS])

    def draw(self, axes: Axes) -> None:
        self.axes, self.top = axes, 0.0
        self.ticks: dict[float, str] = {}
        self.keys: dict[str, str] = {}
        self._classes()
        self._sensors()
        starts = np.flatnonzero(self.replay.begins[self.rows][1:]) + 1 + self.span.start
        if len(starts) < _MOST_GROUPS:
            axes.vlines(starts, 0, self.height, PALE, linewidth=0.6, linestyles=":")
        label = "row" + ", one group after another" * bool(len(starts))
        label += f"; the first {_MOST_SENSORS} sensors" * (len(self.used) > _MOST_SENSORS)
        axes.set(xlim=self.edges[[0, -1]], ylim=(self.height, 0), xlabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_yticks(list(self.ticks), self.ticks.values(), parse_math=False, size=8.5)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        keys = [Patch(color=tint, label=name) for name, tint in self.keys.items()]
        axes.legend(
            handles=keys, ncols=len(keys), loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0
        )

    def _class_lines(self) -> tuple[Ints, list[str]]:
        """Each class's line, and the lines' names. Of very many classes, the rarer share one."""
        classes, replay = self.replay.model.classes, self.replay
        if len(classes) <= _MOST_CLASSES:
            return np.arange(len(classes)), list(map(short, classes))
        seen = (replay.decided if replay.labels is None else replay.labels)[self.rows]
        common = np.argsort(-summed(seen, None, len(classes)), kind="stable")[: _MOST_CLASSES - 1]
        lines = np.full(len(classes), len(common))
        lines[np.sort(common)] = np.arange(len(common))
        return lines, [*(short(classes[k]) for k in np.sort(common)), "(the others)"]

    def _classes(self) -> None:
        labels, decided, count = self.replay.labels, self.replay.decided[self.rows], len(self.names)
        if labels is not None:
            truth = self._shares(self.lines[labels[self.rows]], count)
            self._marks(truth, (1, 1, 1, 1, 1, 0), _CLASS * count, _TRUTH, "true class")
        shares = self._shares(self.lines[decided], count)
        self._marks(shares, (0, 0, 1, 0, 0, 0), _CLASS * count, _DECISION, "decision")
        self.ticks |= {(k + 5 / 12) * _CLASS: name for k, name in enumerate(self.names)}
        self.top += _CLASS * count
        if labels is not None:
            self._bars(self._rates(decided != labels[self.rows]), _BAD, "wrong")
            self.ticks[self.top + _BARS / 2] = "wrong"
            self.top += _BARS

    def _sensors(self) -> None:
        replay, shown = self.replay, self.used[:_MOST_SENSORS]
        sent, arrived = replay.sent[self.rows], replay.arrived[self.rows]
        rates = {j: self._rates(sent[:, j] != LOST) for j in shown}
        most = max((own.max() for own in rates.values()), default=0) or 1.0
        for j in shown:
            sensor, count = (
                replay.model.sensors[j],
                min(replay.model.sensors[j].levels, _MOST_LEVELS),
            )
            self.axes.axhline(self.top + _GAP / 2, color=PALE, linewidth=0.5)
            self.top += _GAP
            shares = self._shares(replay.codes[self.rows, j] * count // sensor.levels, count)
            self._marks(shares[::-1], (1,), _CODES, _CODE, "code, with 0 lowest")
            self.ticks[self.top + _CODES / 2] = short(sensor.name)
            self.top += _CODES
            self._bars(rates[j] / most, GREY, "messages")
            if (spoilt := sent[:, j] != arrived[:, j]).any():
                self._bars(self._rates(spoilt) / most, colour(4), "lost or garbled")
            self.top += _BARS

    def _rates(self, flags: Flags) -> Floats:
        return summed(self.slices, flags) / self.sizes

    def _shares(self, lines: Ints, count: int) -> Floats:
        """Of each slice, on each line: shape (lines, slices)."""
        return class_masses(self.slices, len(self.sizes), lines, None, count) / self.sizes

    def _marks(
        self, shares: Floats, stripe: tuple[int, ...], height: float, tint: str, name: str
    ) -> None:
        """`stripe` is the part of each line's height that is filled."""
        opacity = np.kron(_seen(shares), np.array(stripe)[:, None])
        image = np.dstack([np.broadcast_to(to_rgb(tint), (*opacity.shape, 3)), opacity])
        extent = (self.edges[0], self.edges[-1], self.top + height, self.top)
        self.axes.imshow(image, extent=extent, aspect="auto", interpolation="none", origin="upper")
        self.keys[name] = tint

    def _bars(self, shares: Floats, tint: str, name: str) -> None:
        floor = self.top + _BARS
        tops = floor - 0.9 * _BARS * _seen(shares)
        self.axes.stairs(tops, self.edges, baseline=floor, fill=True, color=tint, linewidth=0)
        self.keys[name] = tint


def _seen(shares: Floats) -> Floats:
    """One row in a slice of thousands must still show."""
    return np.where(shares > 0, 0.2 + 0.8 * shares, 0.0)
