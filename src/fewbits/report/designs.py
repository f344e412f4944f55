"""A picture of a design: where its sensors cut their readings, and what the fusion achieves."""

from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewbits.arrays import Floats, Ints
from fewbits.model import Model
from fewbits.report.canvas import drawing
from fewbits.report.markup import GREY, colour

_MOST_SENSORS = 4
_MOST_LABELS = 17
_MOST_DOTS = 60
_ROC_POINTS = 600


class Designed(Protocol):
    """What is drawn of the result of `fewbits.design`."""

    @property
    def model(self) -> Model: ...
    @property
    def cuts(self) -> list[Floats]: ...
    @property
    def codes(self) -> list[Ints]: ...
    @property
    def false_alarm(self) -> float: ...
    @property
    def detection(self) -> float: ...
    @property
    def roc(self) -> tuple[Floats, Floats]: ...
    @property
    def unquantized_roc(self) -> tuple[Floats, Floats]: ...
    def densities(self, sensor: int) -> tuple[Floats, Floats, bool]: ...


def plot_design(design: Designed) -> Figure:
    """The first few sensors whose cuts differ, beside the ROC with and without quantizing."""
    alike: dict[bytes, list[int]] = {}
    for j, (cuts, codes) in enumerate(zip(design.cuts, design.codes, strict=True)):
        alike.setdefault(cuts.tobytes() + codes.tobytes(), []).append(j)
    shown = list(alike.values())[:_MOST_SENSORS]
    with drawing(9, max(3.6, 1.6 * len(shown))) as figure:
        grid = figure.add_gridspec(len(shown), 2, width_ratios=(3, 2))
        for row, sensors in enumerate(shown):
            _draw_sensor(figure.add_subplot(grid[row, 0]), design, sensors)
        figure.axes[0].legend(fontsize="small", loc=(0, 1), ncols=2)
        figure.axes[-1].set_xlabel("reading, with the code sent in each interval")
        _draw_roc(figure.add_subplot(grid[:, 1]), design)
    return figure


def _draw_sensor(axes: Axes, design: Designed, sensors: list[int]) -> None:
    j = sensors[0]
    readings, heights, discrete = design.densities(j)
    style = "o:" if discrete and len(readings) <= _MOST_DOTS else "-"
    for k, name in enumerate(("negative", "positive")):
        axes.plot(readings, heights[k], style, color=colour(k), label=name, markersize=4)
    low, high = axes.get_xlim()
    for cut in design.cuts[j]:
        axes.axvline(cut, color=GREY, linewidth=0.8)
    bounds = np.concatenate([[low], design.cuts[j], [high]])
    if len(bounds) <= _MOST_LABELS:
        for middle, code in zip((bounds[:-1] + bounds[1:]) / 2, design.codes[j], strict=True):
            axes.text(middle, 0.92, str(code), ha="center", transform=axes.get_xaxis_transform())
    # A density may be unbounded, so its very top is let go.
    top = heights.max() if discrete else np.quantile(heights[np.isfinite(heights)], 0.99)
    others = f" and {len(sensors) - 1} more" if len(sensors) > 1 else ""
    axes.set(xlim=(low, high), ylim=(0, 1.25 * top), yticks=[])
    axes.set_ylabel(design.model.columns[j] + others)


def _draw_roc(axes: Axes, design: Designed) -> None:
    lowest = float(np.clip(design.false_alarm / 30, 1e-30, 1e-3)) if design.false_alarm else 1e-4
    rates = np.geomspace(lowest, 1, _ROC_POINTS)
    axes.plot(rates, np.interp(rates, *design.unquantized_roc), "--", c=GREY, label="unquantized")
    bits = sum(design.model.bits.values())
    label = f"{bits} bit{'s' * (bits != 1)}"
    axes.plot(rates, np.interp(rates, *design.roc), color=colour(1), label=label)
    point = max(design.false_alarm, lowest), design.detection
    axes.plot(*point, "o", color=colour(1), label="the design", clip_on=False)
    axes.set(xscale="log", xlim=(lowest, 1), ylim=(0, 1.01))
    axes.set(xlabel="false-alarm rate", ylabel="detection rate")
    axes.legend(fontsize="small", loc="lower right")
