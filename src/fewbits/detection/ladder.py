"""A sensor's atoms in order of likelihood ratio, where every good quantizer is a set of runs."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fewbits.arrays import Floats, Ints

TIE = 1e-10  # log-likelihood ratios closer than this differ only by rounding
_FARTHEST = 10.0  # in normal deviates


class CutRule(NamedTuple):
    """A quantizer: sorted cuts of the reading, and the word sent for each interval."""

    cuts: Floats
    words: Ints

    def joined(self) -> "CutRule":
        """The same rule without empty intervals, or cuts between intervals that send one word."""
        filled = np.append(np.diff(self.cuts, prepend=-np.inf) > 0, True)
        cuts, words = self.cuts[filled[:-1]], self.words[filled]
        changes = words[1:] != words[:-1]
        return CutRule(cuts[changes], words[np.append(True, changes)])


class LadderRuns(NamedTuple):
    """A quantizer on a ladder: rungs `bounds[k]` up to `bounds[k + 1]` send `words[k]`.

    A run may be empty. Both arrays may have leading axes that list alternatives.
    """

    bounds: Ints
    words: Ints


class Tails(NamedTuple):
    """The mass below and above some points; each is accurate where the other is close to one."""

    below: Floats
    above: Floats

    @classmethod
    def of(cls, masses: Floats) -> "Tails":
        """The tails at both ends of every atom along the last axis."""
        below = np.zeros((*masses.shape[:-1], masses.shape[-1] + 1))
        above = np.zeros_like(below)
        np.cumsum(masses, axis=-1, out=below[..., 1:])
        np.cumsum(masses[..., ::-1], axis=-1, out=above[..., -2::-1])
        return cls(below, above)

    def between(self, starts: Ints | slice, stops: Ints | slice) -> Floats:
        """The mass between pairs of points."""
        below, above = self.below[:, stops], self.above[:, starts]
        masses = np.where(
            below < above, below - self.below[:, starts], above - self.above[:, stops]
        )
        return np.maximum(masses, 0.0)

    def deviates(self) -> Floats:
        """Each point as a quantile of the standard normal distribution."""
        nearer = ndtri(np.minimum(self.below, self.above))
        return np.asarray(np.sign(self.above - self.below) * np.maximum(nearer, -_FARTHEST))


class RatioLadder:
    """Atoms sorted by `section`, then by likelihood ratio, then by reading.

    `places` says how far along each position is, on a scale that is even for normal readings.
    """

    def __init__(self, edges: Floats, masses: Floats, llr: Floats, section: Ints | None = None):
        order = np.argsort(llr, kind="stable")
        rank = np.empty(len(llr), dtype=np.intp)
        rank[order] = np.cumsum(np.append(False, np.diff(llr[order]) > TIE))
        self.order = np.lexsort((rank,) if section is None else (rank, section))
        self.edges = edges
        self.size = len(llr)
        self.masses = masses[:, self.order]
        self.tails = Tails.of(self.masses)
        self.places = np.maximum.accumulate(self.tails.deviates().mean(axis=0))
        # Where the ratio stops being constant, a cut is often best exactly there.
        self.steps = np.flatnonzero(np.diff(rank[self.order], prepend=-1, append=-1))
        widest = np.argsort(-np.diff(self.steps), kind="stable")[:8]
        flat = widest[np.diff(self.steps)[widest] > 2]
        self._corners = np.concatenate([[0, self.size], self.steps[flat], self.steps[flat + 1]])

    def candidates(self, count: int) -> Ints:
        """About `count` positions, spread through the bulk and the tails; all, if so few."""
        if self.size <= 2 * count:
            return np.arange(self.size + 1)
        progress = self.tails.below.mean(axis=0) + self.places / (4 * _FARTHEST)
        spread = progress.searchsorted(np.linspace(progress[0], progress[-1], count))
        return np.union1d(np.minimum(spread, self.size), self._corners)

    def around(self, positions: Ints) -> Ints:
        """For each position, a row of others at doubling distances from it."""
        distances = 2 ** np.arange(max(self.size.bit_length() - 4, 2))
        offsets = np.concatenate([-distances, [0], distances])
        return np.asarray(np.clip(positions[:, None] + offsets, 0, self.size))

    def moved(self, runs: LadderRuns, shift: float | Floats) -> LadderRuns:
        """The runs with their inner bounds `shift` places further along."""
        inner = self.places.searchsorted(self.places[runs.bounds[1:-1]] + shift)
        inner = np.sort(np.clip(inner, 1, max(self.size - 1, 1)))
        return LadderRuns(np.concatenate([[0], inner, [self.size]]), runs.words)

    def rule(self, runs: LadderRuns) -> CutRule:
        """The same quantizer as cuts of the reading."""
        words = np.empty(self.size, dtype=np.intp)
        words[self.order] = np.repeat(runs.words, np.diff(runs.bounds))
        return CutRule(self.edges, words).joined()
