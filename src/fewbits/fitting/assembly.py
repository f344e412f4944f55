"""Turn what the search found into the model and its tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from fewbits.arrays import Floats
from fewbits.fitting.ranking import Ranked
from fewbits.model import Axis, Calibration, Fusion, Model, Quantizer, Sensor, Table
from fewbits.search.fusion.rules import Rule, all_codes
from fewbits.search.fusion.trees import Tree
from fewbits.search.network.codewords import Channel
from fewbits.search.patterns import Patterns


def model_of(
    ranked: Ranked,
    loss: str,
    quantizers: Mapping[str, Quantizer],
    used: list[int],
    sent: Patterns,
    fusion: Fusion,
    calibration: Calibration,
) -> Model:
    """`quantizers` is keyed by sensor, and `sent` has a column for each sensor in `used`."""
    rows, totals = ranked.rows, ranked.source.class_totals
    # What each level sent is recorded in sample weight, free of class weights.
    masses = sent.masses * (totals / np.maximum(sent.masses.sum(axis=1), 1e-300))[:, None]
    sensors = []
    for j, (name, quantizer) in enumerate(quantizers.items()):
        by_level = totals[None]
        if j in used:
            codes = sent.codes[:, used.index(j)]
            by_level = np.transpose([np.bincount(codes, row, quantizer.levels) for row in masses])
        tidy = tuple(tuple(float(f"{mass:.10g}") for mass in level) for level in by_level)
        sensors.append(Sensor(name, quantizer, tidy))
    return rows.model(
        kind="joint",
        loss=loss,
        sensors=tuple(sensors),
        fusion=fusion,
        calibration=calibration,
    )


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


def fusion_over(rule: Rule, sensors: Sequence[int], channels: Sequence[Channel]) -> Fusion:
    """The fusion of a rule that reads symbols, addressed by the words that arrive."""
    channel_of = dict(zip(sensors, channels, strict=True))

    def by_word(axis: Axis) -> Axis:
        channel = channel_of[axis.sensor]
        slots = tuple(axis.slots[symbol] for symbol in np.argsort(channel.words))
        return Axis(axis.sensor, slots, axis.slots[-1] if channel.link.dropout else None)

    tables = fusion_of(rule, sensors).tables
    return Fusion(tuple(Table(tuple(map(by_word, table.axes)), table.scores) for table in tables))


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
