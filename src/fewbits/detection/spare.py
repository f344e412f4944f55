"""Take back the cuts that an objective does not need, and spend them on information.

Splitting a level never raises a risk, so this breaks ties and costs the objective nothing.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.detection.evidence import NOTHING, RatioLaw, each_rest, log_ratio
from fewbits.detection.ladder import CutRule, LadderRuns, RatioLadder
from fewbits.detection.nodes import SensorNode, outputs_of
from fewbits.detection.objectives import INFORMATION, DesignObjective
from fewbits.detection.polish import polish
from fewbits.detection.responses import NOISE, best_bounds
from fewbits.search.link import Link

_SLIVER = 1e-7  # the most mass that an interval can have and be an artefact of the grid


def spend_spare_levels(
    nodes: Sequence[SensorNode], rules: Sequence[CutRule], objective: DesignObjective
) -> list[CutRule]:
    """Equally good rules that use their levels, numbered by likelihood ratio if no bits flip."""
    outputs, spent = outputs_of(nodes, rules), []
    for j, rest in enumerate(each_rest(outputs)):
        spent.append(_respent(nodes[j], rules[j], objective, rest))
        outputs[j] = nodes[j].output(spent[j])
    return spent


def _respent(
    node: SensorNode, rule: CutRule, objective: DesignObjective, rest: RatioLaw
) -> CutRule:
    value = float(objective.total(node.output(rule), rest))

    def is_as_good(received: Floats) -> bool:
        return float(objective.total(received, rest)) <= value + 10 * NOISE * abs(value)

    if node.is_continuous:
        rule = _simplified(node, rule, _without_slivers, is_as_good)
    if node.link.flip:
        return rule
    rule = _ranked(node, _simplified(node, _ranked(node, rule), _merged_levels, is_as_good))
    for levels in range(node.levels, rule.words.max() + 1, -1):
        finer = _refined(SensorNode(node.reading, levels, Link()), rule)
        if is_as_good(node.output(finer)):
            return _ranked(node, finer)
    return rule


def _simplified(
    node: SensorNode,
    rule: CutRule,
    simpler: Callable[[Floats, Ints], Iterator[Ints]],
    is_as_good: Callable[[Floats], bool],
) -> CutRule:
    """Take simpler words for the intervals for as long as some are as good."""
    while True:
        masses = node.reading.interval_masses(rule.cuts)
        options = simpler(masses, rule.words)
        words = next((w for w in options if is_as_good(node.received(masses, w))), None)
        if words is None:
            return rule
        rule = CutRule(rule.cuts, words).joined()


def _without_slivers(masses: Floats, words: Ints) -> Iterator[Ints]:
    for k in np.flatnonzero(masses.max(axis=0) < _SLIVER):
        for neighbour in (k - 1, k + 1):
            if 0 <= neighbour < len(words):
                yield np.where(np.arange(len(words)) == k, words[neighbour], words)


def _merged_levels(_: Floats, words: Ints) -> Iterator[Ints]:
    for level in range(1, words.max() + 1):
        yield words - (words >= level)


def _ranked(node: SensorNode, rule: CutRule) -> CutRule:
    """The rule with the words that it uses renumbered in order of likelihood ratio."""
    used, words = np.unique(rule.words, return_inverse=True)
    masses = node.reading.interval_masses(rule.cuts)
    llr = log_ratio(np.array([np.bincount(words, row, len(used)) for row in masses]))
    return CutRule(rule.cuts, llr.argsort(kind="stable").argsort()[words])


def _refined(node: SensorNode, rule: CutRule) -> CutRule:
    """The most informative rule that keeps these cuts and has at most the node's levels."""
    reading = node.reading.split_at(rule.cuts)
    section = rule.words[rule.cuts.searchsorted(np.append(-np.inf, reading.edges), side="right")]
    ladder = RatioLadder(reading.edges, reading.masses, reading.llr, section)
    kept = np.bincount(section).cumsum()[:-1]
    spread = np.union1d(ladder.candidates(max(96, 2 * node.levels)), kept)
    bounds = kept
    for _ in range(4):
        positions = np.union1d(spread, ladder.around(bounds))
        found = best_bounds(ladder, positions, _information, node.levels, kept)
        if node.is_continuous or np.array_equal(found, bounds):
            break
        bounds = found
    finer = ladder.rule(LadderRuns(found, np.arange(node.levels)))
    return polish([node], [finer], INFORMATION, 50 + 10 * node.levels, kept=rule.cuts)[0]


def _information(masses: Floats) -> Floats:
    return INFORMATION.cells(masses, NOTHING)
