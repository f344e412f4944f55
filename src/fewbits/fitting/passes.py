"""Refine a design from the sample on every row, in passes that send back only sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.data.sampling import sampling_rates, thinned
from fewbits.data.training import Training
from fewbits.fitting.ranking import Ranked
from fewbits.model import Model, Quantizer
from fewbits.randomness import stream
from fewbits.search.fusion.objective import Objective
from fewbits.search.fusion.rules import Split, all_codes, cell_numbers
from fewbits.search.joint.finish import CutMoves
from fewbits.search.joint.sample import Maps
from fewbits.search.patterns import Patterns
from fewbits.threads import blocks, thread_map

_BLOCK_ROWS = 2**16
_MOST_COUNTS = 2**20  # patterns times classes; with more, the fusion is fitted to a sample
_FUSION_ROWS = 200_000
_HELD_OUT = 8  # one row in so many


class Tally(NamedTuple):
    whole: Patterns
    split: Split
    is_exact: bool  # whether every row was counted


def refined_cuts(ranked: Ranked, moves: CutMoves) -> Maps:
    columns = {j: ranked.columns[j] for j in moves.maps}
    factors = ranked.factors

    def changes(part: Training, _: int) -> list[Floats]:
        ranks = thread_map(lambda column: column.ranks(part), columns.values())

        def of_block(rows: slice) -> list[Floats]:
            some = {j: column[rows] for j, column in zip(columns, ranks, strict=True)}
            return moves.changes(some, part.labels[rows], _weights(part, factors, rows))

        return _summed(thread_map(of_block, blocks(len(part.labels), _BLOCK_ROWS)))

    read = [column.name for column in columns.values()]
    return moves.moved(ranked.source.summarise(changes, _summed, read), ranked.sample)


def tally(ranked: Ranked, quantizers: Sequence[Quantizer]) -> Tally:
    """The weight of each class behind each pattern of codes, with some rows held out."""
    levels = tuple(quantizer.levels for quantizer in quantizers)
    factors, seed = ranked.factors, ranked.sample.seed
    cells, classes = math.prod(levels), len(factors)
    rates = sampling_rates(ranked.source.class_rows, _FUSION_ROWS)
    is_exact = cells * classes <= _MOST_COUNTS

    def counted(part: Training, number: int) -> tuple[Bytes, Floats]:
        part = part if is_exact else thinned(part, rates, (seed, number, 1))
        codes, rows = _codes(part, quantizers), len(part.labels)
        held = stream("hold out", seed, number).integers(_HELD_OUT, size=rows, dtype=np.uint8)
        places = (held == 0) * classes + part.labels
        weights = _weights(part, factors if is_exact else factors / rates, slice(None))
        if is_exact:
            return _occupied(levels, places * cells + cell_numbers(codes, levels), weights, classes)
        masses = np.zeros((2 * classes, rows))
        masses[places, np.arange(rows)] = weights
        return codes, masses

    def add(parts: list[tuple[Bytes, Floats]]) -> tuple[Bytes, Floats]:
        codes, masses = np.vstack([c for c, _ in parts]), np.hstack([m for _, m in parts])
        if not is_exact:
            return codes, masses
        places = np.arange(2 * classes)[:, None] * cells + cell_numbers(codes, levels)
        return _occupied(levels, places.ravel(), masses.ravel(), classes)

    read = [column for quantizer in quantizers for column in quantizer.columns]
    codes, masses = ranked.source.summarise(counted, add, read)
    if not is_exact:  # back to weights of evidence, of which a sample holds less
        masses = masses * (
            np.sum(ranked.source.class_rows * rates) / ranked.source.class_rows.sum()
        )
    whole = Patterns(codes, levels, masses[:classes] + masses[classes:])
    split = Split(whole.weighted(masses[:classes]), whole.weighted(masses[classes:]))
    return Tally(whole, split, is_exact)


def mean_risk(ranked: Ranked, model: Model, objective: Objective) -> float:
    factors = ranked.factors

    def risk(part: Training, _: int) -> float:
        scores = model.decision_function(part.frame)
        scores = np.atleast_2d((scores if part.kept is None else scores[part.kept]).T)
        losses = np.take_along_axis(objective.losses(scores), part.labels[None], axis=0)[0]
        return float(np.sum(losses * _weights(part, factors, slice(None))))

    return float(
        ranked.source.summarise(risk, math.fsum) / np.sum(factors * ranked.source.class_totals)
    )


def _weights(part: Training, factors: Floats, rows: slice) -> Floats:
    weights = factors.take(part.labels[rows])
    return weights if part.weights is None else weights * part.weights[rows]


def _codes(part: Training, quantizers: Sequence[Quantizer]) -> Bytes:
    codes = np.empty((part.frame.rows, len(quantizers)), np.uint8)
    encoders = [quantizer.encoder(part.frame) for quantizer in quantizers]

    def fill(rows: slice) -> None:
        for i, encode in enumerate(encoders):
            codes[rows, i] = encode(rows)

    thread_map(fill, blocks(len(codes), _BLOCK_ROWS // 2))
    return codes if part.kept is None else codes.take(part.kept, axis=0)


def _occupied(
    levels: tuple[int, ...], places: Ints, weights: Floats, classes: int
) -> tuple[Bytes, Floats]:
    masses = np.bincount(places, weights, 2 * classes * math.prod(levels)).reshape(2 * classes, -1)
    occupied = np.flatnonzero(masses.any(axis=0))
    return all_codes(levels)[occupied], masses[:, occupied].astype(np.float64)


def _summed(parts: Sequence[Sequence[Floats]]) -> list[Floats]:
    return [np.sum(arrays, axis=0) for arrays in zip(*filter(None, parts), strict=True)]
