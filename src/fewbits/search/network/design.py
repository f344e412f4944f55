"""The network search from end to end.

The ordinary joint search shares out the bits, on a sample altered to stand for the network. The
best of its designs is then improved on the network itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from fewbits.search.fusion.rules import Tuning, fit_rule
from fewbits.search.joint.budget import Budget
from fewbits.search.joint.plan import Plan
from fewbits.search.joint.sample import FOLDS, Sample
from fewbits.search.link import Link
from fewbits.search.network.aiming import Aim
from fewbits.search.network.codewords import with_codewords
from fewbits.search.network.descent import Descent, Judged
from fewbits.search.network.network import Network, with_readings
from fewbits.search.network.nodes import Local, Node, even_levels, some_columns
from fewbits.search.network.tilting import softened, tilt_for, tilted
from fewbits.search.patterns import patterns_of

_LOSS = attrgetter("loss")
_FEWEST_ROWS = 30  # below this, held-out rows say nothing
_COLUMN_LEVELS = 16  # in the design on single columns that nodes start from
_PILOT_LEVELS = 8
_MOST_GARBLED_ROWS = 30_000


@dataclass(frozen=True)
class NetworkPlan:
    """What a fit is asked for. `plan` holds the budget by sensor."""

    plan: Plan
    columns: Sequence[Sequence[int]]  # of each sensor
    links: Sequence[Link]
    false_alarm: float | None = None

    def design(self, sample: Sample, advance: Callable[[float], None]) -> tuple[Network, Tuning]:
        """The quantizers, and how to fuse what arrives from them."""
        if sample.totals.sum() < _FEWEST_ROWS or len(np.unique(sample.folds)) < FOLDS:
            plain = {j: node.plain() for j, node in self._nodes(sample).items()}
            tuning = Tuning(1.0, shrinkage=1.0 if self.plan.fusion in ("auto", "table") else None)
            return self._start(sample, plain, garble=False), tuning
        sample = self._softened(sample)
        searched = self._piloted(sample)
        nodes = self._nodes(searched)
        advance(0.3)
        descent = self._descent(searched, nodes)
        starts = map(descent.judged, self._starts(searched, nodes))
        best = descent.descend(min(starts, key=_LOSS))
        advance(0.6)
        if nodes:  # better local rules may deserve other shares of the bits
            again = descent.judged(self._start(searched, best.network.local_rules))
            best = min(best, descent.descend(again), key=_LOSS)
        return self._finished(best, sample, descent), best.tuning

    def among(self, sensors: Sequence[int]) -> "NetworkPlan":
        """The plan for some of the sensors, each read as one column."""
        budget = replace(
            self.plan.budget, levels=tuple(self.plan.budget.levels[j] for j in sensors)
        )
        columns, links = [[i] for i in range(len(sensors))], [self.links[j] for j in sensors]
        return NetworkPlan(replace(self.plan, budget=budget), columns, links, self.false_alarm)

    def refined(self, network: Network, tuning: Tuning, sample: Sample) -> Network:
        """The network with its cuts settled on a larger sample of its sensors' readings."""
        sample = self._softened(sample)
        network = Network(sample, network.maps, network.channels, {})
        if self.false_alarm is not None:
            network = Aim(self.false_alarm, sample, tuning).retilted(network)
        descent = self._descent(network.sample, {})
        best = descent.descend(descent.judged(network, tuning))
        return self._finished(best, sample, descent)

    @property
    def _is_noisy(self) -> bool:
        return not all(link.is_perfect for link in self.links)

    def _softened(self, sample: Sample) -> Sample:
        if self.false_alarm is None:
            return sample
        return softened(sample, self.false_alarm, self.plan.objective)

    def _descent(self, sample: Sample, nodes: Mapping[int, Node]) -> Descent:
        rows = sample.totals.sum() if self.false_alarm is None else 2 * sample.totals.min()
        return Descent(self.plan, {j: node for j, node in nodes.items() if node.parts}, rows)

    def _nodes(self, sample: Sample) -> dict[int, Node]:
        """The sensors that have several columns and may send something."""
        budget, levels = self.plan.budget, np.ones(len(sample.sizes), np.intp)
        wanted = [j for j, own in enumerate(self.columns) if len(own) > 1 and budget.levels[j] > 1]
        if not wanted:
            return {}
        for own, most in zip(self.columns, budget.levels, strict=True):
            levels[list(own)] = min(most, _COLUMN_LEVELS)
        by_column = Budget(tuple(levels.tolist()), budget.total)
        by_column = by_column.capped(sum((most - 1).bit_length() for most in by_column.levels))
        design, _ = replace(self.plan, budget=by_column).design(sample, lambda done: None)
        return {j: Node(sample, self.columns[j], design) for j in wanted}

    def _starts(self, sample: Sample, nodes: Mapping[int, Node]) -> list[Network]:
        """Nodes start from their own opinions, and from columns that are useful only together."""
        alone = {j: node.alone() if node.parts else node.plain() for j, node in nodes.items()}
        plain = {j: node.plain() for j, node in nodes.items() if node.chosen}
        starts = [self._start(sample, alone)]
        if plain:
            starts.append(self._start(sample, alone | plain))
        elif self._is_noisy:
            starts.append(self._start(sample, alone, garble=False))
        return starts

    def _start(
        self, sample: Sample, local_rules: Mapping[int, Local], *, garble: bool = True
    ) -> Network:
        sample = with_readings(some_columns(sample, [own[0] for own in self.columns]), local_rules)
        searched = _garbled(sample, self.links) if garble and self._is_noisy else sample
        maps, _ = self.plan.design(searched, lambda done: None)
        maps, channels = with_codewords(
            sample, dict(sorted(maps.items())), self.links, self.plan.budget
        )
        return Network(sample, maps, channels, local_rules).tidied()

    def _piloted(self, sample: Sample) -> Sample:
        """The sample tilted for the false-alarm rate, as a rough additive fit suggests."""
        if self.false_alarm is None:
            return sample
        usable = zip(self.columns, self.plan.budget.levels, strict=True)
        maps = {
            j: even_levels(sample, j, _PILOT_LEVELS)
            for own, most in usable
            if most > 1
            for j in own
        }
        patterns = patterns_of(sample, maps)
        rule = fit_rule(patterns, Tuning(8.0), sample.seed)
        return tilted(sample, tilt_for(rule, patterns, self.false_alarm))

    def _finished(self, judged: Judged, untilted: Sample, descent: Descent) -> Network:
        if self.false_alarm is None or not judged.network.maps:
            return descent.finished(judged)
        return Aim(self.false_alarm, untilted, judged.tuning).reached(judged.network, descent)


def _garbled(sample: Sample, links: Sequence[Link]) -> Sample:
    """Swap readings for those of random rows, which destroys about as much as the links do."""
    rng, total = np.random.default_rng(sample.seed), sample.totals.sum()
    copies = (
        np.rint(sample.weights * min(_MOST_GARBLED_ROWS / total, 1)).astype(np.intp).clip(min=1)
    )
    rows = np.arange(sample.rows).repeat(copies)
    ranks = sample.ranks.take(rows, axis=1)
    for column, link in zip(ranks, links, strict=True):
        swapped = rng.random(len(rows)) >= (1 - 2 * link.flip) * np.sqrt(1 - link.dropout)
        column[swapped] = rng.permutation(column)[swapped]
    weights = (sample.weights / copies)[rows]
    return replace(
        sample, ranks=ranks, labels=sample.labels[rows], weights=weights, folds=sample.folds[rows]
    )
