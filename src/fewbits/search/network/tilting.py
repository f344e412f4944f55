"""Reweight a sample so that its least risk is the best detection at a false-alarm rate.

At that rate a false alarm costs some multiple of a miss, and the negatives are tilted by it.
"""

import math
from dataclasses import replace

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.fusion.curves import Growth
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.objective import Objective
from fewbits.search.fusion.rules import Rule
from fewbits.search.joint.budget import Budget
from fewbits.search.joint.plan import Plan
from fewbits.search.joint.sample import Sample, evidence_weights
from fewbits.search.network.nodes import Node
from fewbits.search.patterns import Patterns

_LEAST_WEIGHT = 100.0  # rows' worth that a tilt must leave to each class
_MOST_WORTH = 150.0
_LEAST_TRUST, _MOST_TRUST = 0.3, 0.7
_TEACHER_BITS = 24
_TEACHER = Growth(depth=6, most_trees=200, least_gain=0.005)


def softened(sample: Sample, rate: float, objective: Objective) -> Sample:
    """Each row in both classes, partly by its label and partly by a fit to the unquantized rows.

    Few negatives lie near a low false-alarm rate, and cuts placed by them alone are mostly luck.
    Through its odds, every positive there tells of the negatives too.
    """
    alarms = rate * sample.totals[0]
    if _trust(alarms, misses=math.inf) < _LEAST_TRUST:
        return sample
    # Even levels alone would blur a sharp boundary, so the fit is offered well-placed cuts too.
    columns = len(sample.sizes)
    budget = Budget((8,) * columns, min(3 * columns, _TEACHER_BITS))
    design, _ = Plan(budget, "additive", objective).design(sample, lambda done: None)
    teacher = Node(sample, range(columns), design, _TEACHER)
    if not teacher.parts:
        return sample
    log_odds, negative = teacher.alone().readings, sample.labels == 0
    threshold = np.quantile(
        log_odds[negative], 1 - rate, weights=sample.weights[negative], method="inverted_cdf"
    )
    trust = _trust(alarms, misses=sample.weights[~negative & (log_odds <= threshold)].sum())
    if trust < _LEAST_TRUST:
        return sample
    chances = probabilities(log_odds[None])
    masses = (1 - trust) * np.eye(2)[:, sample.labels] + trust * chances
    return replace(
        sample,
        ranks=np.tile(sample.ranks, 2),
        labels=np.arange(2, dtype=np.uint8).repeat(sample.rows),
        weights=(masses * sample.weights).ravel(),
        folds=np.tile(sample.folds, 2),
    )


def _trust(alarms: float, misses: float) -> float:
    """The share of a row's weight that its odds get.

    They are worth some number of false alarms, and only a few where the classes hardly overlap:
    few positives then lie near the boundary, and a smooth fit would blur it.
    """
    worth = min(5 + misses / 20, _MOST_WORTH)
    return min(worth / (worth + alarms), _MOST_TRUST)


def tilt_for(rule: Rule, patterns: Patterns, rate: float) -> Floats:
    """The factor on each class's weights that puts the best decision at this false-alarm rate."""
    scores, (negatives, positives) = rule(patterns.codes), patterns.masses.sum(axis=1)
    # The rule's own view of the tail stands in where the negatives are too few to show it.
    masses = patterns.masses[0] + patterns.masses.sum(axis=0) * probabilities(scores)[0]
    order = np.argsort(-scores[0], kind="stable")
    reached = (np.cumsum(masses[order]) - masses[order] / 2) / masses.sum()
    odds = math.exp(np.interp(np.log(rate), np.log(reached + 1e-300), scores[0, order]))
    odds = min(max(odds, min(_LEAST_WEIGHT / negatives, 1)), max(positives / _LEAST_WEIGHT, 1))
    return np.array([odds, 1.0])


def tilted(sample: Sample, tilt: Floats) -> Sample:
    factors = evidence_weights(sample.totals, tilt)
    return replace(sample, weights=sample.weights * factors[sample.labels])


def in_proportion(totals: Floats, wanted: Floats) -> Floats:
    """The factors that bring the classes' totals into the `wanted` proportion."""
    return evidence_weights(totals, (wanted + 1e-9) / (totals + 1e-9))
