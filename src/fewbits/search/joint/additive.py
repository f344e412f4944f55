"""Judge a design by the additive fusion rule: one table of scores for each sensor."""

from copy import copy
from typing import Self

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.jit import kernel
from fewbits.search.joint.budget import levels_of
from fewbits.search.joint.histograms import sum_statistics
from fewbits.search.joint.levels import NEWTON, Criterion
from fewbits.search.joint.local import Prices, State
from fewbits.search.joint.logistic import log_loss, newton_statistics, prior_scores, probabilities
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.tune import T

RIDGE = T("sridge",0.5)
_NEWTON_ROUNDS = 8
_LONGEST_STEP = 2.0  # in log-odds; the quadratic model is worthless further out


class AdditiveState(State):
    """The objective is the deviance, after a round of Newton steps from the state before."""

    def __init__(self, sample: Sample, prices: Prices) -> None:
        self.sample, self.prices, self.maps = sample, prices, {}
        self.masses = np.eye(sample.classes)[:, sample.labels] * sample.weights
        self.scores = np.repeat(prior_scores(sample.prior)[:, None], sample.rows, axis=1)
        self.tables: dict[int, Floats] = {}
        self.codes: dict[int, Bytes] = {}
        self.criterion = Criterion.of(NEWTON, np.full(2 * len(self.scores), RIDGE))
        self._one_cell = np.zeros(sample.rows, np.uint32)
        self._evaluate()

    def histogram(self, column: int, group_of: Ints) -> Floats:
        histogram = np.zeros((group_of[-1] + 1, 2 * len(self.scores), 1))
        ranks = self.sample.ranks[column]
        sum_statistics(ranks, group_of, self._one_cell, self.statistics, histogram)
        if column in self.maps:
            own = np.empty((len(histogram), len(self.scores)))
            own[group_of] = self.tables[column].T[self.maps[column]]
            histogram[:, 0::2, 0] += histogram[:, 1::2, 0] * own
        return histogram

    def with_maps(self, maps: Maps) -> Self:
        state = copy(self)
        state.maps, state.scores = maps, self.scores.copy()
        statistics = self.statistics.copy()
        kept = [j for j in maps if maps[j] is self.maps.get(j)]
        fresh = [j for j in maps if maps[j] is not self.maps.get(j)]
        state.codes = {j: self.codes[j] for j in kept}
        state.tables = {j: self.tables[j].copy() for j in kept}
        for j in fresh:
            state.codes[j] = maps[j].take(self.sample.ranks[j])
            state.tables[j] = np.zeros((len(self.scores), levels_of(maps[j])))
        for j in self.maps.keys() - kept:
            state.scores -= self.tables[j].take(self.codes[j], axis=1)
            if j in maps:  # start each new level at the mean score that its rows had
                state.tables[j] = self._carried_over(j, state.codes[j], levels_of(maps[j]))
                state.scores += state.tables[j].take(state.codes[j], axis=1)
        if len(kept) < len(self.maps):
            statistics = newton_statistics(probabilities(state.scores), self.masses)
        for _ in range(_NEWTON_ROUNDS):
            steps = [
                _step(state.codes[j], state.tables[j], state.scores, statistics)
                for j in fresh + kept + fresh
            ]
            state._evaluate()
            if max(steps, default=0.0) < _LONGEST_STEP / 2:
                break
            statistics = state.statistics.copy()
        return state

    def with_prices(self, prices: Prices) -> Self:
        state = copy(self)
        state.prices = prices
        state._evaluate()
        return state

    def _carried_over(self, column: int, codes: Bytes, new: int) -> Floats:
        old = levels_of(self.maps[column])
        pairs = self.codes[column].astype(np.intp) * new + codes
        overlap = np.bincount(pairs, self.sample.weights, old * new).reshape(old, new)
        return self.tables[column] @ overlap / (overlap.sum(axis=0) + 1e-9)

    def _evaluate(self) -> None:
        chances = probabilities(self.scores)
        self.statistics = newton_statistics(chances, self.masses)
        ridge = RIDGE * sum(float((table**2).sum()) for table in self.tables.values())
        deviance = 2 * log_loss(chances, self.masses)
        self.objective = deviance + ridge + self.prices.of_design(self.sample, self.maps)


@kernel
def _shift(codes: Bytes, change: Floats, scores: Floats, statistics: Floats) -> None:
    """Add `change[channel, level]` to the scores, and follow it in the gradients to first order."""
    for k in range(len(scores)):
        for row in range(len(codes)):
            scores[k, row] += change[k, codes[row]]
            statistics[k, row, 0] -= statistics[k, row, 1] * change[k, codes[row]]


@kernel
def _step(codes: Bytes, table: Floats, scores: Floats, statistics: Floats) -> float:
    """A Newton step on one sensor's table and, free of the ridge, on the intercept."""
    change, longest = np.empty(table.shape), 0.0
    for k in range(len(scores)):
        # Two sets of sums, so that a run of equal codes does not wait on its own additions.
        sums = np.zeros((2, table.shape[1], 2))
        for row in range(len(codes)):
            sums[row & 1, codes[row], 0] += statistics[k, row, 0]
            sums[row & 1, codes[row], 1] += statistics[k, row, 1]
        pull = stiffness = 0.0
        for level in range(table.shape[1]):
            curvature = sums[0, level, 1] + sums[1, level, 1]
            sums[0, level, 0] += sums[1, level, 0] + curvature * table[k, level]
            sums[0, level, 1] = curvature
            pull += sums[0, level, 0] / (curvature + RIDGE)
            stiffness += curvature / (curvature + RIDGE)
        intercept = pull / (stiffness + 1e-9)
        for level in range(table.shape[1]):
            curvature = sums[0, level, 1]
            score = (sums[0, level, 0] - curvature * intercept) / (curvature + RIDGE)
            step = min(max(score + intercept - table[k, level], -_LONGEST_STEP), _LONGEST_STEP)
            change[k, level] = step
            table[k, level] += step - intercept
            longest = max(longest, abs(step))
    _shift(codes, change, scores, statistics)
    return longest
