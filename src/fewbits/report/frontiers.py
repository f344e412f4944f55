"""A picture of held-out error against the budget, over the sensors that each budget buys."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fewbits.report.canvas import drawing, short
from fewbits.report.markup import GREY, colour

_MOST_SENSORS = 16


def plot_frontier(
    budgets: Sequence[str],
    errors: Sequence[float],
    spreads: Sequence[float],
    sensors: Sequence[Mapping[str, int]],
    chosen: int,
    axes: tuple[str, str],
) -> Figure:
    """`axes` are the budget's unit and the measure. A budget that was not met has NaN."""
    unit, measure = axes
    names = list(dict.fromkeys(name for bought in sensors for name in bought))[:_MOST_SENSORS]
    lower = 0.3 + 0.22 * len(names)
    with drawing(7, 3.2 + lower) as figure:
        curve, grid = figure.subplots(2, sharex=True, height_ratios=(3, lower))
        places = np.arange(len(budgets))
        curve.errorbar(places, errors, spreads, fmt="o-", color=colour(0), capsize=3)
        for place in np.flatnonzero(np.isnan(errors)):
            at = curve.get_xaxis_transform()
            curve.text(place, 0.5, "cannot be met", transform=at, rotation=90, c=GREY, va="center")
        curve.plot(chosen, errors[chosen], "o", ms=13, mfc="none", color=colour(1), label="enough")
        curve.set_ylabel(f"held-out {measure} ± standard error", parse_math=False)
        curve.yaxis.set_major_formatter(PercentFormatter(1.0))
        curve.legend()
        _draw_bits(grid, names, sensors)
        grid.set_xticks(places, budgets)
        grid.set_xlim(-0.4, len(budgets) - 0.6)
        grid.set_xlabel(f"budget in {unit}, and the bits of each sensor")
    return figure


def _draw_bits(axes: Axes, names: list[str], sensors: Sequence[Mapping[str, int]]) -> None:
    for place, bought in enumerate(sensors):
        for row, name in enumerate(names):
            if name in bought:
                box = {"boxstyle": "round,pad=0.2", "fc": colour(0), "ec": "none"}
                axes.text(
                    place,
                    row,
                    str(bought[name]),
                    c="white",
                    ha="center",
                    va="center",
                    size=8,
                    bbox=box,
                )
    axes.set_yticks(range(len(names)), map(short, names), parse_math=False, size=8, color=GREY)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.grid(axis="y", alpha=0.25)
