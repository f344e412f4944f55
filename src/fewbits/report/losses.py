"""Pictures of losses, and of how their errors fall as the sample grows."""

from collections.abc import Mapping
from itertools import cycle
from textwrap import shorten
from typing import Protocol

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from fewbits.arrays import Floats, Ints
from fewbits.report.canvas import drawing
from fewbits.theory import Loss, LossLike, as_loss

# Equivalent losses draw the same curve, so colour alone would hide all but the last.
_DASHES = ("-", "--", "-.", ":")


class Curves(Protocol):
    """What `fewbits.estimators.consistency.consistency_curves` returns."""

    @property
    def sizes(self) -> Ints: ...
    @property
    def excess(self) -> Mapping[str, Floats]: ...


def plot_losses(*losses: LossLike) -> Figure:
    """Draw φ, the f that it induces, its conjugate Ψ and the ψ-transform, for each loss."""
    if not losses:
        raise ValueError("plot_losses needs at least one loss")
    with drawing(8, 6.4) as figure:
        panels = figure.subplots(2, 2).ravel()
        for loss, dash in zip(map(as_loss, losses), cycle(_DASHES)):
            for axes, (x, y) in zip(panels, _curves(loss), strict=True):
                axes.plot(x, y, dash, label=shorten(loss.name, 60))
        titles = ("Loss φ(m)", "Divergence f(u)", "Conjugate Ψ(β)", "Least excess risk ψ(θ)")
        labels = ("margin m", "ratio u = μ/π", "loss β on the other class", "excess error θ")
        for axes, title, label in zip(panels, titles, labels, strict=True):
            axes.set(title=title, xlabel=label)
            axes.grid(alpha=0.25)
        legend = figure.legend(handles=panels[0].lines, loc="outside upper center")
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def plot_consistency(curves: Curves) -> Figure:
    """Draw each loss's mean excess error, in a band from the 10th to the 90th percentile."""
    with drawing(7, 3.8) as figure:
        axes = figure.subplots()
        for (name, excess), dash in zip(curves.excess.items(), cycle(_DASHES)):
            (line,) = axes.plot(curves.sizes, excess.mean(axis=1), dash, linewidth=2, label=name)
            low, high = np.percentile(excess, [10, 90], axis=1)
            axes.fill_between(
                curves.sizes, low, high, color=line.get_color(), alpha=0.12, linewidth=0
            )
        axes.set(xscale="log", xlabel="training rows", ylabel="error above the least possible")
        axes.margins(x=0)
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(title="loss", loc="center right")
    return figure


def _curves(loss: Loss) -> list[tuple[Floats, Floats]]:
    divergence = loss.divergence
    margin, u, theta = np.linspace(-2, 3, 501), np.linspace(0, 4, 401), np.linspace(0, 1, 201)
    # Ψ is symmetric about its fixed point, and may be infinite at β₁: show a square around u*.
    centre = divergence.fixed_point
    half = min(centre - divergence.beta1, 2 * float(centre - loss.bayes_risk(0.1))) or 1.0
    beta = centre + half * np.linspace(-1, 3, 401)
    dual = divergence.dual(beta)
    return [
        (margin, loss(margin)),
        (u, divergence.f(u)),
        (beta, np.where(dual <= beta[-1] + 1e-9 * half, dual, np.nan)),
        (theta, loss.psi_transform(theta)),
    ]
