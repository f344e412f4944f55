"""Let the loss that was asked for overrule the design that smooth losses led to.

A rival is finished only if it promises less risk on the sample than luck explains, and is kept only
if it delivers that on every row.
"""

from dataclasses import dataclass, replace

from fewbits.fitting.finisher import Finished, Finisher
from fewbits.search.fusion.discriminants import drawn_to_one_sensor, error_of, table_discriminant
from fewbits.search.fusion.rules import MAX_TABLE_BITS, fit_rule
from fewbits.search.joint.budget import Maps, bits_spent
from fewbits.search.joint.designs import DENSE_BITS
from fewbits.search.joint.rivals import around, best_sensor, luck, recut
from fewbits.search.network.network import Network

_MOST_RECUTS = 3


def contested(finisher: Finisher, finished: Finished) -> Finished:
    plan, sample = finisher.plan, finished.network.sample
    if not (sample.settings.rivals and sample.can_hold_out):
        return finished
    contest, budget = _Contest(finisher, finished), plan.budget
    anchor = best_sensor(sample, budget, plan.objective)
    lone = contest.wired(anchor)
    bar = plan.objective.least_risk(lone.patterns.masses) + contest.margin(anchor)

    # A table too sparse to beat one sensor on new rows gives way to a dense one.
    is_sparse = plan.fusion == "table" and finished.network.bits > DENSE_BITS
    if is_sparse and bar < _held_out_risk(finisher, finished.network):
        dense = replace(finisher, plan=replace(plan, budget=budget.capped(DENSE_BITS)))
        return contested(dense, dense.finished(dense.plan.network(finisher.ranked.sample)))

    # If the decisions are good and the risk is not, only the scores need to change.
    risk, decided = contest.risks()
    if decided <= bar < risk:
        contest.best = contest.sharpened(finished)
    # Otherwise try the one sensor's cuts with the other sensors about them, and then alone.
    if anchor and bar < risk and bar < contest.risks()[0]:
        left = budget.capped(budget.total - lone.bits + bits_spent(anchor))
        contest.offer(around(sample, anchor, finished.network.maps, finished.rule, left), anchor)
        if bar < contest.risks()[1]:
            contest.offer(anchor, anchor)

    # A cut may also be wrong where no one sensor comes near the whole.
    for _ in range(_MOST_RECUTS if len(contest.best.network.maps) > 1 else 0):
        maps = contest.best.network.maps
        changed, risk = recut(sample, maps, contest.best.rule, budget, plan.objective)
        is_promising = changed and risk + contest.margin(changed) < contest.risks()[1]
        if not (is_promising and contest.offer(maps | changed, changed)):
            break
    return contest.best


@dataclass
class _Contest:
    finisher: Finisher
    best: Finished

    def risks(self) -> tuple[float, float]:
        """On the sample: the best's risk, and that of its decisions, if only those count."""
        patterns, objective = self.best.network.patterns, self.finisher.plan.objective
        scores = self.best.discriminant.rule(patterns.codes)
        risk, error = objective.risk(scores, patterns.masses), error_of(scores, patterns.masses)
        return risk, objective.risk_at(error) if objective.seeks_error else risk

    def margin(self, changed: Maps, *, on_every_row: bool = False) -> float:
        """The risk that new cuts in these sensors may seem to save, by luck."""
        sample, evidence = self.best.network.sample, self.finisher.ranked.evidence
        rows = evidence.worth if on_every_row else sample.totals.sum()
        factors = evidence.factors * evidence.units if on_every_row else sample.factors
        found = luck(sample, changed, self.best.discriminant.error, rows / factors.max())
        return self.finisher.plan.objective.height * found

    def wired(self, maps: Maps) -> Network:
        network = self.best.network
        return self.finisher.plan.wired(network.sample, maps, network.local_rules, network.tuning)

    def offer(self, maps: Maps, changed: Maps) -> bool:
        """Finish a design, and say whether it is now the best."""
        rival = self.sharpened(self.finisher.finished(self.wired(maps)))
        bar = self.best.discriminant.risk - self.margin(changed, on_every_row=True)
        self.best = rival if rival.discriminant.risk < bar else self.best
        return self.best is rival

    def sharpened(self, finished: Finished) -> Finished:
        """A sum of tables may reach less risk only through more errors. One table need not."""
        plan, (network, rule, patterns, before, _) = self.finisher.plan, finished
        if plan.is_table(rule) or plan.objective.is_logistic:
            return finished
        margin = self.margin({}, on_every_row=True)
        found = drawn_to_one_sensor(before.rule, rule, patterns, plan.objective, margin)
        if plan.fusion == "auto" and found.error > before.error + margin / plan.objective.height:
            bits = MAX_TABLE_BITS - (len(rule.weights) - 1).bit_length()
            bits = bits * 5 // 8 if network.matrices else bits  # lost messages take room too
            other = finished
            if network.bits > bits:
                fewer = around(network.sample, {}, network.maps, rule, plan.budget.capped(bits))
                narrow = replace(self.finisher, plan=replace(plan, budget=plan.budget.capped(bits)))
                other = narrow.finished(_Contest(narrow, finished).wired(fewer))
            table = table_discriminant(other.rule, other.patterns, plan.objective, empirical=False)
            if table.risk < found.risk:
                return other._replace(discriminant=table)
        return finished._replace(discriminant=found)


def _held_out_risk(finisher: Finisher, network: Network) -> float:
    (train, held_out), settings = finisher.splits(network)[0], network.sample.settings
    rule = fit_rule(train, network.tuning, settings)
    table = finisher.plan.discriminant(rule, train, settings).rule
    return finisher.plan.objective.risk(table(held_out.codes), held_out.masses)
