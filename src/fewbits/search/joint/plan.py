"""The joint search from end to end.

Structure is found under smooth losses, on which a search can make headway, and then the cuts and
the fusion rule are finished on the loss that was asked for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fewbits.search.fusion.discriminants import (
    Discriminant,
    best_scale,
    summed_discriminant,
    table_discriminant,
)
from fewbits.search.fusion.objective import Objective
from fewbits.search.fusion.rules import MAX_TABLE_BITS, Rule, Split, Tuning, best_trial, fit_rule
from fewbits.search.joint.budget import Budget, levels_of
from fewbits.search.joint.designs import DENSE_BITS, NO_DESIGNS, Goal, table_designs
from fewbits.search.joint.finish import CutMoves
from fewbits.search.joint.least_risk import least_risk_table, settled_table
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.selection import choose
from fewbits.search.patterns import Patterns, patterns_of

FUSIONS = {
    "auto": ("additive", "table", "tables"),
    "table": ("table",),
    "additive": ("additive",),
    "tables": ("tables",),
}

_FULL_TABLE = Tuning(ridge=1.0, shrinkage=1.0)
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

    def design(self, sample: Sample, advance: Callable[[float], None]) -> tuple[Maps, Tuning]:
        """The quantizers, and how to fuse their codes."""
        goal = Goal(self.budget, self.objective.seeks_error)
        if self.fusion == "table":
            budget = self.budget.capped(MAX_TABLE_BITS)
            maps = table_designs(sample, Goal(budget, goal.seeks_error, kicks=8), NO_DESIGNS).large
            advance(0.7)
            maps = least_risk_table(sample, maps, budget, self.objective)
            return dict(sorted(maps.items())), _FULL_TABLE
        maps, tuning = choose(sample, goal, FUSIONS[self.fusion], advance)
        cells = math.prod(map(levels_of, maps.values()))
        filled = cells * _ROWS_A_CELL <= sample.totals.sum() and cells <= _MOST_SETTLED_CELLS
        if len(maps) <= 1 or (filled and self.fusion == "auto"):
            maps = settled_table(sample, maps, self.budget, self.objective)
        else:
            moves = self.cut_moves(sample, maps, tuning, sample.totals.sum())
            ranks = {j: sample.ranks[j] for j in maps}
            maps = moves.moved(moves.changes(ranks, sample.labels, sample.weights), sample)
        return dict(sorted(maps.items())), tuning

    def cut_moves(self, sample: Sample, maps: Maps, tuning: Tuning, rows: float) -> CutMoves:
        """The means to refine a design's cuts on so many rows."""
        patterns = patterns_of(sample, maps)
        rule = fit_rule(patterns, tuning, sample.seed)
        scale = None if self._is_table(rule) else best_scale(rule, patterns, self.objective)
        return CutMoves.near(sample, maps, rule, self.objective, scale, rows)

    def rule_for(self, split: Split, whole: Patterns, seed: int) -> Rule:
        """Choose the fusion rule afresh, for when there are far more rows than the sample had."""
        if self.fusion == "table":
            return fit_rule(whole, _FULL_TABLE, seed)
        trial = best_trial([split], FUSIONS[self.fusion], seed)
        if trial.tuning.trees and len(whole.codes) > _MOST_REFITTED_PATTERNS:
            return trial.rules[0]
        return fit_rule(whole, trial.tuning, seed)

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
