"""Settle a design's cuts on the loss that was asked for."""

import math
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.joint.budget import Budget
from fewbits.search.joint.designs import DENSE_BITS
from fewbits.search.joint.levels import SHIFT
from fewbits.search.joint.local import LocalSearch
from fewbits.search.joint.logistic import probabilities
from fewbits.search.joint.objective import Objective
from fewbits.search.joint.prices import Prices
from fewbits.search.joint.rules import Rule
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.state import FEW_VALUES
from fewbits.search.joint.table import TableState
from fewbits.search.joint.tune import T

_MOST_CELL_COSTS = 2**25  # for an exact search of one sensor
_RESTART_ROWS = 20_000  # restarts times rows


def steadying(rows: float) -> float:
    """How much smooth loss to mix into a rough one. It fades, so the rough one wins in the end."""
    return min(math.sqrt(T("steady", 1000.0) / rows), 1.0)


def least_risk_table(sample: Sample, maps: Maps, budget: Budget, objective: Objective) -> Maps:
    """Minimise the sample's risk under a full table. Only unions of intervals must earn their place."""
    search, rng = LocalSearch(budget, shortlist=16), np.random.default_rng(sample.seed)
    prices = Prices(1e-7, _union_price(sample), 0.0)
    state = TableState.priced(sample, maps, objective.criterion(1e-6), prices, objective.height)
    state = search.polish(search.grow(state), _finest(state))
    if budget.total <= DENSE_BITS:
        state = search.descend(state)
        for _ in range(min(_RESTART_ROWS // sample.rows, 60) if len(sample.sizes) > 1 else 0):
            rival = search.descend(search.grow(state.with_maps(_random_start(sample, budget, rng))))
            state = rival if rival.beats(state) else state
    for column in list(state.maps) or np.flatnonzero(np.array(budget.levels) > 1)[:1].tolist():
        spare = budget.total - state.spent + state.bits.get(column, 0)
        levels = budget.levels_for(column, spare)
        if sample.sizes[column] ** 2 * max(state.cells, levels) <= _MOST_CELL_COSTS * 2:
            rival = state.partitioned(column, levels)
            state = rival if rival.beats(state) else state
    return search.polish(state, _finest(state)).maps


def settled_table(sample: Sample, maps: Maps, budget: Budget, objective: Objective) -> Maps:
    """Move the cuts of a well-filled table towards the least risk, but not after luck."""
    criterion = objective.criterion(steadying(sample.totals.sum()))
    state = TableState.priced(
        sample,
        maps,
        criterion,
        Prices(1e-7, _union_price(sample), 0.0, noise=T("fheat", 3.0)),
        1.0 if objective.seeks_error else objective.height,
    )
    search = LocalSearch(budget.capped(1), shortlist=len(sample.sizes))
    state = search.grow(state)  # a sample too small to prove any bit still gets its best one
    search.budget = budget
    state = search.polish(state, _finest(state), rounds=1, move=SHIFT)
    return state.centred(_finest(state)).maps


def _union_price(sample: Sample) -> float:
    """Under a loss with a corner, what luck can gain grows as the cube root of the rows."""
    return max(24.0, 4 * float(sample.totals.sum()) ** (1 / 3))


def _finest(state: TableState) -> int:
    return max(2**19 // (state.cells * state.sample.classes), 64)


def _random_start(sample: Sample, budget: Budget, rng: np.random.Generator) -> Maps:
    usable = [j for j, size in enumerate(sample.sizes) if size > 2 and budget.levels[j] > 1]
    chosen = rng.permutation(usable)[: rng.integers(1, max(budget.total, 2))].tolist()
    return {
        j: (np.arange(sample.sizes[j]) >= rng.integers(1, sample.sizes[j] - 1)).astype(np.uint8)
        for j in chosen
    }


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
        reach = float(np.clip(30_000 / rows, 0.025, 0.25))
        alternatives = {j: _alternatives(maps[j], sample.centres[j], reach) for j in maps}
        return cls(maps, alternatives, rule.tabulated(), objective, scale, steadying(rows))

    def changes(self, ranks: dict[int, Ints], labels: Bytes, weights: Floats) -> list[Floats]:
        """For each sensor and interval, how the risk would change if it changed level."""
        codes = np.empty((len(labels), len(self.maps)), np.uint8)
        for i, (j, level_of) in enumerate(self.maps.items()):
            codes[:, i] = level_of.take(ranks[j])
        scores, changes = self.rule(codes), []
        losses = self._losses(scores, labels)
        for i, (j, level_of) in enumerate(self.maps.items()):
            rows = np.flatnonzero((self.alternatives[j] != level_of).take(ranks[j]))
            nearby, part = codes.take(rows, axis=0), self.rule.part(i)
            moved = scores.take(rows, axis=1) - part(nearby)
            nearby[:, i] = self.alternatives[j].take(ranks[j][rows])
            change = self._losses(moved + part(nearby), labels[rows]) - losses[rows]
            changes.append(np.bincount(ranks[j][rows], change * weights[rows], len(level_of)))
        return changes

    def moved(self, changes: list[Floats], sample: Sample) -> Maps:
        maps = {}
        for (j, level_of), change in zip(self.maps.items(), changes, strict=True):
            maps[j], alternative = level_of.copy(), self.alternatives[j]
            cuts = _cuts(level_of)
            noise = T("mheat", 1.5) if sample.sizes[j] > FEW_VALUES else 1e-9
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

    def _losses(self, log_odds: Floats, labels: Bytes) -> Floats:
        chances, objective = probabilities(log_odds), self.objective
        scores = objective.best_scores(chances) if self.scale is None else self.scale * log_odds
        losses = objective.losses(scores) / objective.height - self.steadying * np.log(chances)
        return np.take_along_axis(losses, labels[None], axis=0)[0]


def _cuts(level_of: Bytes) -> Ints:
    """The intervals that lie just above a cut."""
    return np.flatnonzero(level_of[1:-1] != level_of[:-2]) + 1


def _reaches(cuts: Ints, centres: Floats) -> tuple[Ints, Ints, Ints]:
    """The intervals that each cut may pass: half of each run beside it, never emptying one."""
    ends = np.concatenate([[0], cuts, [len(centres)]])
    kept = (ends[:-1] + ends[1:]) // 2
    kept[0], kept[-1] = 0, len(centres) - 1
    return np.minimum(kept[:-1] + 1, cuts), cuts, np.maximum(kept[1:], cuts)


def _alternatives(level_of: Bytes, centres: Floats, reach: float) -> Bytes:
    alternative = level_of.copy()
    for low, cut, high in zip(*_reaches(_cuts(level_of), centres), strict=True):
        low = max(low, min(np.searchsorted(centres, centres[cut - 1] - reach), cut - 1))
        high = min(high, np.searchsorted(centres, centres[cut] + reach))
        alternative[low:cut], alternative[cut:high] = level_of[cut], level_of[cut - 1]
    return alternative
