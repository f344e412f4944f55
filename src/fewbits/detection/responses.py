"""One sensor's best quantizer on its ladder while the other sensors stay as they are."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.detection.evidence import NOTHING, RatioLaw
from fewbits.detection.ladder import LadderRuns, RatioLadder
from fewbits.detection.nodes import SensorNode
from fewbits.detection.objectives import INFORMATION, CellSum, DesignObjective

NOISE = 1e-13  # a smaller relative change in an objective is rounding
_MOST_CELLS = 2**17  # in one batch of alternatives


def best_bounds(
    ladder: RatioLadder, positions: Ints, cost: Callable[[Floats], Floats], levels: int, kept: Ints
) -> Ints:
    """The cheapest split into runs, by dynamic programming. Runs that gain nothing stay empty.

    Bounds come from the sorted `positions`, and no run crosses one of those `kept`.
    """
    starts, stops = np.triu_indices(len(positions), 1)
    sections = kept.searchsorted(positions, "right"), kept.searchsorted(positions, "left")
    allowed = sections[0][starts] == sections[1][stops]
    starts, stops = starts[allowed], stops[allowed]
    costs = cost(ladder.tails.between(positions[starts], positions[stops]))
    table = np.full((len(positions), len(positions)), np.inf)
    table[stops, starts] = costs
    least, choices, every = table[:, 0], [], np.arange(len(positions))
    for _ in range(levels - 1):
        totals = table + least
        start = totals.argmin(axis=1)
        longer = totals[every, start]
        gains = longer + NOISE * np.abs(longer) < least
        choices.append(np.where(gains, start, every))
        least = np.where(gains, longer, least)
    bounds = [len(positions) - 1]
    for choice in reversed(choices):
        bounds.append(choice[bounds[-1]])
    return positions[[0, *reversed(bounds)]]


def best_runs(
    node: SensorNode, cost: CellSum, rest: RatioLaw, near: LadderRuns | None = None
) -> LadderRuns:
    """The best quantizer for a perfect link, among spread positions and those `near` another."""
    ladder = node.reading.ladder
    positions = ladder.candidates(max(2 * node.levels, 96 if rest is NOTHING else 32))
    if near is not None:
        positions = np.union1d(positions, ladder.around(near.bounds[1:-1]))
    bounds = best_bounds(
        ladder, positions, lambda masses: cost.sketch(masses, rest), node.levels, positions[:0]
    )
    return LadderRuns(bounds, np.arange(node.levels) if near is None else near.words)


def respond(
    node: SensorNode, runs: LadderRuns, objective: DesignObjective, rest: RatioLaw
) -> LadderRuns:
    """The best of several proposals, or `runs` itself if none improves on it."""
    received = node.output(runs)
    tangent = objective.tangent(received, rest)
    proposals = [runs, best_runs(node, tangent, rest, runs)]
    if node.link.flip:
        proposals.append(_cheapest_words(node, runs, tangent.slopes(received, rest)))
    # The program is exact only for a plain sum over cells, so other cases also try small changes.
    if node.link.flip or (rest.exact and not node.is_continuous):
        changes = list(_changes(node, runs))
        proposals += changes[:: 1 + len(changes) * received.size * len(rest.llr) // _MOST_CELLS]
    batch = LadderRuns(*map(np.array, zip(*proposals, strict=True)))
    return proposals[preferred(node.output(batch), objective, rest)]


def preferred(received: Floats, objective: DesignObjective, rest: RatioLaw) -> int:
    """The best alternative. A tie goes to the more informative one, and then to the first."""
    values = objective.total(received, rest)
    tied = np.flatnonzero(values <= values.min() + NOISE * abs(values.min()))
    if len(tied) == 1:
        return int(tied[0])
    costs = INFORMATION.total(received[:, tied], NOTHING)
    return int(tied[np.argmax(costs <= costs.min() * (1 + NOISE))])


def _cheapest_words(node: SensorNode, runs: LadderRuns, slopes: Floats) -> LadderRuns:
    """Send for each atom the word that costs least under the present fusion."""
    prices = (slopes @ node.channel.T)[:, runs.words]
    order = np.argsort(prices[0] - prices[1], kind="stable")
    cheapest = (node.reading.ladder.masses.T @ prices[:, order]).argmin(axis=1)
    counts = np.bincount(cheapest, minlength=node.levels)
    return LadderRuns(np.append(0, counts.cumsum()), runs.words[order])


def _changes(node: SensorNode, runs: LadderRuns) -> Iterator[LadderRuns]:
    """Quantizers with one bound moved, or with two words exchanged."""
    for k, positions in enumerate(node.reading.ladder.around(runs.bounds[1:-1]), start=1):
        for position in set(positions.tolist()) - {runs.bounds[k]}:
            bounds = runs.bounds.copy()
            bounds[k] = position
            yield LadderRuns(np.sort(bounds), runs.words)
    for a, b in combinations(range(node.words if node.link.flip else 0), 2):
        exchange = np.arange(node.words)
        exchange[[a, b]] = b, a
        yield LadderRuns(runs.bounds, exchange[runs.words])
