"""A sensor with its link: from a quantizer to what the fusion centre receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.detection.evidence import SEARCH_ATOMS, RatioLaw, combined
from fewbits.detection.ladder import CutRule, LadderRuns
from fewbits.detection.readings import ContinuousReading, SlicedReading
from fewbits.model import bits_for
from fewbits.search.link import Link


@dataclass(frozen=True)
class SensorNode:
    """Nodes are equal when they share a reading and have the same levels and link."""

    reading: SlicedReading
    levels: int
    link: Link

    @property
    def words(self) -> int:
        """How many words there are to choose from. Only flips make the choice matter."""
        return int(2 ** bits_for(self.levels)) if self.link.flip else self.levels

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.reading, ContinuousReading)

    @cached_property
    def channel(self) -> Floats:
        """P(received | sent), with a last column for a lost message if there can be one."""
        channel = self.link.channel(bits_for(self.levels))[: self.words]
        return channel[:, [*range(self.words), *([-1] if self.link.dropout else [])]]

    def received(self, masses: Floats, words: Ints) -> Floats:
        """The masses of the received words, when parts with these masses send these words."""
        if words.ndim == 1:
            return masses @ self.channel[words]
        return np.asarray((masses[..., None, :] @ self.channel[words])[..., 0, :])

    def output(self, quantizer: CutRule | LadderRuns) -> Floats:
        """The masses of the received words under a quantizer."""
        if isinstance(quantizer, CutRule):
            return self.received(self.reading.interval_masses(quantizer.cuts), quantizer.words)
        bounds = quantizer.bounds
        masses = self.reading.ladder.tails.between(bounds[..., :-1], bounds[..., 1:])
        return self.received(masses, quantizer.words)


def outputs_of(
    nodes: Sequence[SensorNode], quantizers: Sequence[CutRule | LadderRuns]
) -> list[Floats]:
    """What is received from each node. Like nodes that share a quantizer are worked out once."""
    pairs = list(zip(nodes, quantizers, strict=True))
    distinct = {(node, id(quantizer)): quantizer for node, quantizer in pairs}
    outputs = {key: key[0].output(quantizer) for key, quantizer in distinct.items()}
    return [outputs[node, id(quantizer)] for node, quantizer in pairs]


def first_and_rest(
    nodes: Sequence[SensorNode],
    quantizers: Sequence[CutRule | LadderRuns],
    atoms: int = SEARCH_ATOMS,
) -> tuple[Floats, RatioLaw]:
    """A whole network in the form that an objective takes."""
    first, *others = outputs_of(nodes, quantizers)
    return first, combined(others, atoms)
