"""The look of every chart, and how one becomes part of a page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewbits.atomic import replacing
from fewbits.report.markup import GREY, PALE, visible

_LOOK: Any = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
_IN_A_PAGE: Any = _LOOK | {
    "svg.fonttype": "none",  # the browser draws the text, so any script can be shown
    "svg.hashsalt": "fewbits",  # the same page every time
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8.5,
    "axes.edgecolor": PALE,
    "axes.labelcolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure that stands alone. What is drawn on it inside the block takes the common look."""
    with matplotlib.rc_context(_LOOK):
        yield Figure(figsize=(width, height), layout="constrained")


def chart(draw: Callable[[Axes], None], width: float, height: float, left: float = 0.55) -> str:
    """The drawing as the address of an image. Sizes are in inches; `left` is for the labels."""
    image = io.BytesIO()
    with matplotlib.rc_context(_IN_A_PAGE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height))
        box = (left / width, 0.45 / height, 1 - (left + 0.25) / width, 1 - 0.68 / height)
        draw(figure.add_axes(box))
        figure.savefig(image, format="svg", transparent=True, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure atomically, in the format that the file's ending names."""
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:] or "png")


def short(text: object, most: int = 22) -> str:
    """Users' text, cut to fit in a chart."""
    shown = visible(text)
    return shown if len(shown) <= most else shown[: most - 1] + "…"
