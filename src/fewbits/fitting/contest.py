"""Let the loss that was asked for overrule the design that smooth losses led to.

A rival is finished only if it promises less risk than luck explains, and kept only if it delivers.
That margin vanishes as the rows grow, so the fit is in the end no worse than any one sensor's rule.
"""

import math
from dataclasses import replace

from fewbits.fitting.finisher import Finished, Finisher
from fewbits.search.fusion.discriminants import table_discriminant
from fewbits.search.fusion.rules import MAX_TABLE_BITS, fit_rule
from fewbits.search.joint.budget import Maps, bits_spent
from fewbits.search.joint.designs import DENSE_BITS
from fewbits.search.joint.plan import Plan
from fewbits.search.joint.rivals import around, best_sensor, luck, recut
from fewbits.search.network.network import Network

_MOST_RECUTS = 3


def contested(finisher: Finisher, best: Finished) -> Finished:
    plan, sample = finisher.plan, best.network.sample
    objective, budget, settings = plan.objective, plan.budget, sample.settings
    if not (settings.rivals and sample.can_hold_out):
        return best

    def wired(maps: Maps) -> Network:
        return plan.wired(sample, maps, best.network.local_rules, best.network.tuning)

    def margin(changed: Maps) -> float:
        return luck(sample, changed, best.discriminant.error, finisher.ranked.evidence.worth)

    def promises(risk: float, changed: Maps, against: float) -> bool:
        return risk + objective.height * margin(changed) < against

    def better(rival: Finished, changed: Maps) -> Finished:
        return rival if promises(rival.discriminant.risk, changed, best.discriminant.risk) else best

    anchor = best_sensor(sample, budget, objective)
    lone = wired(anchor)
    bar = objective.least_risk(lone.patterns.masses)
    is_sparse = plan.fusion == "table" and bits_spent(best.network.maps) > DENSE_BITS
    if is_sparse and promises(bar, anchor, _held_out_risk(finisher, best.network)):
        dense = replace(finisher, plan=replace(plan, budget=budget.capped(DENSE_BITS)))
        return contested(dense, dense.finished(dense.plan.network(finisher.ranked.sample)))

    # First the same design with sharper scores, unless its decisions are what is wrong.
    if promises(bar, anchor, best.discriminant.risk) and not promises(
        bar, anchor, _decided(plan, best)
    ):
        best = _sharpened(plan, best, margin({}))
    # Then the one sensor's cuts with the other sensors about them, and last that sensor alone.
    if anchor and promises(bar, anchor, best.discriminant.risk):
        left = budget.capped(budget.total - lone.bits + bits_spent(anchor))
        maps = around(sample, anchor, best.network.maps, best.rule, left)
        best = better(finisher.finished(wired(maps), sharp=True), anchor)
    if anchor and promises(bar, anchor, _decided(plan, best)):
        best = better(finisher.finished(lone, sharp=True), anchor)

    for _ in range(_MOST_RECUTS if len(best.network.maps) > 1 else 0):
        maps, before = best.network.maps, best
        changed, risk = recut(sample, maps, best.rule, budget, objective)
        if changed and promises(risk, changed, _decided(plan, best)):
            best = better(finisher.finished(wired(maps | changed), sharp=True), changed)
        if best is before:
            break
    return best


def _sharpened(plan: Plan, finished: Finished, margin: float) -> Finished:
    """A sum of tables may reach less risk only through more errors. One table need not."""
    network, rule, patterns, before, _ = finished
    found = plan.discriminant(rule, patterns, network.sample.settings, sharp=True)
    fits = math.prod(rule.levels) * len(rule.weights) <= 2**MAX_TABLE_BITS
    if plan.fusion == "auto" and fits and found.error > before.error + margin:
        found = table_discriminant(rule, patterns, plan.objective, empirical=False)
    return finished._replace(discriminant=min(before, found, key=lambda own: own.risk))


def _decided(plan: Plan, finished: Finished) -> float:
    """The risk that a table with the same decisions would have, where only decisions count."""
    objective, found = plan.objective, finished.discriminant
    return objective.risk_at(found.error) if objective.seeks_error else found.risk


def _held_out_risk(finisher: Finisher, network: Network) -> float:
    (train, held_out), settings = finisher.splits(network)[0], network.sample.settings
    rule = finisher.plan.discriminant(
        fit_rule(train, network.tuning, settings), train, settings
    ).rule
    return finisher.plan.objective.risk(rule(held_out.codes), held_out.masses)
