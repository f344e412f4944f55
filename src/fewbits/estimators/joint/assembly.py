"""Turn what the search found into the model's own tables."""

from collections.abc import Sequence

import numpy as np

from fewbits.arrays import Floats
from fewbits.model import Axis, Fusion, Table
from fewbits.search.joint.boosting import Tree
from fewbits.search.joint.rules import Rule, all_codes


def fusion_of(rule: Rule, sensors: Sequence[int]) -> Fusion:
    """`sensors` gives the model's index of each sensor that the rule reads."""
    axes = [Axis.whole(sensor, count) for sensor, count in zip(sensors, rule.levels, strict=True)]
    if rule.cells is not None:
        return Fusion((_table(axes, rule(all_codes(rule.levels))),))
    *by_sensor, constant = np.split(rule.weights, np.cumsum(rule.levels), axis=1)
    scores: dict[tuple[Axis, ...], Floats] = {(): constant}
    scores |= {(axis,): own for axis, own in zip(axes, by_sensor, strict=True)}
    for tree in rule.trees:
        tree_axes, tree_scores = _unfolded(tree, rule.levels, sensors)
        scores[tree_axes] = scores.get(tree_axes, 0.0) + tree_scores
    return Fusion(tuple(_table(*item) for item in scores.items()))


def _table(axes: Sequence[Axis], scores: Floats) -> Table:
    return Table.of(axes, (scores if len(scores) == 1 else scores[1:] - scores[0]).T)


def _unfolded(
    tree: Tree, levels: tuple[int, ...], sensors: Sequence[int]
) -> tuple[tuple[Axis, ...], Floats]:
    """A tree as a table with one axis for each sensor that it splits on."""
    read = sorted(set(tree.sensors.tolist()))
    firsts = [sorted({0, *tree.thresholds[tree.sensors == i].tolist()}) for i in read]
    cells = all_codes(tuple(map(len, firsts)))
    codes = np.zeros((len(cells), len(levels)), np.uint8)
    axes = []
    for i, first, slots in zip(read, firsts, cells.T, strict=True):
        codes[:, i] = np.take(first, slots)
        slot_of = np.searchsorted(first, np.arange(levels[i]), side="right") - 1
        axes.append(Axis(sensors[i], tuple(slot_of.tolist())))
    return tuple(axes), tree(codes)
