"""The search: descend on the ladders from several starts, then polish the best few."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewbits.detection.evidence import NOTHING, SEARCH_ATOMS, each_rest
from fewbits.detection.ladder import CutRule, LadderRuns
from fewbits.detection.nodes import SensorNode, first_and_rest, outputs_of
from fewbits.detection.objectives import (
    INFORMATION,
    CellSum,
    Chernoff,
    DesignObjective,
    Mistakes,
    SoftMistakes,
)
from fewbits.detection.operating import Misses, interpolated
from fewbits.detection.polish import polish
from fewbits.detection.responses import NOISE, respond
from fewbits.detection.spare import spend_spare_levels
from fewbits.detection.starts import (
    Arrangement,
    aimed,
    best_shifts,
    each_alone,
    exhaustive,
    shaken,
    shifted,
)

_JUDGE_ATOMS = 2**15


class Effort(NamedTuple):
    """Counts that bound the work. None depends on a clock, so a design can be repeated."""

    starts: int
    sweeps: int
    finalists: int
    evaluations: int

    @classmethod
    def suited_to(cls, nodes: Sequence[SensorNode], objective: DesignObjective) -> "Effort":
        """Few sensors have deep local optima and are cheap; many have shallow ones."""
        count, cuts = len(nodes), sum(node.levels - 1 for node in nodes)
        flips = any(node.link.flip for node in nodes)
        if count == 1 and not flips and not isinstance(objective, Misses):
            return cls(0, 20, 1, 100 + 10 * cuts)
        if not _is_small(nodes):
            starts = 0 if objective.is_smooth else 40 // count
            return cls(starts, 2 + 50 // count, 1 + 16 // count, 12 + 200 // count)
        starts = 240 // max(count + cuts // 8, 4) // (8 if objective.is_smooth and not flips else 1)
        return cls(starts, 12, max(starts // 6, 2), 100 + 10 * cuts)


class Contender(NamedTuple):
    """A design, with the objective as it stood when the design was settled."""

    value: float
    rules: list[CutRule]
    objective: DesignObjective


def optimise(
    nodes: Sequence[SensorNode], objective: DesignObjective, starts: int | None, random_state: int
) -> list[CutRule]:
    """The best quantizers that the search finds."""
    effort = Effort.suited_to(nodes, objective)
    if starts is not None:
        effort = effort._replace(starts=starts, finalists=max(effort.finalists, starts // 6))
    alone = each_alone(nodes)
    candidates: list[list[CutRule]] = []
    if isinstance(objective, Misses):
        objective, candidates = _calibrated(objective, nodes, alone, effort)
    proven = exhaustive(nodes, objective)
    layouts = [proven] if proven else _explore(nodes, alone, objective, effort, random_state)
    candidates += [_rules(nodes, layout) for layout in layouts]
    found = [
        design
        for rules in candidates
        for design in _finished(nodes, rules, objective, effort.evaluations)
    ]
    least = min(design.value for design in found)
    tied = [design for design in found if design.value <= least + 1000 * NOISE * abs(least)]
    best = min(tied, key=lambda design: round(_doubt(nodes, design.rules), 6))
    return spend_spare_levels(nodes, best.rules, best.objective)


def _is_small(nodes: Sequence[SensorNode]) -> bool:
    return math.prod(node.channel.shape[1] for node in nodes) <= 2 * SEARCH_ATOMS


def _rules(nodes: Sequence[SensorNode], layout: Arrangement) -> list[CutRule]:
    return [node.reading.ladder.rule(runs) for node, runs in zip(nodes, layout, strict=True)]


def _doubt(nodes: Sequence[SensorNode], quantizers: Sequence[CutRule | LadderRuns]) -> float:
    """The entropy of the class given each node's output, summed. It breaks ties."""
    return sum(float(INFORMATION.total(one, NOTHING)) for one in outputs_of(nodes, quantizers))


def _calibrated(
    objective: Misses, nodes: Sequence[SensorNode], alone: Arrangement, effort: Effort
) -> tuple[Misses, list[list[CutRule]]]:
    """The objective with a unit in which its multiplier is one, and the pilot design that shows so.

    The pilot starts with no multiplier, since too large a one would scare off all false alarms.
    """
    if not any(node.is_continuous for node in nodes):
        return replace(objective, stiffness=np.inf), []
    layouts = aimed(nodes, alone, objective.false_alarm)
    layouts += [shifted(nodes, alone, shift) for shift in (0, 0.5, 1, 2)]
    networks = [first_and_rest(nodes, layout) for layout in layouts]
    rates = [interpolated(rest.adding(one), objective.false_alarm) for one, rest in networks]
    best = rates.index(min(rates))
    objective = objective.scaled_to(*rates[best])
    if not networks[best][1].exact:
        return objective, []
    unpriced = replace(objective, multiplier=0.0)
    pilot = _settle(nodes, _rules(nodes, layouts[best]), unpriced, effort.evaluations)
    assert isinstance(pilot.objective, Misses)
    unit = objective.unit * (pilot.objective.multiplier or 1.0)
    return replace(objective, unit=unit), [pilot.rules]


def _explore(
    nodes: Sequence[SensorNode],
    alone: Arrangement,
    objective: DesignObjective,
    effort: Effort,
    random_state: int,
) -> list[Arrangement]:
    """The layouts worth polishing: some that treat sensors alike, then the best descents."""
    origins = [alone]
    plain: list[Arrangement] = []
    if isinstance(objective, Chernoff):
        origins += [each_alone(nodes, s) for s in (0.1, 0.9)]
    if not objective.is_smooth and (len(nodes) > 1 or not isinstance(objective, CellSum)):
        origins = best_shifts(nodes, alone, objective, 4)
        plain = origins[: 4 if len(set(nodes)) <= len(nodes) // 2 else 1]
        origins = origins[: effort.finalists]
    if isinstance(objective, Misses) and _is_small(nodes):
        feasible = aimed(nodes, alone, objective.false_alarm)
        origins, plain = origins + feasible, plain + feasible
    descents = [_descend(nodes, layout, objective, effort.sweeps) for layout in origins]
    generator = np.random.default_rng(random_state)
    for start in range(effort.starts):
        centre = min(descents, key=lambda descent: descent[0])[1] if start % 2 else origins[0]
        descents.append(_descend(nodes, shaken(nodes, centre, generator), objective, effort.sweeps))
    equals: dict[str, list[Arrangement]] = {}
    for value, layout in sorted(descents, key=lambda descent: descent[0]):
        equals.setdefault(f"{value:.5e}", []).append(layout)
    groups = list(equals.values())[: effort.finalists]
    # Designs with one value are mostly one design, but some may be truly tied.
    informative = min(groups[0], key=lambda layout: _doubt(nodes, layout))
    others = [] if informative is groups[0][0] else [informative]
    return plain + [group[0] for group in groups] + others


def _descend(
    nodes: Sequence[SensorNode], layout: Arrangement, objective: DesignObjective, sweeps: int
) -> tuple[float, Arrangement]:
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


def _finished(
    nodes: Sequence[SensorNode], rules: list[CutRule], objective: DesignObjective, evaluations: int
) -> list[Contender]:
    """The designs that polishing leads to. Pooled evidence is polished without its corners."""
    first, rest = first_and_rest(nodes, rules)
    tangent = objective.tangent(first, rest)
    if rest.exact or not isinstance(tangent, Mistakes):
        return [_settle(nodes, rules, objective, evaluations)]
    soft = polish(nodes, rules, SoftMistakes(tangent.threshold), evaluations)
    # Like quantizers put the sums on a lattice, whose corners are real and cheap to follow.
    if len({rule.cuts.tobytes() for rule in rules}) <= len(rules) // 4:
        rules = polish(nodes, rules, objective, evaluations)
    return [_judged(nodes, one, objective) for one in (rules, soft)]


def _settle(
    nodes: Sequence[SensorNode], rules: list[CutRule], objective: DesignObjective, evaluations: int
) -> Contender:
    """Polish, and again for as long as the objective tightens a constraint."""
    while True:
        rules = polish(nodes, rules, objective, evaluations)
        tighter = objective.settled(*first_and_rest(nodes, rules))
        if tighter is objective:
            return _judged(nodes, rules, objective)
        objective = tighter


def _judged(
    nodes: Sequence[SensorNode], rules: list[CutRule], objective: DesignObjective
) -> Contender:
    network = first_and_rest(nodes, rules, SEARCH_ATOMS if objective.is_smooth else _JUDGE_ATOMS)
    return Contender(float(objective.total(*network)), rules, objective)
