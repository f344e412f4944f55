"""The flags that describe a sensor network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewbits.files.settings import flag


@dataclass(frozen=True)
class NetworkFlags:
    sensor: Sequence[str] = flag("NODE=COLS", "A sensor that reads columns a,b,c; repeatable.", ())
    flip: Sequence[str] = flag("RATE", "The bit error rate; or SENSOR=RATE, repeatable.", ())
    dropout: Sequence[str] = flag(
        "RATE", "The share of messages lost; or SENSOR=RATE, repeatable.", ()
    )
    false_alarm: float | None = flag("RATE", "Detect the event at this false-alarm rate.")
    confidence: float = flag("P", "How sure it must be that the rate holds.  [default: 0.95]", 0.95)

    def __post_init__(self) -> None:
        self.options(())  # so that a bad flag is refused before any file is read

    def options(self, columns: Sequence[str], *, for_stream: bool = False) -> dict[str, Any]:
        """As `JointClassifier` takes them, or those that `StreamClassifier` does."""
        shared = {
            "sensors": _nodes(self.sensor, columns),
            "dropout": _rates("--dropout", self.dropout),
        }
        if for_stream:
            return shared
        alarms = {"false_alarm": self.false_alarm, "confidence": self.confidence}
        return {**shared, "flip": _rates("--flip", self.flip), **alarms}


def _nodes(given: Sequence[str], columns: Sequence[str]) -> dict[str, list[str]]:
    """A node given twice has the columns of both, which is how to name one that holds a comma."""
    nodes: dict[str, list[str]] = {}
    for text in given:
        node, _, listed = text.partition("=")
        if not node or not listed:
            raise ValueError(f"--sensor takes NODE=COLUMN,COLUMN, not {text!r}")
        nodes.setdefault(node, []).extend([listed] if listed in columns else listed.split(","))
    return nodes


def _rates(option: str, given: Sequence[str]) -> float | dict[str, float]:
    """One rate for every sensor, or a rate for each that is named."""
    rates: dict[str, float] = {}
    for text in given or ["0"]:
        sensor, _, rate = text.rpartition("=")
        if sensor in rates or (rates and "" in (sensor, *rates)):
            raise ValueError(f"{option} takes one RATE, or SENSOR=RATE once for each sensor")
        try:
            rates[sensor] = float(rate)
        except ValueError:
            raise ValueError(f"{option} takes RATE or SENSOR=RATE, not {text!r}") from None
    return rates.get("", rates)
