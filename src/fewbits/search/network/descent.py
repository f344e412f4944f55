"""Improve a network one sensor at a time: its local rule and its cuts, then the fusion.

Every row is judged by a fusion rule that was fitted without it, over the links as they are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, summed
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.rules import Rule, Tuning, best_trial, fit_rule
from fewbits.search.joint.budget import cuts_of
from fewbits.search.joint.plan import FUSIONS, Plan
from fewbits.search.joint.programs import cheapest_path
from fewbits.search.network.network import Centre, Network, with_readings
from fewbits.search.network.nodes import Node
from fewbits.search.patterns import codes_of
from fewbits.threads import thread_map

_LEVEL_PRICE, _UNION_PRICE = 0.25, 6.0  # in rows' worth of log loss
_CUT_NOISE = 1.0
_STEADY_ROWS = 20_000  # with this many, the loss asked for and the log loss count equally
_SOFT, SHARP = 3.0, 30.0
_LUCKY_ROWS = 5000
_SWEEPS = 6
_LEAST_GAIN = 2e-3


class Judged(NamedTuple):
    """A network, its fusion rule without each fold, and their loss on the folds."""

    network: Network
    tuning: Tuning
    rules: list[Rule]
    loss: float


class _Response(NamedTuple):
    cost: float
    level_of: Bytes


@dataclass(frozen=True)
class Descent:
    """A decision is softened to the class probabilities raised to the power `sharpness`."""

    plan: Plan
    nodes: Mapping[int, Node]  # the sensors whose local rules may change
    rows: float
    sharpness: float = _SOFT

    def judged(self, network: Network, tuning: Tuning | None = None) -> Judged:
        """Fit the fusion by a tuning, or by the best one."""
        splits, seed = network.splits, network.sample.seed
        if tuning is None:
            tuning, rules, *_ = best_trial(splits, FUSIONS[self.plan.fusion], seed)
        else:
            tuning = tuning._replace(
                depth=min(tuning.depth, sum(network.symbols) - len(network.maps))
            )
            rules = thread_map(
                partial(fit_rule, tuning=tuning, seed=seed), [s.train for s in splits]
            )
        loss = sum(
            np.sum(self.losses(rule(held_out.codes)) * held_out.masses)
            for rule, (_, held_out) in zip(rules, splits, strict=True)
        )
        return Judged(
            network, tuning, rules, float(loss + sum(map(network.optimism, network.maps)))
        )

    def descend(self, best: Judged, sweeps: int = _SWEEPS) -> Judged:
        least_gain = _LEAST_GAIN * _SOFT / self.sharpness
        for _ in range(sweeps if best.network.maps else 0):
            before, found = (
                best.loss,
                self.judged(self.swept(best.network, best.rules), best.tuning),
            )
            best = found if found.loss < before else best
            if found.loss > before * (1 - least_gain):
                break
        return best

    def finished(self, judged: Judged) -> Network:
        """Settle the cuts on the error itself, if each pattern has the rows to show it."""
        network = judged.network
        sharpness = math.sqrt(self.rows / min(math.prod(network.symbols), 2**32)) / 2
        if not self.plan.objective.seeks_error or sharpness <= _SOFT:
            return network
        sharp = replace(self, nodes={}, sharpness=min(sharpness, SHARP))
        return sharp.descend(sharp.judged(network, judged.tuning)).network

    def losses(self, log_odds: Floats) -> Floats:
        """The loss asked for, steadied by a share of log loss that fades as the rows grow."""
        chances, objective = probabilities(log_odds), self.plan.objective
        if objective.seeks_error or self.sharpness > _SOFT:
            asked = 2 * (1 - probabilities(self.sharpness * log_odds))
        elif objective.is_logistic:
            return -np.log(chances)
        else:
            scores = objective.best_scores(chances.clip(1e-4, 1 - 1e-4))
            excess = objective.losses(scores) - objective.losses(np.zeros((1, 1)))
            asked = 1 + excess / objective.height
        share = 1 / (1 + math.sqrt(self.rows / _STEADY_ROWS) * (self.sharpness / _SOFT) ** 2)
        return np.asarray((1 - share) * asked - share * np.log(chances))

    @property
    def _luck(self) -> float:
        """How much more a cut gains by chance than under the log loss, where the loss is a step."""
        growth = max(self.rows / _LUCKY_ROWS, 1) ** (1 / 3)
        return float(growth * math.sqrt(self.sharpness / _SOFT)) if self.sharpness > _SOFT else 1.0

    def swept(self, network: Network, rules: Sequence[Rule]) -> Network:
        """Let each sensor in turn give its best response to the rest, under each fold's rule."""
        sample, maps, local_rules = network.sample, dict(network.maps), dict(network.local_rules)
        centres = [Centre(network, rule, self.losses) for rule in rules]
        folds = [np.flatnonzero(sample.folds == fold) for fold in range(len(rules))]
        sent, weights = codes_of(sample, maps), sample.weights / self._luck
        for i, j in enumerate(maps):
            costs = np.empty((sample.rows, len(network.channels[j].words)))
            for centre, rows in zip(centres, folds, strict=True):
                costs[rows] = centre.costs(sent[rows], sample.labels[rows], i)
            crowded = costs.shape[1] > self.plan.budget.levels[j]
            allowed = np.unique(maps[j]) if crowded else np.arange(costs.shape[1], dtype=np.uint8)
            weighted, ranks = costs[:, allowed] * weights[:, None], sample.ranks[j]
            cost, level_of = _best_response(ranks, sample.sizes[j], weighted)
            cost += network.optimism(j)
            for local in self.nodes[j].responses(costs[:, allowed]) if j in self.nodes else []:
                rival = _best_response(local.ranks, local.candidates.size, weighted)
                if rival.cost < cost:
                    (cost, level_of), ranks, local_rules[j] = rival, local.ranks, local
            maps[j] = allowed[level_of]
            sent[:, i] = maps[j][ranks]
        sample = with_readings(sample, local_rules)
        return Network(sample, maps, network.channels, local_rules).tidied()


def _best_response(ranks: Ints, size: int, costs: Floats) -> _Response:
    """The cheapest map. A cut that opens a level costs far less than one that forms a union."""
    by_interval = np.column_stack([summed(ranks, column, size) for column in costs.T])
    found = []
    for price in np.geomspace(_LEVEL_PRICE, _UNION_PRICE, 4):
        level_of = np.zeros(size, np.uint8)
        cheapest_path(by_interval, price, level_of)
        cuts = cuts_of(level_of)
        opening = len(np.unique(level_of[:-1])) - 1
        cost = by_interval[np.arange(size), level_of].sum()
        cost += _LEVEL_PRICE * opening + _UNION_PRICE * (len(cuts) - opening)
        _centre_cuts(by_interval, level_of, cuts)
        found.append(_Response(float(cost), level_of))
    return min(found, key=lambda response: response.cost)


def _centre_cuts(by_interval: Floats, level_of: Bytes, cuts: Ints) -> None:
    """Move each cut to the median of its posterior, since a flat cost's minimum is mostly luck."""
    low = 0
    for cut, high in pairwise([*cuts, len(level_of) - 1]):
        below, above = level_of[cut - 1], level_of[cut]
        costs = np.cumsum(by_interval[low : high - 1, below] - by_interval[low : high - 1, above])
        posterior = np.cumsum(np.exp((costs.min() - costs) / _CUT_NOISE))
        median = low + 1 + int(posterior.searchsorted(posterior[-1] / 2))
        level_of[low:median], level_of[median:high] = below, above
        low = median
