"""Settle a design's cuts on the loss that was asked for, with the fusion rule fixed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, summed
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.objective import Objective, steadying
from fewbits.search.fusion.rules import Rule, all_codes, cell_numbers
from fewbits.search.joint.budget import cuts_of
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.state import FEW_VALUES

_NOISE = 1.5  # in the summed loss
_MOST_CELL_LOSSES = 2**20

# The change in some rows' losses if one sensor sent new codes for them.
_Change: TypeAlias = Callable[[int, Ints, Bytes], Floats]


@dataclass(frozen=True)
class CutMoves:
    """Moves each cut a little, with the fusion rule fixed.

    All it needs from the rows is `changes`, which adds up over any split of them.
    """

    maps: Maps
    alternatives: Maps  # each interval's level if the nearest cut moved past it
    rule: Rule
    objective: Objective
    scale: float | None  # turns log-odds into the loss's scores; None for its link
    steadying: float
    cell_losses: Floats | None = None  # (classes, patterns), where there are few enough

    @classmethod
    def near(
        cls,
        sample: Sample,
        maps: Maps,
        rule: Rule,
        objective: Objective,
        scale: float | None,
        rows: float,
    ) -> "CutMoves":
        """Among more rows, the cuts that a sample gave need not be searched as far around."""
        reach = float(np.clip(sample.totals.sum() / rows, 0.025, 0.25))
        alternatives = {j: _alternatives(maps[j], sample.centres[j], reach) for j in maps}
        moves = cls(maps, alternatives, rule, objective, scale, steadying(rows))
        if math.prod(rule.levels) * sample.classes > min(4 * rows, _MOST_CELL_LOSSES):
            return moves
        return replace(moves, cell_losses=moves._losses(rule(all_codes(rule.levels))))

    def changes(self, ranks: dict[int, Ints], labels: Ints, weights: Floats) -> list[Floats]:
        """For each sensor and interval, how the risk would change if it changed level."""
        codes = np.empty((len(self.maps), len(labels)), np.uint8)
        for row, (j, level_of) in zip(codes, self.maps.items(), strict=True):
            level_of.take(ranks[j], out=row)
        change_of = self._looked_up if self.cell_losses is not None else self._computed
        moved, changes = change_of(codes, labels), []
        for i, (j, level_of) in enumerate(self.maps.items()):
            rows = np.flatnonzero((self.alternatives[j] != level_of).take(ranks[j]))
            near = ranks[j].take(rows)
            change = moved(i, rows, self.alternatives[j].take(near)) * weights.take(rows)
            changes.append(summed(near, change, len(level_of)))
        return changes

    def moved(self, changes: list[Floats], sample: Sample) -> Maps:
        """The maps with each cut at the median of its posterior."""
        maps = {}
        for (j, level_of), change in zip(self.maps.items(), changes, strict=True):
            maps[j], alternative = level_of.copy(), self.alternatives[j]
            cuts = cuts_of(level_of)
            noise = _NOISE if sample.sizes[j] > FEW_VALUES else 1e-9
            gaps = np.diff(sample.centres[j], prepend=0, append=1)
            for low, cut, high in zip(*_reaches(cuts, sample.centres[j]), strict=True):
                span = low + np.flatnonzero(alternative[low:high] != level_of[low:high])
                low, high = span.min(initial=cut), span.max(initial=cut - 1) + 1
                down, up = np.cumsum(change[low:cut][::-1])[::-1], np.cumsum(change[cut:high])
                risks = np.concatenate([down, [-1e-6], up])
                posterior = np.cumsum(gaps[low : high + 1] * np.exp((risks.min() - risks) / noise))
                place = low + np.searchsorted(posterior, posterior[-1] / 2)
                passed = slice(min(place, cut), max(place, cut))
                maps[j][passed] = alternative[passed]
        return maps

    def _looked_up(self, codes: Bytes, labels: Ints) -> _Change:
        levels, losses = self.rule.levels, self.cell_losses
        assert losses is not None
        places = cell_numbers(codes.T, levels) + labels * np.intp(losses.shape[1])

        def change(sensor: int, rows: Ints, new: Bytes) -> Floats:
            steps = np.subtract(new, codes[sensor].take(rows), dtype=np.intp)
            here, stride = places.take(rows), math.prod(levels[sensor + 1 :])
            return np.asarray(losses.take(here + steps * stride) - losses.take(here))

        return change

    def _computed(self, codes: Bytes, labels: Ints) -> _Change:
        scores = self.rule(codes.T)
        losses = self._own_losses(scores, labels)

        def change(sensor: int, rows: Ints, new: Bytes) -> Floats:
            moved = scores.take(rows, axis=1) + self.rule.change(
                codes.take(rows, axis=1), sensor, new
            )
            return self._own_losses(moved, labels.take(rows)) - losses.take(rows)

        return change

    def _own_losses(self, log_odds: Floats, labels: Ints) -> Floats:
        return np.take_along_axis(self._losses(log_odds), labels[None], axis=0).ravel()

    def _losses(self, log_odds: Floats) -> Floats:
        chances, objective = probabilities(log_odds), self.objective
        scores = objective.best_scores(chances) if self.scale is None else self.scale * log_odds
        losses: Floats = objective.losses(scores) / objective.height
        return np.asarray(losses - self.steadying * np.log(chances))


def _reaches(cuts: Ints, centres: Floats) -> tuple[Ints, Ints, Ints]:
    """The intervals that each cut may pass: half of each run beside it, never emptying one."""
    ends = np.concatenate([[0], cuts, [len(centres)]])
    kept = (ends[:-1] + ends[1:]) // 2
    kept[0], kept[-1] = 0, len(centres) - 1
    return np.minimum(kept[:-1] + 1, cuts), cuts, np.maximum(kept[1:], cuts)


def _alternatives(level_of: Bytes, centres: Floats, reach: float) -> Bytes:
    alternative = level_of.copy()
    for low, cut, high in zip(*_reaches(cuts_of(level_of), centres), strict=True):
        low = max(low, min(np.searchsorted(centres, centres[cut - 1] - reach), cut - 1))
        high = min(high, np.searchsorted(centres, centres[cut] + reach))
        alternative[low:cut], alternative[cut:high] = level_of[cut], level_of[cut - 1]
    return alternative
