"""Reweight a sample so that its least risk is the best detection at a false-alarm rate.

At that rate a false alarm costs some multiple of a miss, and the negatives are tilted by it.
"""

import math
from dataclasses import replace

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.joint.logistic import probabilities
from fewbits.search.joint.patterns import Patterns
from fewbits.search.joint.rules import Rule
from fewbits.search.joint.sample import Sample, evidence_weights
from fewbits.search.network.nodes import Node
from fewbits.search.network.smooth import Growth

_LEAST_WEIGHT = 300.0  # rows' worth that a tilt must leave to each class
_TELLING_ALARMS = 150.0  # with this many to expect, labels and odds count equally
_LEAST_TRUST, _MOST_TRUST = 0.2, 0.7
_TEACHER = Growth(depth=6, most_trees=200, least_gain=0.005)


def softened(sample: Sample, rate: float) -> Sample:
    """Each row in both classes, partly by its label and partly by a fit to the unquantized rows.

    Few negatives lie near a low false-alarm rate, and cuts placed by them alone are mostly luck.
    Through its odds, every positive there tells of the negatives too.
    """
    trust = min(1 / (1 + rate * sample.totals[0] / _TELLING_ALARMS), _MOST_TRUST)
    teacher = Node(sample, range(len(sample.sizes)), {}, _TEACHER)
    if trust < _LEAST_TRUST or not teacher.parts:
        return sample
    chances = probabilities(teacher.alone().readings[None])
    masses = (1 - trust) * np.eye(2)[:, sample.labels] + trust * chances
    return replace(
        sample,
        ranks=np.tile(sample.ranks, 2),
        labels=np.arange(2, dtype=np.uint8).repeat(sample.rows),
        weights=(masses * sample.weights).ravel(),
        folds=np.tile(sample.folds, 2),
    )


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
