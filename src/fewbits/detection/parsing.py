"""Distributions written as text, for the command line. Nothing in the text is run."""

import re
from typing import Any

from scipy import stats

_ALIASES = {
    "binomial": "binom",
    "exponential": "expon",
    "gaussian": "norm",
    "geometric": "geom",
    "normal": "norm",
}
_CALL = re.compile(r"([A-Za-z]\w*)\s*(?:\((.*)\))?", re.DOTALL)


def parse_distribution(text: str) -> Any:
    """A SciPy family with its parameters, as in "norm(1, scale=2)", or probabilities "1/3,2/3"."""
    call = _CALL.fullmatch(text.strip())
    if call is None:
        return [_number(part, text) for part in text.strip().strip("[]").split(",")]
    family = getattr(stats, _ALIASES.get(call[1].lower(), call[1].lower()), None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(
            f"{call[1]!r} is not a distribution: use a name from scipy.stats, such as norm, "
            "laplace, t, expon, gamma, rayleigh, rice, uniform, poisson or binom"
        )
    parts = [part.rpartition("=") for part in (call[2] or "").split(",") if part.strip()]
    plain = [_number(value, text) for key, _, value in parts if not key]
    named = {key.strip(): _number(value, text) for key, _, value in parts if key}
    try:
        return family(*plain, **named)
    except TypeError:
        scale = "scale=1" if isinstance(family, stats.rv_continuous) else None
        expected = ", ".join(filter(None, [family.shapes, "loc=0", scale]))
        raise ValueError(f"{text!r} does not fit {family.name}({expected})") from None


def _number(part: str, text: str) -> float:
    top, slash, bottom = part.partition("/")
    try:
        return float(top) / float(bottom) if slash else float(top)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{part.strip()!r} in {text!r} is not a number") from None
