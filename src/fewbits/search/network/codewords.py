"""Choose the word that each level sends, so that a flipped bit does the least harm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints, distinct
from fewbits.search.joint.budget import Budget, Maps, bits_of, levels_of
from fewbits.search.joint.sample import Sample
from fewbits.search.link import Link

_MOST_CONTEXTS = 64
_MOST_CHECK_BITS = 2  # beyond those that a sensor's levels need
_WORK_A_STEP = 2**24  # products; a wide sensor tries only some of its moves at each step
_MOST_STEPS = 24


@dataclass(frozen=True)
class Channel:
    """A sensor's link, with a level for each of its words, in order of what they mean.

    Trees in the fusion split on that order. A lost message is one more level, the last.
    """

    link: Link
    words: Ints  # of each level

    @property
    def arriving(self) -> int:
        """How many levels can arrive."""
        return len(self.words) + (self.link.dropout > 0)

    @cached_property
    def matrix(self) -> Floats:
        """P(received | sent)."""
        by_word = self.link.channel((len(self.words) - 1).bit_length())
        return np.asarray(by_word[np.ix_(self.words, np.append(self.words, -1)[: self.arriving])])


class _Code(NamedTuple):
    bits: int
    word_of: Ints  # each level
    cost: float


def with_codewords(
    sample: Sample, maps: Maps, links: Sequence[Link], budget: Budget
) -> tuple[Maps, dict[int, Channel]]:
    """Maps to the channels' levels, and the channels. Spare bits guard those that flip."""
    histograms = _histograms(sample, maps, [j for j in maps if links[j].flip])
    needed = {j: bits_of(level_of) for j, level_of in maps.items()}
    codes = {j: _best_code(masses, links[j], needed[j]) for j, masses in histograms.items()}
    wider: dict[int, _Code] = {}
    for _ in range(budget.total - sum(needed.values())):
        for j in sorted(codes.keys() - wider.keys()):
            if codes[j].bits < min(
                (budget.levels[j] - 1).bit_length(), needed[j] + _MOST_CHECK_BITS
            ):
                wider[j] = _best_code(histograms[j], links[j], codes[j].bits + 1)
        gains = {j: codes[j].cost - code.cost for j, code in wider.items()}
        if max(gains.values(), default=0.0) < sample.settings.check_bit_price:
            break
        best = max(gains, key=gains.__getitem__)
        codes[best] = wider.pop(best)
    maps, channels = dict(maps), {}
    for j, level_of in maps.items():
        if j in codes:
            maps[j], channels[j] = _channelled(level_of, codes[j], links[j])
        else:
            channels[j] = Channel(links[j], np.arange(levels_of(level_of)))
    return maps, channels


def _histograms(sample: Sample, maps: Maps, wanted: list[int]) -> dict[int, Floats]:
    """For each sensor, the mass by level, class and what the strongest other sensors say."""
    if not wanted:
        return {}
    patterns = sample.patterns(maps)

    def counted(i: int, context: Ints) -> Floats:
        masses = np.zeros((patterns.levels[i], context.max() + 1, sample.classes))
        np.add.at(masses, (patterns.codes[:, i], context), patterns.masses.T)
        return masses.transpose(0, 2, 1)

    alone = np.zeros(len(patterns.codes), np.intp)
    ranking = np.argsort([_squared_error(counted(i, alone)) for i in range(len(maps))])
    histograms = {}
    for j in wanted:
        i = list(maps).index(j)
        others = ranking[ranking != i]
        few = np.cumsum(np.log2(np.take(patterns.levels, others))) <= np.log2(_MOST_CONTEXTS)
        histograms[j] = counted(i, distinct(patterns.codes.T[others[few]], len(alone))[1])
    return histograms


def _squared_error(masses: Floats) -> Floats:
    """Of the best fusion, from masses of shape (..., words, classes, contexts)."""
    totals = masses.sum(axis=-2)
    return np.asarray((totals - (masses**2).sum(axis=-2) / (totals + 1e-300)).sum(axis=(-2, -1)))


def _best_code(masses: Floats, link: Link, bits: int) -> _Code:
    """Descend from the binary and the Gray code. Levels may come to share a word."""
    channel, rng = link.channel(bits)[:, :-1], np.random.default_rng(0)
    tried = max(_WORK_A_STEP // (masses.size * len(channel)), 8)

    def descended(word_of: Ints) -> _Code:
        for _ in range(_MOST_STEPS):
            moves = _moves(word_of, len(channel))
            options = np.vstack([word_of, rng.permutation(moves)[:tried]])
            costs = _squared_error(np.tensordot(channel[options], masses, (1, 0)))
            best = int((costs <= costs.min() + 1e-9 * masses.sum()).argmax())
            word_of = options[best]
            if best == 0:
                break
        return _Code(bits, word_of, float(costs[best]))

    binary = np.rint(np.linspace(0, len(channel) - 1, len(masses))).astype(np.intp)
    return min(descended(binary), descended(binary ^ (binary >> 1)), key=lambda code: code.cost)


def _moves(word_of: Ints, words: int) -> Ints:
    """Give one level another word: once sharing it, and once in exchange."""
    level, word = (grid.reshape(-1, 1) for grid in np.indices((len(word_of), words)))
    shared = np.where(np.arange(len(word_of)) == level, word, word_of)
    return np.vstack([shared, np.where(word_of == word, word_of[level], shared)])


def _channelled(level_of: Bytes, code: _Code, link: Link) -> tuple[Bytes, Channel]:
    likelihoods = link.channel(code.bits)[code.word_of, :-1] + 1e-300
    meanings = np.arange(len(likelihoods)) @ likelihoods / likelihoods.sum(axis=0)
    words = np.argsort(meanings, kind="stable")
    return np.argsort(words)[code.word_of[level_of]].astype(np.uint8), Channel(link, words)
