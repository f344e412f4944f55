"""From the scores that a loss gives to probabilities."""

from itertools import pairwise

import numpy as np
from msgspec import Struct

from fewbits.arrays import Floats
from fewbits.model.fusion import SCORE_STEP
from fewbits.model.limits import require

_LEAST_LEAD = 1e-15  # in log-odds; any less would round to a tie between the probabilities


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """A rising, piecewise linear map from a score to log-odds, with slope one past its ends.

    It passes through the origin, so the likeliest class is always the one decided. The default
    is the identity, for scores that are log-odds already.
    """

    scores: tuple[float, ...] = (0.0,)
    log_odds: tuple[float, ...] = (0.0,)

    def __post_init__(self) -> None:
        require(len(self.scores) == len(self.log_odds), "the calibration's lists differ in length")
        for knots in (self.scores, self.log_odds):
            require(all(a < b for a, b in pairwise(knots)), "the calibration does not rise")
        origin = (0.0, 0.0) in zip(self.scores, self.log_odds, strict=True)
        require(origin, "the calibration does not pass through the origin")

    def __call__(self, scores: Floats) -> Floats:
        inside = np.clip(scores, self.scores[0], self.scores[-1])
        return np.asarray(np.interp(inside, self.scores, self.log_odds) + (scores - inside))

    def mirrored(self) -> "Calibration":
        """For the scores of `Model.swapped`, which are one step above the opposite of these."""
        # The map can be so steep that a step shows. Only the origin, and a knot beside it, stay.
        has_room = not any(0 < score <= SCORE_STEP for score in self.scores)
        scores = [SCORE_STEP * has_room - score if score else 0.0 for score in self.scores]
        return Calibration(tuple(scores[::-1]), tuple(0.0 - odds for odds in self.log_odds[::-1]))

    def probabilities(self, scores: Floats) -> Floats:
        """Shape (rows, classes), from scores relative to the first class."""
        if scores.shape[1] == 1:
            log_odds = np.where(scores > 0, np.maximum(self(scores), _LEAST_LEAD), self(scores))
            odds = np.exp(np.clip(log_odds, -700, 700))
            return np.hstack([1 / (1 + odds), odds / (1 + odds)])
        scores = np.hstack([np.zeros((len(scores), 1)), scores])
        behind = scores - scores.max(axis=1, keepdims=True)
        odds = np.exp(np.where(behind < 0, np.minimum(self(behind), -_LEAST_LEAD), 0.0))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
