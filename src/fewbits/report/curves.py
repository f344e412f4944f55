"""The ROC and calibration charts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fewbits.model import Value
from fewbits.report.canvas import chart, short
from fewbits.report.markup import COLOURED_CLASSES, PALE, colour
from fewbits.report.performance import ObservedPerformance


def roc_chart(performance: ObservedPerformance, classes: tuple[Value, ...]) -> str:
    def draw(axes: Axes) -> None:
        _square(axes, "false-alarm rate", "detection rate")
        lines, names = [], []
        for k, roc in list(performance.rocs.items())[:COLOURED_CLASSES]:
            lines += axes.plot(*roc, color=colour(k), linewidth=1.5, clip_on=False)
            axes.plot(*performance.operating_point(k), "o", color=colour(k), clip_on=False)
            names.append(f"{short(classes[k], 14)}: {roc.area:.3f}")
        axes.legend(lines, names, loc="lower right", title="area", labelspacing=0.2)

    return chart(draw, 3.4, 3.2)


def calibration_chart(performance: ObservedPerformance, classes: tuple[Value, ...]) -> str:
    def draw(axes: Axes) -> None:
        of = f"of {short(classes[1])}" if len(classes) == 2 else "of the class decided"
        _square(axes, f"stated probability {of}", "observed rate")
        stated, observed, shares = performance.reliability
        axes.plot(stated, observed, color=colour(1), linewidth=1)
        axes.scatter(stated, observed, 70 * np.sqrt(shares), color=colour(1), clip_on=False)

    return chart(draw, 3.4, 3.2)


def _square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], "--", color=PALE, linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    axes.yaxis.labelpad = 0
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
