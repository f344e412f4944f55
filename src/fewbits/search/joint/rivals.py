"""Designs that the loss asked for prefers to the one that smooth losses led to.

The two can want cuts far apart, with every small move between them making things worse. So each
search here changes a whole sensor at once, with the fusion re-optimised.
"""

import math
from collections.abc import Collection

import numpy as np

from fewbits.search.fusion.additive import additive_scores
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.objective import Objective
from fewbits.search.fusion.rules import Rule
from fewbits.search.joint.additive import AdditiveState
from fewbits.search.joint.budget import (
    Budget,
    Maps,
    bits_of,
    bits_spent,
    cuts_of,
    levels_of,
    renumbered,
)
from fewbits.search.joint.least_risk import risk_state, union_price
from fewbits.search.joint.levels import AFRESH, THOROUGH
from fewbits.search.joint.local import POLISH_RESOLUTION, LocalSearch
from fewbits.search.joint.programs import cheapest_path
from fewbits.search.joint.sample import Ranking, Sample
from fewbits.search.joint.state import Proposal
from fewbits.search.joint.table import TableState

_LOOKED_AT = 4  # sensors: a weak one cannot move the risk by more than luck
_MOST_LEVELS = 16
_STEPS = 8  # of confidence, in which the other sensors' opinion is summed up


def luck(sample: Sample, columns: Collection[int], error: float, rows: float) -> float:
    """The share of `rows` that new cuts in these columns may seem to decide better, by chance."""
    rows /= float(max(sample.inflation[list(columns)], default=sample.inflation.min()))
    freedom = float(sum(sample.freedom[j] for j in columns) * rows / sample.totals.sum())
    spread = math.sqrt(error * (1 - error) / rows)
    return spread * (0.5 + math.sqrt(freedom)) + len(columns) * error * union_price(rows) / rows


def best_sensor(sample: Sample, budget: Budget, objective: Objective) -> Maps:
    """The one sensor that does most alone, with as many levels as the budget allows and pay."""
    blind, error = _priced(sample, {}, objective), 1 - sample.prior.max()
    most = [min(budget.levels_for(j, budget.total), _MOST_LEVELS) for j in range(len(sample.sizes))]
    asked = [(j, levels, THOROUGH) for j, levels in enumerate(most) if levels > 1]
    found, rows = blind.propose(asked, 32), sample.totals.sum()
    states = []
    for _, j, level_of in sorted(
        found, key=lambda p: p.change + rows * luck(sample, [p.column], error, rows)
    )[:_LOOKED_AT]:
        states.append(_polished(blind.apply(Proposal(0.0, j, level_of)), j, most[j]))
    if objective.seeks_error:  # no one cut need lower the errors on the way to a band
        for j, _, _ in asked:
            level_of = sample.single_level(j)
            losses = np.ascontiguousarray(-sample.histogram(j).T)
            cheapest_path(losses, float(blind.prices[j, 1]), level_of)
            if len(cuts_of(level_of)) > 1 and len(set(level_of.tolist())) <= most[j]:
                states.append(blind.with_maps({j: renumbered(level_of)}))
    return min(
        states, key=lambda s: s.objective + rows * luck(sample, s.maps, error, rows), default=blind
    ).maps


def around(sample: Sample, anchor: Maps, others: Maps, budget: Budget) -> Maps:
    """The `anchor` with its cuts kept, as many `others` as fit, in order, and any further bits."""
    kept = dict(anchor)
    for j, level_of in others.items():
        if j not in kept and bits_spent(kept) + bits_of(level_of) <= budget.total:
            kept[j] = renumbered(level_of)
    start = AdditiveState(sample, sample.settings.strict_prices).with_maps(kept)
    return LocalSearch(budget, shortlist=6, kept=anchor).grow(start).maps


def recut(
    sample: Sample, maps: Maps, rule: Rule, budget: Budget, objective: Objective
) -> tuple[Maps, float]:
    """A new map for the sensor that gains most by one, and the least risk that it then allows.

    The other sensors are summed up by the class that they favour and how surely, so there may be
    any number of them.
    """
    codes, best = sample.codes(maps), (dict[int, np.ndarray](), math.inf)
    scores, additive = (
        additive_scores(rule.weights, codes.T, rule.levels),
        Rule(rule.levels, rule.weights),
    )
    for j in list(strongest_first(sample, maps, rule))[:_LOOKED_AT]:
        rest = probabilities(scores - additive.share(codes, list(maps).index(j)))
        surest = rest.max(axis=0)
        edges = np.quantile(surest[:: sample.rows // 2000 + 1], np.arange(1, _STEPS) / _STEPS)
        leaders = rest[1] > rest[0] if len(rest) == 2 else rest.argmax(axis=0)
        cells = (leaders * _STEPS + (surest > edges[:, None]).sum(axis=0)) % 256
        count = int(cells.max()) + 1
        pair = sample.with_columns([j, j], {1: Ranking(cells.astype(np.uint16), count + 1)})
        context = np.append(np.arange(count), 0).astype(np.uint8)
        before = _priced(pair, {0: renumbered(maps[j]), 1: context}, objective)
        levels = min(budget.levels_for(j, bits_of(maps[j])), _MOST_LEVELS)
        (proposal,) = before.propose([(0, levels, AFRESH)], 32)
        if -proposal.change > before.prices[0, 1] and levels_of(proposal.level_of) > 1:
            after = _polished(before.apply(proposal), 0, levels)
            risk = objective.least_risk(after.masses)
            best = ({j: after.maps[0]}, risk) if risk < best[1] and 0 in after.maps else best
    return best


def _priced(sample: Sample, maps: Maps, objective: Objective) -> TableState:
    return risk_state(sample, maps, objective, level_price=sample.settings.strict_prices.level)


def _polished(state: TableState, column: int, levels: int) -> TableState:
    resolution = max(POLISH_RESOLUTION, 2**13 // state.masses.size)
    return state.apply(*state.propose([(column, levels, THOROUGH)], resolution))


def strongest_first(sample: Sample, maps: Maps, rule: Rule) -> Maps:
    """The maps in order of how much their sensors' additive scores vary."""
    some, spreads = slice(None, None, sample.rows // 2000 + 1), {}
    for (j, level_of), start in zip(maps.items(), np.cumsum([0, *rule.levels]), strict=False):
        scores = rule.weights[:, start:].take(level_of[sample.ranks[j, some]], axis=1)
        spreads[j] = np.float32(scores.var(axis=1).sum())
    return {j: maps[j] for j in sorted(maps, key=lambda j: -spreads[j])}
