"""Improve a network one sensor at a time: its local rule and its cuts, then the fusion.

Every row is judged by a fusion rule that was fitted without it, over the links as they are.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.joint.levels import cheapest_path
from fewbits.search.joint.logistic import probabilities
from fewbits.search.joint.patterns import codes_of
from fewbits.search.joint.plan import FUSIONS, Plan
from fewbits.search.joint.rules import Recipe, Rule, best_trial, fit_rule
from fewbits.search.network.network import Centre, Network, with_readings
from fewbits.search.network.nodes import Node
from fewbits.threads import thread_map

_CUT_PRICE = 4.0  # in rows' worth of log loss
_CUT_NOISE = 1.0
_STEADY_ROWS = 1000.0  # with this many, the loss asked for and the log loss count equally
_SHARPNESS = 3.0  # a decision is softened to the class probabilities raised to this power
_LEAST_GAIN = 2e-3


class Judged(NamedTuple):
    """A network, its fusion rule without each fold, and their loss on the folds."""

    network: Network
    recipe: Recipe
    rules: list[Rule]
    loss: float


class _Response(NamedTuple):
    cost: float
    symbol_of: Bytes


@dataclass(frozen=True)
class Descent:
    plan: Plan
    nodes: Mapping[int, Node]  # the sensors whose local rules may change
    rows: float

    def judged(self, network: Network, recipe: Recipe | None = None) -> Judged:
        """Fit the fusion by a recipe, or by the best one."""
        splits, seed = network.splits, network.sample.seed
        if recipe is None:
            recipe, rules, *_ = best_trial(splits, FUSIONS[self.plan.fusion], seed)
        else:
            given = recipe._replace(
                depth=min(recipe.depth, sum(network.symbols) - len(network.maps))
            )
            rules = thread_map(lambda split: fit_rule(split.train, given, seed), splits)
        loss = sum(
            np.sum(self.losses(rule(held_out.codes)) * held_out.masses)
            for rule, (_, held_out) in zip(rules, splits, strict=True)
        )
        return Judged(network, recipe, rules, float(loss))

    def descend(self, best: Judged, sweeps: int) -> Judged:
        for _ in range(sweeps if best.network.maps else 0):
            before, found = best.loss, self.judged(self._swept(best), best.recipe)
            best = found if found.loss < before else best
            if found.loss > before * (1 - _LEAST_GAIN):
                break
        return best

    def losses(self, log_odds: Floats) -> Floats:
        """The loss asked for, steadied by a share of log loss that fades as the rows grow."""
        chances, objective = probabilities(log_odds), self.plan.objective
        if objective.is_logistic:
            return -np.log(chances)
        if objective.seeks_error:
            asked = 2 * (1 - probabilities(_SHARPNESS * log_odds))
        else:
            bounded = objective.best_scores(chances.clip(1e-4, 1 - 1e-4))
            asked = (
                objective.losses(bounded) - objective.losses(np.zeros((1, 1)))
            ) / objective.height + 1
        share = 1 / (1 + math.sqrt(self.rows / _STEADY_ROWS))
        return np.asarray((1 - share) * asked - share * np.log(chances))

    def _swept(self, judged: Judged) -> Network:
        """Let each sensor in turn give its best response to the rest."""
        network, sample = judged.network, judged.network.sample
        centres = [Centre(network, rule, self.losses) for rule in judged.rules]
        folds = [np.flatnonzero(sample.folds == fold) for fold in range(len(centres))]
        maps, local_rules = dict(network.maps), dict(network.local_rules)
        sent = codes_of(sample, maps)
        for i, j in enumerate(maps):
            costs = np.empty((sample.rows, len(network.channels[j].words)))
            for centre, rows in zip(centres, folds, strict=True):
                costs[rows] = centre.costs(sent[rows], sample.labels[rows], i)
            crowded = costs.shape[1] > self.plan.budget.levels[j]
            allowed = np.unique(maps[j]) if crowded else np.arange(costs.shape[1], dtype=np.uint8)
            weighted, ranks = costs[:, allowed] * sample.weights[:, None], sample.ranks[j]
            best = _best_response(ranks, sample.sizes[j], weighted)
            for local in self.nodes[j].responses(costs[:, allowed]) if j in self.nodes else []:
                rival = _best_response(local.ranks, local.candidates.size, weighted)
                if rival.cost < best.cost:
                    best, ranks, local_rules[j] = rival, local.ranks, local
            maps[j] = allowed[best.symbol_of]
            sent[:, i] = maps[j][ranks]
        return Network(
            with_readings(sample, local_rules), maps, network.channels, local_rules
        ).tidied()


def _best_response(ranks: Ints, size: int, costs: Floats) -> _Response:
    by_interval = np.column_stack([np.bincount(ranks, column, size) for column in costs.T])
    symbol_of = np.zeros(size, np.uint8)
    cheapest_path(by_interval, _CUT_PRICE, symbol_of)
    cuts = np.flatnonzero(symbol_of[1:-1] != symbol_of[:-2]) + 1
    cost = by_interval[np.arange(size), symbol_of].sum() + _CUT_PRICE * len(cuts)
    _centre_cuts(by_interval, symbol_of, cuts)
    return _Response(float(cost), symbol_of)


def _centre_cuts(by_interval: Floats, symbol_of: Bytes, cuts: Ints) -> None:
    """Move each cut to the median of its posterior, since a flat cost's minimum is mostly luck."""
    low = 0
    for cut, high in pairwise([*cuts, len(symbol_of) - 1]):
        below, above = symbol_of[cut - 1], symbol_of[cut]
        costs = np.cumsum(by_interval[low : high - 1, below] - by_interval[low : high - 1, above])
        posterior = np.cumsum(np.exp((costs.min() - costs) / _CUT_NOISE))
        median = low + 1 + int(posterior.searchsorted(posterior[-1] / 2))
        symbol_of[low:median], symbol_of[median:high] = below, above
        low = median
