"""Fusion rules in log-odds, and the choice among them on held-out rows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.fusion.additive import additive_scores, fit_additive
from fewbits.search.fusion.logistic import logistic_terms, probabilities
from fewbits.search.fusion.trees import MAX_DEPTH, Tree, boost
from fewbits.search.patterns import Patterns
from fewbits.threads import thread_map

MAX_TABLE_BITS = 16

_RIDGES = (12.0, 3.0, 0.5, 0.05)
_SMOOTHING = 0.9
_SHRINKAGES = (48.0, 12.0, 3.0, 0.75)
_MOST_SHRUNK_CELLS = 2**10
_FEWEST_BOOSTED_CELLS = 2**6
_LEAST_GAIN = 0.002  # the share of the held-out loss that a step of boosting must remove
_TREES_A_STEP = 8
_MOST_TREES = 320
_MOST_SCORES = 2**21


@dataclass(frozen=True)
class Rule:
    """Additive scores, plus trees, plus a score for every pattern of codes."""

    levels: tuple[int, ...]
    weights: Floats  # (channels, all levels + 1)
    trees: tuple[Tree, ...] = ()
    cells: Floats | None = None  # (channels, patterns), in row-major order

    def __call__(self, codes: Bytes) -> Floats:
        scores = additive_scores(self.weights, codes, self.levels)
        if self.trees:
            columns = np.ascontiguousarray(codes.T)
            for tree in self.trees:
                tree.add(columns, scores)
        if self.cells is not None:
            scores += self.cells.take(cell_numbers(codes, self.levels), axis=1)
        return scores

    def part(self, sensor: int) -> "Rule":
        """The rule without the trees that never look at one sensor."""
        return replace(self, trees=tuple(t for t in self.trees if sensor in t.sensors.tolist()))

    def change(self, columns: Bytes, sensor: int, new: Bytes) -> Floats:
        """How the scores change if one sensor's codes, a row of `columns`, become `new`."""
        after = columns.copy()
        after[sensor] = new
        if self.cells is not None:
            return self(after.T) - self(columns.T)
        own = self.weights[:, sum(self.levels[:sensor]) :]
        gained, lost = own.take(new, axis=1), own.take(columns[sensor], axis=1)
        for tree in self.part(sensor).trees:
            tree.add(after, gained)
            tree.add(columns, lost)
        return np.asarray(gained - lost)


class Tuning(NamedTuple):
    """How to fit a rule: always additively first, then trees or a full table on top."""

    ridge: float = _RIDGES[1]
    trees: int = 0
    depth: int = 0
    shrinkage: float | None = None  # rows' worth of the additive fit in each cell of a table


class Split(NamedTuple):
    train: Patterns
    held_out: Patterns


class Trial(NamedTuple):
    """A tuning, its rule on each split, and their scores on the held-out patterns."""

    tuning: Tuning
    rules: list[Rule]
    scores: list[Floats]
    loss: float


def all_codes(levels: tuple[int, ...]) -> Bytes:
    """Every pattern of codes, in row-major order."""
    grid = np.indices(levels, dtype=np.uint8).reshape(len(levels), math.prod(levels))
    return np.ascontiguousarray(grid.T)


def cell_numbers(codes: Bytes, levels: tuple[int, ...]) -> Ints:
    numbers = np.zeros(len(codes), np.intp)
    for column, count in zip(codes.T, levels, strict=True):
        numbers *= count
        numbers += column
    return numbers


def fit_rule(patterns: Patterns, tuning: Tuning, seed: int) -> Rule:
    rule = Rule(patterns.levels, fit_additive(patterns, tuning.ridge, smoothing=_SMOOTHING))
    if tuning.trees and len(patterns.levels) > 1:
        trees = boost(patterns, rule(patterns.codes), tuning.depth, seed)
        rule = replace(rule, trees=tuple(islice(trees, tuning.trees)))
    if tuning.shrinkage is None or math.prod(rule.levels) > 2**MAX_TABLE_BITS:
        return rule
    return _with_table(rule, patterns, tuning.shrinkage)


def best_trial(splits: Sequence[Split], kinds: Collection[str], seed: int) -> Trial:
    """The tuning with the least held-out loss, among "additive", "table" and "tables"."""
    additive = _additive_trial(splits)
    trials = [additive] if "additive" in kinds else []
    cells = max(math.prod(split.train.levels) for split in splits)
    if "table" in kinds and (cells <= _MOST_SHRUNK_CELLS or len(kinds) == 1):
        trials += [_table_trial(splits, additive, shrinkage) for shrinkage in _SHRINKAGES]
    if "tables" in kinds and (cells > _FEWEST_BOOSTED_CELLS or len(kinds) == 1):
        trials.append(_boosted_trial(splits, additive, seed))
    return min(trials, key=lambda trial: trial.loss)


def _trial(
    tuning: Tuning, rules: list[Rule], scores: list[Floats], splits: Sequence[Split]
) -> Trial:
    pairs = zip(scores, splits, strict=True)
    loss = sum(logistic_terms(score, split.held_out.masses)[0] for score, split in pairs)
    return Trial(tuning, rules, scores, loss)


def _tried(tuning: Tuning, rules: list[Rule], splits: Sequence[Split]) -> Trial:
    scores = [rule(split.held_out.codes) for rule, split in zip(rules, splits, strict=True)]
    return _trial(tuning, rules, scores, splits)


def _additive_trial(splits: Sequence[Split]) -> Trial:
    """Loosen the ridge, from the fit before, for as long as that helps."""

    def tried(ridge: float, starts: Sequence[Floats | None]) -> Trial:
        fit = partial(fit_additive, smoothing=_SMOOTHING, tolerance=2e-4)
        pairs = zip(splits, starts, strict=True)
        rules = [Rule(train.levels, fit(train, ridge, start)) for (train, _), start in pairs]
        return _tried(Tuning(ridge), rules, splits)

    best = tried(_RIDGES[0], [None] * len(splits))
    for ridge in _RIDGES[1:]:
        trial = tried(ridge, [rule.weights for rule in best.rules])
        if trial.loss >= best.loss:
            break
        best = trial
    return best


def _with_table(rule: Rule, patterns: Patterns, shrinkage: float) -> Rule:
    """Let each cell's own rows pull its class rates away from the rule's."""
    scores = rule(patterns.codes)
    logs = np.log(patterns.masses + shrinkage * probabilities(scores))
    cells = np.zeros((len(scores), math.prod(patterns.levels)))
    fitted = logs[1:] - logs[0] if len(scores) == 1 else logs
    cells[:, cell_numbers(patterns.codes, patterns.levels)] = fitted - scores
    return replace(rule, cells=cells)


def _table_trial(splits: Sequence[Split], base: Trial, shrinkage: float) -> Trial:
    pairs = zip(base.rules, splits, strict=True)
    rules = [_with_table(rule, split.train, shrinkage) for rule, split in pairs]
    return _tried(base.tuning._replace(shrinkage=shrinkage), rules, splits)


def _boosted_trial(splits: Sequence[Split], base: Trial, seed: int) -> Trial:
    """Boost every split in step, until the held-out loss of them all stops falling."""
    if min(len(split.train.levels) for split in splits) < 2:
        return base
    rows = splits[0].train.masses.sum()
    cuts = min(sum(split.train.levels) - len(split.train.levels) for split in splits)
    depth = min(cuts, int(np.clip(np.log2(rows) - 4.5, 3, MAX_DEPTH)))
    pairs = zip(base.rules, splits, strict=True)
    runs = [boost(train, rule(train.codes), depth, seed) for rule, (train, _) in pairs]
    held_out = [np.ascontiguousarray(split.held_out.codes.T) for split in splits]
    best = base

    def step(i: int) -> tuple[Rule, Floats]:
        trees = tuple(islice(runs[i], _TREES_A_STEP))
        scores = best.scores[i].copy()
        for tree in trees:
            tree.add(held_out[i], scores)
        return replace(best.rules[i], trees=best.rules[i].trees + trees), scores

    most = min(_MOST_TREES, _MOST_SCORES // (len(base.scores[0]) << depth))
    for count in range(_TREES_A_STEP, most + 1, _TREES_A_STEP):
        stepped = thread_map(step, range(len(splits)), worthwhile=len(splits[0].train.codes) > 1000)
        tuning = base.tuning._replace(trees=count, depth=depth)
        trial = _trial(tuning, [rule for rule, _ in stepped], [s for _, s in stepped], splits)
        if trial.loss > best.loss * (1 - _LEAST_GAIN):
            break
        best = trial
    return best
