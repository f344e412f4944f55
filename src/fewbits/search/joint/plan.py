"""The joint search from end to end.

Structure is found under smooth losses, on which a search can make headway, and then the cuts and
the fusion rule are finished on the loss that was asked for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fewbits.search.joint.budget import Budget, levels_of
from fewbits.search.joint.cuts import CutMoves
from fewbits.search.joint.designs import DENSE_BITS, NO_DESIGNS, Brief, table_designs
from fewbits.search.joint.discriminants import (
    Discriminant,
    best_scale,
    summed_discriminant,
    table_discriminant,
)
from fewbits.search.joint.objective import Objective
from fewbits.search.joint.patterns import Patterns, patterns_of
from fewbits.search.joint.rules import MAX_TABLE_BITS, Recipe, Rule, Split, best_trial, fit_rule
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.selection import choose
from fewbits.search.joint.settling import least_risk_table, settled_table

FUSIONS = {
    "auto": ("additive", "table", "tables"),
    "table": ("table",),
    "additive": ("additive",),
    "tables": ("tables",),
}

_FULL_TABLE = Recipe(ridge=1.0, shrinkage=1.0)
# A small, well-filled table can judge its own cuts. A larger one would gain by making thin cells.
_MOST_SETTLED_CELLS = 32
_ROWS_A_CELL = 60
_MOST_REFITTED_PATTERNS = 10_000


@dataclass(frozen=True)
class Plan:
    """What a fit is asked for, and the steps that it takes."""

    budget: Budget
    fusion: str
    objective: Objective

    def design(self, sample: Sample, advance: Callable[[float], None]) -> tuple[Maps, Recipe]:
        """The quantizers, and how to fuse their codes."""
        brief = Brief(self.budget, self.objective.seeks_error)
        if self.fusion == "table":
            budget = self.budget.capped(MAX_TABLE_BITS)
            maps = table_designs(
                sample, Brief(budget, brief.seeks_error, kicks=8), NO_DESIGNS
            ).generous
            advance(0.7)
            maps = least_risk_table(sample, maps, budget, self.objective)
            return dict(sorted(maps.items())), _FULL_TABLE
        maps, recipe = choose(sample, brief, FUSIONS[self.fusion], advance)
        cells = math.prod(map(levels_of, maps.values()))
        filled = cells * _ROWS_A_CELL <= sample.totals.sum() and cells <= _MOST_SETTLED_CELLS
        if len(maps) <= 1 or (filled and self.fusion == "auto"):
            maps = settled_table(sample, maps, self.budget, self.objective)
        else:
            moves = self.cut_moves(sample, maps, recipe, sample.totals.sum())
            ranks = {j: sample.ranks[j] for j in maps}
            maps = moves.moved(moves.changes(ranks, sample.labels, sample.weights), sample)
        return dict(sorted(maps.items())), recipe

    def cut_moves(self, sample: Sample, maps: Maps, recipe: Recipe, rows: float) -> CutMoves:
        """The means to refine a design's cuts on so many rows."""
        patterns = patterns_of(sample, maps)
        rule = fit_rule(patterns, recipe, sample.seed)
        scale = None if self._is_table(rule) else best_scale(rule, patterns, self.objective)
        return CutMoves.near(sample, maps, rule, self.objective, scale, rows)

    def rule_for(self, split: Split, whole: Patterns, seed: int) -> Rule:
        """Choose the fusion rule afresh, for when there are far more rows than the sample had."""
        if self.fusion == "table":
            return fit_rule(whole, _FULL_TABLE, seed)
        trial = best_trial([split], FUSIONS[self.fusion], seed)
        if trial.recipe.trees and len(whole.codes) > _MOST_REFITTED_PATTERNS:
            return trial.rules[0]
        return fit_rule(whole, trial.recipe, seed)

    def discriminant(self, rule: Rule, patterns: Patterns) -> Discriminant:
        finish = table_discriminant if self._is_table(rule) else summed_discriminant
        return finish(
            rule, patterns, self.objective, empirical=self.fusion in ("table", "additive")
        )

    def _is_table(self, rule: Rule) -> bool:
        """Whether to keep the rule as one table, because it is one or is no larger as one."""
        if rule.cells is not None or len(rule.levels) <= 1:
            return True
        size = max(2**DENSE_BITS, sum(tree.scores.shape[1] for tree in rule.trees))
        return self.fusion == "auto" and math.prod(rule.levels) <= min(size, 2**MAX_TABLE_BITS)
