"""Choose a kind of design and a fusion rule on rows that neither of them has seen."""

from collections.abc import Callable, Collection
from itertools import product
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats
from fewbits.search.fusion.logistic import probabilities
from fewbits.search.fusion.rules import Split, Tuning, best_trial
from fewbits.search.joint.budget import bits_spent
from fewbits.search.joint.designs import (
    DENSE_BITS,
    NO_DESIGNS,
    Designs,
    Family,
    Goal,
    additive_designs,
    table_designs,
)
from fewbits.search.joint.sample import FOLDS, Maps, Sample
from fewbits.search.patterns import patterns_of
from fewbits.threads import thread_map

_HELD_OUT_ROWS = 8000  # enough to choose by; more folds than this takes are not run
_FEWEST_ROWS = 30  # below this, held-out rows say nothing
_KICKS = 8
# A near tie goes to the smaller design. The cost is in average rows' scores, times the root of the
# bits, as the luck in a held-out score is.
_BIT_COST = 0.6


class Option(NamedTuple):
    family: Family
    large: bool
    tuning: Tuning
    score: float
    errors: Floats  # on each fold

    def pick(self, designs: Designs) -> Maps:
        return designs.large if self.large else designs.small


class CrossValidation:
    """Runs each whole search without a fold, and tests it on that fold.

    Each call starts from the designs of the one before, so budgets must come in rising order.
    """

    def __init__(self, sample: Sample, kinds: Collection[str], folds: int = FOLDS) -> None:
        self.kinds, self.seed = kinds, sample.seed
        self.trains = [sample.subset(sample.folds != fold) for fold in range(folds)]
        self.tests = [sample.subset(sample.folds == fold) for fold in range(folds)]
        self.designs = dict.fromkeys(product(_families(kinds), self.trains), NO_DESIGNS)

    def best(self, goal: Goal) -> Option:
        found = thread_map(lambda run: run[0](run[1], goal, self.designs[run]), self.designs)
        self.designs = dict(zip(self.designs, found, strict=True))
        rivals = [(family, True) for family in _families(self.kinds)] + [
            (family, False)
            for family in _families(self.kinds)
            if any(small is not large for small, large in self._of(family))
        ]
        counts_errors = goal.seeks_error and goal.budget.total <= DENSE_BITS
        options = thread_map(lambda rival: self._tested(*rival, counts_errors), rivals)
        return min(options, key=lambda option: option.score)

    def _of(self, family: Family) -> list[Designs]:
        return [self.designs[family, train] for train in self.trains]

    def _tested(self, family: Family, large: bool, counts_errors: bool) -> Option:
        """The score is the squared error, which is steady, plus the error where cuts sought it."""
        designs = [both.large if large else both.small for both in self._of(family)]
        splits = [
            Split(patterns_of(train, maps), patterns_of(test, maps))
            for maps, train, test in zip(designs, self.trains, self.tests, strict=True)
        ]
        trial = best_trial(splits, self.kinds, self.seed)
        score, errors = 0.0, []
        for scores, (_, held_out) in zip(trial.scores, splits, strict=True):
            chances, masses = probabilities(scores), held_out.masses
            wrong = masses.sum() - np.take_along_axis(masses, chances.argmax(axis=0)[None], 0).sum()
            score += np.sum(masses * (1 - 2 * chances + (chances**2).sum(axis=0)))
            score += wrong * counts_errors
            errors.append(wrong / masses.sum())
        rows = sum(test.totals.sum() for test in self.tests)
        score *= 1 + _BIT_COST * np.sqrt(np.mean([bits_spent(maps) for maps in designs])) / rows
        return Option(family, large, trial.tuning, float(score), np.array(errors))


def can_hold_out(sample: Sample) -> bool:
    return bool(sample.totals.sum() >= _FEWEST_ROWS and len(np.unique(sample.folds)) == FOLDS)


def choose(
    sample: Sample, goal: Goal, kinds: Collection[str], advance: Callable[[float], None]
) -> tuple[Maps, Tuning]:
    """The design and tuning that the winner of the cross-validation gives on the whole sample."""
    thorough = goal._replace(kicks=_KICKS)
    if not can_hold_out(sample):
        tuning = Tuning(1.0, shrinkage=1.0 if "table" in kinds else None)
        return _families(kinds)[0](sample, thorough, NO_DESIGNS).small, tuning
    folds = min(max(round(FOLDS * _HELD_OUT_ROWS / sample.rows), 1), FOLDS)
    best = CrossValidation(sample, kinds, folds).best(goal)
    advance(0.6)
    maps = best.pick(best.family(sample, thorough, NO_DESIGNS))
    # Half as many rows again bear a few more trees.
    return maps, best.tuning._replace(trees=best.tuning.trees * 5 // 4)


def _families(kinds: Collection[str]) -> list[Family]:
    return [additive_designs] if set(kinds) == {"additive"} else [table_designs, additive_designs]
