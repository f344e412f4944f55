"""Settle a design's cuts on the loss that was asked for, with the fusion rule fixed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, summed
from fewbits.search.fusion.centre import Centre
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.objective import Objective
from fewbits.search.fusion.rules import Rule
from fewbits.search.joint.budget import Maps, cuts_of
from fewbits.search.joint.levels import posterior_median
from fewbits.search.joint.sample import Sample, codes_of
from fewbits.search.joint.state import FEW_VALUES
from fewbits.search.transmission import Matrices


@dataclass(frozen=True)
class CutMoves:
    """Moves each cut a little. All it needs from the rows is `changes`, which add up over parts."""

    maps: Maps
    alternatives: Maps  # each interval's level if the nearest cut moved past it
    centre: Centre

    @classmethod
    def near(
        cls,
        sample: Sample,
        maps: Maps,
        rule: Rule,
        matrices: Matrices,
        objective: Objective,
        scale: float | None,
        rows: float,
    ) -> "CutMoves":
        """`scale` turns log-odds into the loss's scores; None takes the loss's own link.

        Among more `rows`, the cuts that a sample gave need not be searched as far around.
        """
        reach = float(np.clip(sample.totals.sum() / rows, 0.025, 0.25))
        alternatives = {j: _alternatives(maps[j], sample.centres[j], reach) for j in maps}
        losses = partial(_losses, objective, scale)
        return cls(maps, alternatives, Centre(rule, matrices, losses, rows))

    def changes(
        self, ranks: Mapping[int, Ints], labels: Ints, weights: Floats
    ) -> dict[int, Floats]:
        """For each sensor and interval, how the risk would change if it changed level."""
        judge, changes = self.centre.judge(codes_of(self.maps, ranks, len(labels)), labels), {}
        for i, (j, level_of) in enumerate(self.maps.items()):
            rows = np.flatnonzero((self.alternatives[j] != level_of).take(ranks[j]))
            near = ranks[j].take(rows)
            now, moved = judge(i, rows, np.array([level_of, self.alternatives[j]]).take(near, 1))
            changes[j] = summed(near, (moved - now) * weights.take(rows), len(level_of))
        return changes

    def moved(self, sample: Sample, changes: Mapping[int, Floats] | None = None) -> Maps:
        """The maps with each cut at the median of its posterior; by default, on the sample."""
        if changes is None:
            ranks = {j: sample.ranks[j] for j in self.maps}
            changes = self.changes(ranks, sample.labels, sample.weights)
        maps = {}
        for j, level_of in self.maps.items():
            maps[j], alternative, change = level_of.copy(), self.alternatives[j], changes[j]
            noise = sample.settings.cut_noise if sample.sizes[j] > FEW_VALUES else 1e-9
            gaps = np.diff(sample.centres[j], prepend=0, append=1)
            for low, cut, high in zip(*_reaches(cuts_of(level_of), sample.centres[j]), strict=True):
                span = low + np.flatnonzero(alternative[low:high] != level_of[low:high])
                low, high = span.min(initial=cut), span.max(initial=cut - 1) + 1
                down, up = np.cumsum(change[low:cut][::-1])[::-1], np.cumsum(change[cut:high])
                risks = np.concatenate([down, [-1e-6], up])
                place = low + posterior_median(risks, gaps[low : high + 1], noise)
                passed = slice(min(place, cut), max(place, cut))
                maps[j][passed] = alternative[passed]
        return maps


def _losses(objective: Objective, scale: float | None, log_odds: Floats) -> Floats:
    scores = objective.best_scores(probabilities(log_odds)) if scale is None else scale * log_odds
    return objective.losses(scores) / objective.height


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
