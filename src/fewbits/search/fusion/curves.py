"""A node's local score: a smooth curve for each of its columns, plus a few small trees."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import ndtri

from fewbits.arrays import Bytes, Floats
from fewbits.search.fusion.logistic import logistic_terms
from fewbits.search.fusion.rules import Rule, Split
from fewbits.search.fusion.trees import boost
from fewbits.search.patterns import Patterns

_STIFFNESS = 3.0  # on a curve's squared second derivative, along normal scores
_RIDGE = 0.1
_NEWTON_STEPS = 12
_TREES_A_STEP = 8
_LUCK = 5.0  # the held-out log loss that a step of trees can remove by chance


class Growth(NamedTuple):
    """How far the trees on top of the curves may grow."""

    depth: int
    most_trees: int
    least_gain: float  # the share of the held-out loss that a step of trees must remove


def roughness(parts: Sequence[Bytes]) -> Floats:
    """The penalty on additive weights, as a quadratic form. Missing is next to no level."""
    blocks = []
    for level_of in parts:
        ordered, levels = int(level_of[-2]) + 1, int(level_of.max()) + 1
        gaps = np.diff(ndtri((np.arange(ordered) + 0.5) / ordered))[:, None]
        slopes = np.diff(np.eye(ordered, levels), axis=0) / gaps
        bends = np.diff(slopes, axis=0) / np.sqrt((gaps[1:] + gaps[:-1]) / 2)
        blocks.append(_STIFFNESS * bends.T @ bends + _RIDGE * np.eye(levels))
    return np.asarray(linalg.block_diag(*blocks, 1e-3))


def fit_score(patterns: Patterns, penalty: Floats, trees: int, growth: Growth, seed: int) -> Rule:
    """The log-odds between two classes."""
    rule = _curves(patterns, penalty)
    grown = boost(patterns, rule(patterns.codes), _depth(patterns, growth), seed)
    return replace(rule, trees=tuple(islice(grown, trees)))


def fold_scores(splits: Sequence[Split], penalty: Floats, growth: Growth, seed: int) -> list[Rule]:
    """A score from each split, with as many trees as the held-out rows clearly want."""

    def held_out_loss(rules: list[Rule]) -> float:
        pairs = zip(rules, splits, strict=True)
        return sum(logistic_terms(rule(test.codes), test.masses)[0] for rule, (_, test) in pairs)

    rules = [_curves(train, penalty) for train, _ in splits]
    runs = [
        boost(train, rule(train.codes), _depth(train, growth), seed)
        for rule, (train, _) in zip(rules, splits, strict=True)
    ]
    loss = held_out_loss(rules)
    for _ in range(growth.most_trees // _TREES_A_STEP if len(splits[0].train.levels) > 1 else 0):
        more = [
            replace(rule, trees=(*rule.trees, *islice(run, _TREES_A_STEP)))
            for rule, run in zip(rules, runs, strict=True)
        ]
        if (lower := held_out_loss(more)) >= loss - max(loss * growth.least_gain, _LUCK):
            break
        rules, loss = more, lower
    return rules


def _depth(patterns: Patterns, growth: Growth) -> int:
    return min(growth.depth, sum(patterns.levels) - len(patterns.levels))


def _curves(patterns: Patterns, penalty: Floats) -> Rule:
    """Penalised logistic regression on the levels, by Newton's method."""
    rows, starts = len(patterns.codes), patterns.starts
    places = np.pad(patterns.codes, ((0, 0), (0, 1))) + starts
    layout = places.ravel(), np.arange(rows + 1) * len(starts)
    design = sparse.csr_array((np.ones(places.size), *layout), (rows, len(penalty)))
    by_level, weights = design.T.tocsr(), np.zeros(len(penalty))
    for _ in range(_NEWTON_STEPS):
        pull, curvature = logistic_terms((design @ weights)[None], patterns.masses)[1][0].T
        scaled = sparse.csr_array((curvature.repeat(len(starts)), *layout), design.shape)
        gradient = by_level @ pull - penalty @ weights
        step = np.linalg.solve((by_level @ scaled).toarray() + penalty, gradient)
        weights += step / max(np.abs(step).max() / 4, 1)  # further out the model is worthless
        if step @ gradient < 0.5:
            break
    return Rule(patterns.levels, weights[None])
