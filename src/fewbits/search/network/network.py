"""A network under design, and what its fusion centre would make of each symbol."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewbits.arrays import Bytes, Floats
from fewbits.search.fusion.rules import Rule, Split, all_codes
from fewbits.search.joint.sample import FOLDS, Maps, Sample
from fewbits.search.network.codewords import Channel
from fewbits.search.network.nodes import Local, some_columns
from fewbits.search.patterns import Patterns, patterns_of
from fewbits.search.transmission import Matrices, simulated, through, transmit

_MOST_TABULATED = 2**16
_MOST_EXACT = 2**14  # received patterns that a fusion rule is fitted to
_DRAWS = 12_000


@dataclass(frozen=True)
class Network:
    """`sample` has one column a sensor: for a node, the reading that its local rule gives."""

    sample: Sample
    maps: Maps  # to symbols
    channels: Mapping[int, Channel]
    local_rules: Mapping[int, Local]

    @cached_property
    def symbols(self) -> tuple[int, ...]:
        return tuple(self.channels[j].symbols for j in self.maps)

    @property
    def is_small(self) -> bool:
        """Whether every pattern that can arrive may be listed."""
        return math.prod(self.symbols) <= _MOST_TABULATED

    @cached_property
    def matrices(self) -> Matrices:
        channels = enumerate(self.channels[j] for j in self.maps)
        return {i: channel.matrix for i, channel in channels if not channel.link.is_perfect}

    def received(self, sent: Patterns, effort: int = 1) -> Patterns:
        """What reaches the fusion centre. More `effort` means less simulation noise."""
        codes, masses, _ = transmit(
            sent.codes,
            sent.masses,
            self.matrices,
            most_cells=_MOST_EXACT * effort,
            draws=_DRAWS * effort,
            seed=self.sample.seed + len(sent.codes),
        )
        return Patterns(codes.astype(np.uint8), self.symbols, masses)

    @cached_property
    def patterns(self) -> Patterns:
        """What arrives from the whole sample."""
        return self.received(patterns_of(self.sample, self.maps))

    @cached_property
    def splits(self) -> list[Split]:
        """What arrives from each fold, and from the rest."""
        sample = self.sample
        return [
            Split(*(self.received(patterns_of(sample.subset(r), self.maps)) for r in (~held, held)))
            for held in (sample.folds == fold for fold in range(FOLDS))
        ]

    def optimism(self, sensor: int) -> float:
        return self.local_rules[sensor].optimism if sensor in self.local_rules else 0.0

    def renumbered(self) -> "Network":
        """Only the sensors that send something, numbered from zero."""
        channels = dict(enumerate(self.channels[j] for j in self.maps))
        sample = some_columns(self.sample, list(self.maps))
        return Network(sample, dict(enumerate(self.maps.values())), channels, {})

    def tidied(self) -> Self:
        """Without constant sensors, or symbols that are neither sent nor made by a flip."""
        maps, channels = {}, {}
        for j, level_of in self.maps.items():
            used, renumbered = np.unique(level_of, return_inverse=True)
            link = self.channels[j].link
            if len(used) > 1 and link.flip:
                maps[j], channels[j] = level_of, self.channels[j]
            elif len(used) > 1:
                maps[j] = renumbered.astype(np.uint8)
                channels[j] = Channel(link, np.arange(len(used)))
        return replace(self, maps=maps, channels=channels)


def with_readings(sample: Sample, local_rules: Mapping[int, Local]) -> Sample:
    """The sample with these sensors' columns replaced by their rules' readings."""
    ranks, sizes, freedom = sample.ranks.copy(), list(sample.sizes), sample.freedom.copy()
    for j, local in local_rules.items():
        ranks[j], sizes[j], freedom[j] = local.ranks, local.candidates.size, 2 * local.optimism
    return replace(sample, ranks=ranks, sizes=tuple(sizes), freedom=freedom)


@dataclass(frozen=True)
class Centre:
    """A fixed fusion rule at the far end of a network's links."""

    network: Network
    rule: Rule
    losses: Callable[[Floats], Floats]  # from log-odds, to shape (classes, rows)

    def costs(self, sent: Bytes, labels: Bytes, i: int) -> Floats:
        """Each row's expected loss if the i-th sensor sent each symbol: shape (rows, symbols)."""
        matrices = self.network.matrices
        if self.network.is_small:
            others = np.delete(sent, i, axis=1).T
            return np.asarray(np.moveaxis(self._expected, i + 1, -1)[labels, *others])
        # The sensor's own link is exact; the other links are drawn once a row.
        rng = np.random.default_rng(self.network.sample.seed)
        arrived, part = simulated(sent, matrices, rng).astype(np.uint8), self.rule.part(i)
        rest = self.rule(arrived) - part(arrived)
        costs = np.empty((len(labels), self.network.symbols[i]))
        for symbol in range(costs.shape[1]):
            arrived[:, i] = symbol
            costs[:, symbol] = self.losses(rest + part(arrived))[labels, np.arange(len(labels))]
        return costs @ matrices[i].T if i in matrices else costs

    @cached_property
    def _expected(self) -> Floats:
        """The loss by class and by the pattern that is sent."""
        symbols = self.network.symbols
        losses = self.losses(self.rule(all_codes(symbols))).reshape(-1, *symbols)
        return through(losses, {i: matrix.T for i, matrix in self.network.matrices.items()}, 1)
