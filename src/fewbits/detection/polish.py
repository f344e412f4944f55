"""Move the cuts of continuous readings off the grid, all together, to a local optimum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Flags, Floats
from fewbits.detection.bfgs import Iterate, minimise
from fewbits.detection.evidence import RatioLaw, each_rest
from fewbits.detection.ladder import CutRule
from fewbits.detection.nodes import SensorNode
from fewbits.detection.objectives import DesignObjective
from fewbits.detection.readings import ContinuousReading

_PROBE = 1e-7  # of a cut's scale
_DIGITS = 8  # of a cut, in units of its scale


@dataclass
class _Group:
    """Like sensors with one rule, which move as one. `scales` is zero for a cut that stays."""

    node: SensorNode
    rule: CutRule
    members: list[int]
    scales: Floats

    def moved(self, steps: Floats) -> CutRule:
        cuts = self.rule.cuts + self.scales * steps
        # Cuts that meet push each other along, so the interval between them stays empty.
        return CutRule(np.maximum.accumulate(cuts), self.rule.words)

    def gradient(self, rule: CutRule, slopes: Floats, steps: Floats) -> Floats:
        reading = self.node.reading
        if not isinstance(reading, ContinuousReading) or not self.scales.any():
            return np.zeros(len(steps))
        prices = (slopes @ self.node.channel.T)[:, rule.words]
        densities = np.nan_to_num(np.exp(reading.log_densities(rule.cuts)), posinf=0.0)
        by_cut = (densities * (prices[:, :-1] - prices[:, 1:])).sum(axis=0)
        pushers = rule.cuts.searchsorted(rule.cuts)
        return np.bincount(pushers, by_cut, len(steps)) * self.scales * len(self.members)


def polish(
    nodes: Sequence[SensorNode],
    rules: Sequence[CutRule],
    objective: DesignObjective,
    evaluations: int,
    kept: Floats | None = None,
) -> list[CutRule]:
    """The rules with every cut, except those `kept`, at its best place nearby."""
    groups = _groups(nodes, rules, kept)
    if not any(group.scales.any() for group in groups):
        return list(rules)
    copies = [len(group.members) for group in groups]
    _hold_ends(groups, copies, objective)
    splits = np.cumsum([len(group.scales) for group in groups])

    def evaluate(x: Floats) -> Iterate:
        steps = np.split(x, splits[:-1])
        moved = [group.moved(step) for group, step in zip(groups, steps, strict=True)]
        outputs = [group.node.output(rule) for group, rule in zip(groups, moved, strict=True)]
        rests = list(each_rest(outputs, copies))
        tangent = objective.tangent(outputs[0], rests[0])
        gradients = [
            group.gradient(moved[g], tangent.slopes(outputs[g], rests[g]), steps[g])
            for g, group in enumerate(groups)
        ]
        return Iterate(x, float(objective.total(outputs[0], rests[0])), np.concatenate(gradients))

    best = minimise(evaluate, np.zeros(splits[-1]), evaluations, 1e-9)
    polished = list(rules)
    for group, step in zip(groups, np.split(best.x, splits[:-1]), strict=True):
        rule = _rounded(group.moved(step), group.scales)
        for j in group.members:
            polished[j] = rule
    return polished


def _rounded(rule: CutRule, scales: Floats) -> CutRule:
    """Drop the digits that are noise, so that a cut which belongs at zero is at zero."""
    cuts = [
        round(cut, _DIGITS - round(math.log10(scale))) + 0.0 if scale > 0 else cut
        for cut, scale in zip(rule.cuts.tolist(), scales.tolist(), strict=True)
    ]
    return CutRule(np.maximum.accumulate(cuts), rule.words).joined()


def _groups(
    nodes: Sequence[SensorNode], rules: Sequence[CutRule], kept: Floats | None
) -> list[_Group]:
    groups: dict[tuple[SensorNode, bytes, bytes], _Group] = {}
    for j, (node, rule) in enumerate(zip(nodes, rules, strict=True)):
        key = node, rule.cuts.tobytes(), rule.words.tobytes()
        if key not in groups:
            scales = np.zeros(len(rule.cuts))
            if isinstance(node.reading, ContinuousReading):
                scales = node.reading.scales(rule.cuts)
            if kept is not None:
                scales[np.isin(rule.cuts, kept)] = 0.0
            groups[key] = _Group(node, rule, [], scales)
        groups[key].members.append(j)
    return list(groups.values())


def _hold_ends(groups: list[_Group], copies: list[int], objective: DesignObjective) -> None:
    """Keep a cut exactly where a density stops or jumps, unless a step to either side gains."""
    if not any(_on_ends(group).any() for group in groups):
        return
    outputs = [group.node.output(group.rule) for group in groups]
    for group, rest in zip(groups, each_rest(outputs, copies), strict=True):
        for k in np.flatnonzero(_on_ends(group)):
            step = _better_step(group, int(k), objective, rest)
            group.rule = group.moved(step)
            group.scales[k] *= step.any()


def _on_ends(group: _Group) -> Flags:
    reading = group.node.reading
    return np.isin(group.rule.cuts, reading.ends if isinstance(reading, ContinuousReading) else [])


def _better_step(group: _Group, cut: int, objective: DesignObjective, rest: RatioLaw) -> Floats:
    steps = np.outer([0, -_PROBE, _PROBE], np.arange(len(group.scales)) == cut)
    received = np.stack([group.node.output(group.moved(step)) for step in steps], axis=1)
    values = objective.total(received, rest)
    values[0] -= 1e-14 * abs(values[0])
    return np.asarray(steps[values.argmin()])
