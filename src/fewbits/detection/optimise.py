"""The search: descend on the ladders from several starts, then polish the best few."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fewbits.detection.evidence import each_rest
from fewbits.detection.ladder import Rule
from fewbits.detection.nodes import Node, first_and_rest, outputs_of
from fewbits.detection.objectives import CellSum, Chernoff, Objective
from fewbits.detection.operating import Misses, interpolated_miss, normal_density
from fewbits.detection.polish import polish
from fewbits.detection.responses import NOISE, respond
from fewbits.detection.spare import spend_spare_levels
from fewbits.detection.starts import Layout, best_shifts, each_alone, exhaustive, shaken, shifted


class Effort(NamedTuple):
    """Counts that bound the work. None depends on a clock, so a design can be repeated."""

    starts: int
    sweeps: int
    finalists: int
    evaluations: int

    @classmethod
    def suited_to(cls, nodes: Sequence[Node], objective: Objective) -> "Effort":
        """Few sensors have deep local optima and are cheap; many have shallow ones."""
        count, cuts = len(nodes), sum(node.levels - 1 for node in nodes)
        flips = any(node.link.flip for node in nodes)
        if count == 1 and not flips and not isinstance(objective, Misses):
            return cls(0, 20, 1, 100 + 10 * cuts)
        if math.prod(node.channel.shape[1] for node in nodes) > 2048:
            starts = 0 if objective.is_smooth else 40 // count
            return cls(starts, 3 + 60 // count, 1 + 20 // count, 20 + 400 // count)
        starts = 240 // max(count + cuts // 8, 4) // (8 if objective.is_smooth and not flips else 1)
        return cls(starts, 12, max(starts // 6, 2), 100 + 10 * cuts)


class Found(NamedTuple):
    """A design, with the objective as it stood when the design was settled."""

    value: float
    rules: list[Rule]
    objective: Objective


def optimise(
    nodes: Sequence[Node], objective: Objective, starts: int | None, random_state: int
) -> list[Rule]:
    """The best quantizers that the search finds."""
    alone = each_alone(nodes)
    if isinstance(objective, Misses):
        objective = _scaled(objective, nodes, alone)
    effort = Effort.suited_to(nodes, objective)
    if starts is not None:
        effort = effort._replace(starts=starts, finalists=max(effort.finalists, starts // 6))
    proven = exhaustive(nodes, objective)
    layouts = [proven] if proven else _explore(nodes, alone, objective, effort, random_state)
    rules = [
        [node.reading.ladder.rule(runs) for node, runs in zip(nodes, layout, strict=True)]
        for layout in layouts
    ]
    best = Found(np.inf, rules[0], objective)
    for candidate in rules:
        found = _settle(nodes, candidate, objective, effort.evaluations)
        # An earlier design is simpler, having like quantizers on like sensors, so it wins ties.
        if found.value + 1000 * NOISE * abs(found.value) < best.value:
            best = found
    return spend_spare_levels(nodes, best.rules, best.objective)


def _scaled(objective: Misses, nodes: Sequence[Node], alone: Layout) -> Misses:
    """Count misses in a unit that makes a normal deviate of false alarms cost about one."""
    if not any(node.is_continuous for node in nodes):
        return replace(objective, stiffness=np.inf)
    networks = (first_and_rest(nodes, shifted(nodes, alone, shift)) for shift in range(-1, 6))
    miss = min(interpolated_miss(rest.adding(one), objective.false_alarm) for one, rest in networks)
    deviate = ndtri(np.clip(miss, 1e-200, 1 - 1e-12))
    return replace(objective, unit=float(normal_density(deviate)))


def _explore(
    nodes: Sequence[Node], alone: Layout, objective: Objective, effort: Effort, random_state: int
) -> list[Layout]:
    """The layouts worth polishing: some with like sensors alike, then the best of the descents."""
    origins, alike = [alone], []
    if isinstance(objective, Chernoff):
        origins += [each_alone(nodes, s) for s in (0.1, 0.9)]
    if not objective.is_smooth and (len(nodes) > 1 or not isinstance(objective, CellSum)):
        origins = best_shifts(nodes, alone, objective, 4)
        alike = origins if len(set(nodes)) < len(nodes) else []
        origins = origins[: effort.finalists]
    descents = [_descend(nodes, layout, objective, effort.sweeps) for layout in origins]
    generator = np.random.default_rng(random_state)
    for start in range(effort.starts):
        centre = min(descents, key=lambda descent: descent[0])[1] if start % 2 else origins[0]
        descents.append(_descend(nodes, shaken(nodes, centre, generator), objective, effort.sweeps))
    distinct = {f"{value:.5e}": layout for value, layout in sorted(descents, key=lambda d: -d[0])}
    return alike + list(distinct.values())[::-1][: effort.finalists]


def _descend(
    nodes: Sequence[Node], layout: Layout, objective: Objective, sweeps: int
) -> tuple[float, Layout]:
    """Let each node in turn take its best quantizer, until a sweep gains next to nothing."""
    layout, outputs, value = list(layout), outputs_of(nodes, layout), np.inf
    least_gain = 1e-5 if len(nodes) > 1 and all(node.is_continuous for node in nodes) else NOISE
    for _ in range(sweeps):
        for j, rest in enumerate(each_rest(outputs)):
            layout[j] = respond(nodes[j], layout[j], objective, rest)
            outputs[j] = nodes[j].output(layout[j])
        before, value = value, float(objective.total(outputs[-1], rest))
        if before - value <= least_gain * abs(value):
            break
    return value, layout


def _settle(
    nodes: Sequence[Node], rules: list[Rule], objective: Objective, evaluations: int
) -> Found:
    """Polish, and again for as long as the objective tightens a constraint."""
    while True:
        rules = polish(nodes, rules, objective, evaluations)
        network = first_and_rest(nodes, rules)
        tighter = objective.settled(*network)
        if tighter is objective:
            return Found(float(objective.total(*network)), rules, objective)
        objective = tighter
