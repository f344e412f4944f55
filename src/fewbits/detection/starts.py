"""Where the search begins."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations, product

import numpy as np

from fewbits.arrays import Floats
from fewbits.detection.evidence import NOTHING, combined
from fewbits.detection.ladder import LadderRuns
from fewbits.detection.nodes import SensorNode, first_and_rest, outputs_of
from fewbits.detection.objectives import Affinity, DesignObjective
from fewbits.detection.responses import best_runs, preferred, respond

Arrangement = list[LadderRuns]  # a quantizer for each node

# Limits of the exhaustive search: on the last node's quantizers, on the convolutions that the
# others need, and on the arithmetic.
_MOST_OPTIONS = 3000
_MOST_CONVOLUTIONS = 12_000
_MOST_CELLS = 2 * 10**7
_SCAN = 21


def each_alone(nodes: Sequence[SensorNode], s: float = 0.5) -> Arrangement:
    """Each node's best quantizer for an affinity, which the other nodes have no bearing on."""
    best = {}
    for node in dict.fromkeys(nodes):
        runs = best_runs(node, Affinity(s), NOTHING)
        for _ in range(20):
            before, runs = runs, respond(node, runs, Affinity(s), NOTHING)
            if runs is before:
                break
        best[node] = runs
    return [best[node] for node in nodes]


def shifted(nodes: Sequence[SensorNode], layout: Arrangement, shift: float) -> Arrangement:
    """Every node made more reluctant to report the positive class, or less if negative."""
    return [
        node.reading.ladder.moved(runs, shift) for node, runs in zip(nodes, layout, strict=True)
    ]


def aimed(
    nodes: Sequence[SensorNode], layout: Arrangement, false_alarm: float
) -> list[Arrangement]:
    """Designs that meet the rate by alarming if any node sends its top level, or if all do."""

    def topped(node: SensorNode, runs: LadderRuns, rate: float) -> LadderRuns:
        top = np.count_nonzero(node.reading.ladder.tails.above[0] > rate)
        bounds = np.concatenate([np.minimum(runs.bounds[:-2], top), [top], runs.bounds[-1:]])
        return LadderRuns(bounds, runs.words)

    rates = dict.fromkeys([false_alarm / len(nodes), false_alarm ** (1 / len(nodes))])
    return [[topped(*pair, rate) for pair in zip(nodes, layout, strict=True)] for rate in rates]


def best_shifts(
    nodes: Sequence[SensorNode], layout: Arrangement, objective: DesignObjective, count: int
) -> list[Arrangement]:
    """The best local optima among shifts of all nodes together, best first.

    Each optimum goes with another fusion, such as k votes of n, and no change to one node leads
    from one to the next. With many nodes they lie close, so the scan looks again near the best.
    """

    def values(shifts: Floats) -> Floats:
        networks = (first_and_rest(nodes, shifted(nodes, layout, shift)) for shift in shifts)
        return np.array([objective.total(*network) for network in networks])

    coarse = np.sinh(np.linspace(-2.2, 2.2, _SCAN))
    found = values(coarse)
    fine = coarse[found.argmin()] + np.linspace(-0.3, 0.3, _SCAN - 1)
    order = np.argsort(np.append(coarse, fine))
    shifts, found = np.append(coarse, fine)[order], np.append(found, values(fine))[order]
    padded = np.pad(found, 1, constant_values=np.inf)
    dips = np.flatnonzero((found < padded[:-2]) & (found <= padded[2:]))
    return [shifted(nodes, layout, shifts[k]) for k in dips[found[dips].argsort()][:count]]


def shaken(
    nodes: Sequence[SensorNode], layout: Arrangement, generator: np.random.Generator
) -> Arrangement:
    """A random design around this one."""
    strength, result = generator.choice([0.25, 0.5, 1.0]), []
    for node, runs in zip(nodes, layout, strict=True):
        shift = strength * (generator.normal() + generator.normal(size=node.levels - 1) / 2)
        bounds, words = node.reading.ladder.moved(runs, shift)
        if node.link.flip and generator.random() < 0.5:
            words = generator.permutation(node.words)[: node.levels]
        result.append(LadderRuns(bounds, words))
    return result


def exhaustive(nodes: Sequence[SensorNode], objective: DesignObjective) -> Arrangement | None:
    """The best of all designs for discrete readings, or None if there are too many."""
    counts = [_count(node) for node in nodes]
    last = counts.index(max(counts))
    others = [node for j, node in enumerate(nodes) if j != last]
    kinds = {node: others.count(node) for node in others}
    if any(node.is_continuous for node in nodes) or counts[last] > _MOST_OPTIONS:
        return None
    rests = math.prod(math.comb(_count(node) + n - 1, n) for node, n in kinds.items())
    cells = min(math.prod(node.channel.shape[1] for node in others), 1024) * nodes[last].words ** 2
    if rests * len(nodes) > _MOST_CONVOLUTIONS or rests * counts[last] * cells > _MOST_CELLS:
        return None
    options = list(_options(nodes[last]))
    received = nodes[last].output(LadderRuns(*map(np.array, zip(*options, strict=True))))
    best, least = None, np.inf
    for choice in product(
        *(combinations_with_replacement(_options(k), n) for k, n in kinds.items())
    ):
        waiting = {node: iter(chosen) for node, chosen in zip(kinds, choice, strict=True)}
        layout = [next(waiting[node]) for node in others]
        rest = combined(outputs_of(others, layout))
        pick = preferred(received, objective, rest)
        value = float(objective.total(received[:, pick], rest))
        if value < least:
            best, least = [*layout[:last], options[pick], *layout[last:]], value
    return best


def _count(node: SensorNode) -> int:
    """How many quantizers `_options` lists."""
    size, inner = node.reading.ladder.size, node.levels - 1
    if node.link.flip:
        return math.comb(size + inner - 1, inner) * math.perm(node.words - 1, inner)
    return math.comb(size - 1, min(inner, size - 1))


def _options(node: SensorNode) -> Iterator[LadderRuns]:
    """Every quantizer that could be best. Only flips can make it pay to leave a word unused."""
    size, inner = node.reading.ladder.size, node.levels - 1
    if not node.link.flip:
        for bounds in combinations(range(1, size), min(inner, size - 1)):
            ends = [size] * (node.levels - len(bounds))
            yield LadderRuns(np.array([0, *bounds, *ends]), np.arange(node.levels))
        return
    for bounds in combinations_with_replacement(range(1, size + 1), inner):
        for words in permutations(range(1, node.words), inner):
            yield LadderRuns(np.array([0, *bounds, size]), np.array([0, *words]))
