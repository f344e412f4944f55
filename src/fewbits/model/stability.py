"""Population stability: how far the data that a model sees has moved. It needs no labels."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fewbits.arrays import Array, Floats, Ints
from fewbits.model.frames import Frame
from fewbits.model.labels import label_of, level_members, number_text, unlisted_text
from fewbits.model.model import Model, Sensor
from fewbits.model.quantizers import CategoricalQuantizer, ColumnQuantizer, parts_of

Part = TypeVar("Part")

SCORE_BINS = 10


class Shift(NamedTuple):
    """The rows that fall in each bin of the old data and of the new."""

    name: str
    labels: list[str]
    old: Array
    new: Array

    @property
    def parts(self) -> Floats:
        """Each bin's (new - old) ln(new / old), on shares of the rows.

        A bin that one side lacks gets half a row there, or the other's share if that is less.
        """
        old, new = self.old / self.old.sum(), self.new / self.new.sum()
        old = np.where(old > 0, old, np.minimum(0.5 / self.old.sum(), new))
        new = np.where(new > 0, new, np.minimum(0.5 / self.new.sum(), old))
        return np.asarray(
            (new - old) * np.log(np.where(old > 0, new, 1) / np.where(old > 0, old, 1))
        )

    @property
    def psi(self) -> float:
        """The population stability index. Under 0.1 is read as stable, and over 0.25 as moved."""
        return float(self.parts.sum())


class Stability(NamedTuple):
    """The shift of the model's score, and of each sensor that it uses."""

    score: Shift
    sensors: list[Shift]


def stability(model: Model, old: Any, new: Any) -> Stability:
    """Compare two sets of rows. Missing and unseen values have bins, even if they share a level."""
    frames = model.frame(old), model.frame(new)
    if not all(frame.rows for frame in frames):
        raise ValueError(f"the {'new' if frames[0].rows else 'old'} data has no rows")
    codes = [model.transform(frame) for frame in frames]
    sensors = [
        _sensor_shift(sensor, frames, [sent[:, j] for sent in codes])
        for j, sensor in enumerate(model.sensors)
        if sensor.levels > 1
    ]
    return Stability(_score_shift(model.event_last(), frames), sensors)


def _sensor_shift(sensor: Sensor, frames: tuple[Frame, Frame], codes: list[Ints]) -> Shift:
    """For a group, a row is missing or unseen if any reading that it uses is."""
    parts = [part for part in parts_of(sensor.quantizer) if part.levels > 1]
    listing = [part for part in parts if isinstance(part, CategoricalQuantizer) and part.categories]
    apart = {"missing": [_any(_missing, parts, frame) for frame in frames]}
    if listing:
        name = unlisted_text(max(listing, key=lambda part: part.pooled))
        apart[name] = [_any(_unlisted, listing, frame) for frame in frames]
    members = level_members(sensor.quantizer)
    for name, flags in apart.items():
        if [name] not in members:
            members = [*([member for member in own if member != name] for own in members), [name]]
        place = members.index([name])
        codes = [np.where(own, place, sent) for own, sent in zip(flags, codes, strict=True)]
    old, new = (np.bincount(sent, minlength=len(members)) for sent in codes)
    return Shift(sensor.name, [label_of(own, most=6) for own in members], old, new)


def _any(test: Callable[[Part, Frame], Array], parts: Sequence[Part], frame: Frame) -> Array:
    return reduce(np.logical_or, (test(part, frame) for part in parts), np.zeros(frame.rows, bool))


def _missing(part: ColumnQuantizer, frame: Frame) -> Array:
    if isinstance(part, CategoricalQuantizer):
        return frame.categories(part.column).indices < 0
    return np.isnan(frame.numbers(part.column))


def _unlisted(part: CategoricalQuantizer, frame: Frame) -> Array:
    values, indices = frame.categories(part.column)
    return np.array([*(value not in part.level_of for value in values), False]).take(indices)


def _score_shift(model: Model, frames: tuple[Frame, Frame]) -> Shift:
    """Tenths of the old scores; with more than two classes, the class decided."""
    if len(model.classes) > 2:
        labels = list(map(str, model.classes))
        bins = [model.decision_function(frame).argmax(axis=1) for frame in frames]
    else:
        score = model.points if model.card else model.decision_function
        scores = [score(frame) for frame in frames]
        distinct = np.unique(scores[0])
        cuts = distinct[1:]
        if len(distinct) > SCORE_BINS:
            tenths = np.quantile(scores[0], np.arange(1, SCORE_BINS) / SCORE_BINS, method="higher")
            # A tie that fills the lowest tenth must still be parted from what lies above it.
            cuts = np.unique(np.maximum(tenths, distinct[1]))
        if model.card:
            ends = ["-inf", *map(number_text, cuts), "inf"]
        else:  # under hinge loss the scores differ only in their last digits
            stated = model.calibration.probabilities(cuts[:, None])[:, 1]
            ends = ["0%", *(f"{probability:.2%}" for probability in stated), "100%"]
        labels = [f"{'[' if i else '('}{ends[i]}, {ends[i + 1]})" for i in range(len(cuts) + 1)]
        bins = [cuts.searchsorted(values, side="right") for values in scores]
    old, new = (np.bincount(found, minlength=len(labels)) for found in bins)
    return Shift("score", labels, old, new)
