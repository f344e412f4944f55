"""Choose a kind of design and a fusion rule on rows that neither of them has seen."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from fewbits.search.joint.budget import bits_spent
from fewbits.search.joint.designs import Brief, Family, additive_designs, table_designs
from fewbits.search.joint.logistic import probabilities
from fewbits.search.joint.patterns import patterns_of
from fewbits.search.joint.rules import Recipe, Split, Trial, best_trial
from fewbits.search.joint.sample import FOLDS, Maps, Sample
from fewbits.search.joint.tune import T
from fewbits.threads import thread_map

_HELD_OUT_ROWS = 8000  # enough to choose by; more folds than this needs are not run
_FEWEST_ROWS = 30  # below this, held-out rows say nothing
_KICKS = T("kicks",8)


class Option(NamedTuple):
    score: float
    family: Family
    generous: bool
    recipe: Recipe


def choose(
    sample: Sample, brief: Brief, kinds: Collection[str], advance: Callable[[float], None]
) -> tuple[Maps, Recipe]:
    """Run each whole search without a fold, test it on that fold, and run the winner on all."""
    families = [additive_designs] if kinds == ("additive",) else [additive_designs, table_designs]
    if sample.totals.sum() < _FEWEST_ROWS or len(np.unique(sample.folds)) < FOLDS:
        recipe = Recipe(1.0, shrinkage=1.0 if "table" in kinds else None)
        return families[-1](sample, brief._replace(kicks=_KICKS))[0], recipe
    folds = range(int(np.clip(np.ceil(FOLDS * _HELD_OUT_ROWS / sample.rows - 0.5), 1, FOLDS)))
    parts = [(sample.subset(sample.folds != f), sample.subset(sample.folds == f)) for f in folds]
    runs = [(family, train) for family in families[::-1] for train, _ in parts]
    found = dict(zip(((family, id(train)) for family, train in runs), thread_map(lambda run: run[0](run[1], brief), runs), strict=True))
    advance(0.4)
    candidates = []
    for family in families:
        designs = [found[family, id(train)] for train, _ in parts]
        if any(frugal is not generous for frugal, generous in designs):
            candidates.append((family, False, [frugal for frugal, _ in designs]))
        candidates.append((family, True, [generous for _, generous in designs]))

    def judged(candidate: tuple[Family, bool, list[Maps]]) -> Option:
        family, generous, designs = candidate
        pairs = zip(designs, parts, strict=True)
        splits = [Split(patterns_of(train, m), patterns_of(test, m)) for m, (train, test) in pairs]
        trial = best_trial(splits, kinds, sample.seed)
        score = _score(trial, splits, brief.seeks_error and brief.budget.total <= 8)
        return Option(score * (1 + T("bitcost",1e-4) * np.mean([bits_spent(m) for m in designs])), family, generous, trial.recipe)

    options = thread_map(judged, candidates[::-1])[::-1]
    best = min(options, key=lambda option: option.score)
    advance(0.7)
    maps = best.family(sample, brief._replace(kicks=_KICKS))[best.generous]
    return maps, best.recipe._replace(trees=best.recipe.trees * 5 // 4)


def _score(trial: Trial, splits: list[Split], seeks_error: bool) -> float:
    """Squared error, which is steady, and where the loss seeks it the error too."""
    total = 0.0
    for scores, (_, held_out) in zip(trial.scores, splits, strict=True):
        chances, masses = probabilities(scores), held_out.masses
        total += np.sum(masses * (1 - 2 * chances + (chances**2).sum(axis=0)))
        if seeks_error:
            total += T("werr",1.)*(masses.sum() - np.take_along_axis(masses, chances.argmax(axis=0)[None], 0).sum())
    return float(total)
