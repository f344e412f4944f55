"""Local search over designs: add the best bit, move cuts, trade one bit for another.

It knows nothing of losses or fusion rules. Those belong to the `State` that it is given.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple, Self, TypeVar

import numpy as np

from fewbits.arrays import Bytes, Floats, Ints
from fewbits.search.joint.budget import Budget, bits_of, bits_spent
from fewbits.search.joint.histograms import group_intervals
from fewbits.search.joint.levels import QUICK, SPLIT_ONLY, THOROUGH, Criterion, best_intervals, centre_cuts, improve_levels
from fewbits.search.joint.sample import Maps, Sample
from fewbits.search.joint.tune import T
from fewbits.search.jit import kernel

SCAN_RESOLUTION = T("scanres",32)
FEW_VALUES = 16
POLISH_RESOLUTION = T("polres",160)


class Prices(NamedTuple):
    """What a design pays for its complexity, which keeps it from spending bits on noise."""

    level: float
    extra_cut: float
    category: float
    rebate: float = 0.0
    unit: float = 1.0

    def of_column(self, sample: Sample, column: int) -> tuple[float, float, float]:
        """The price of a level and of an extra cut, and the rebate on a bit."""
        choices = min(max(sample.sizes[column] - 2, 1), 40)
        search = 0.35 + 0.65 * math.log(choices, 40)
        return self.level * search * self.unit, self.extra_cut * self.unit, self.rebate * search * self.unit

    def of_ordering(self, sample: Sample, column: int) -> float:
        return self.category * self.unit * max(float(sample.freedom[column]) - 1, 0)

    def of_design(self, sample: Sample, maps: Maps) -> float:
        total = 0.0
        for column, level_of in maps.items():
            levels, extra_cuts = _complexity(level_of)
            level, extra_cut, rebate = self.of_column(sample, column)
            total += level * (levels - 1) + extra_cut * extra_cuts - rebate * (levels - 1).bit_length()
            total += self.of_ordering(sample, column)
        return total


class Proposal(NamedTuple):
    change: float  # in the objective, as far as it can be told without refitting
    column: int
    level_of: Bytes


class State(ABC):
    """An immutable design with a way to judge it. Lower objectives are better."""

    sample: Sample
    maps: Maps
    criterion: Criterion
    prices: Prices
    objective: float

    @abstractmethod
    def histogram(self, column: int, group_of: Ints) -> Floats:
        """The column's histogram, as if it were not yet part of the design."""

    @abstractmethod
    def with_maps(self, maps: Maps) -> Self:
        """The state of another design."""

    def map_of(self, column: int) -> Bytes:
        return self.maps[column] if column in self.maps else self.sample.single_level(column)

    def bits(self, column: int) -> int:
        return bits_of(self.maps[column]) if column in self.maps else 0

    def apply(self, *proposals: Proposal) -> Self:
        maps = self.maps | {proposal.column: proposal.level_of for proposal in proposals}
        return self.with_maps({j: level_of for j, level_of in maps.items() if level_of.any()})

    def propose(self, column: int, levels: int, resolution: int, *, afresh: bool = False, split_only: bool = False) -> Proposal:
        """The best map found for one column, from its present one or `afresh`."""
        present = self.map_of(column)
        group_of, grouped = group_intervals(self.sample.centres[column], present, resolution)
        histogram = self.histogram(column, group_of)
        effort = SPLIT_ONLY if split_only else THOROUGH if resolution > SCAN_RESOLUTION else QUICK
        before, after = improve_levels(
            histogram, grouped, levels, self.criterion, self.prices.of_column(self.sample, column), effort, afresh
        )
        level_of, used = _numbered(grouped, group_of)
        ordering = self.prices.of_ordering(self.sample, column)
        return Proposal(after - before + ordering * (used - (column in self.maps)), column, level_of)

    def centred(self, heat: float, resolution: int = 256) -> Self:
        state = self
        for column in (j for j in self.maps if self.sample.sizes[j] > FEW_VALUES):
            group_of, grouped = group_intervals(self.sample.centres[column], state.maps[column], resolution)
            centres = self.sample.centres[column]
            places = np.bincount(group_of[:-1], centres) / np.bincount(group_of[:-1])
            centre_cuts(state.histogram(column, group_of), grouped, self.criterion, heat * self.prices.unit, np.diff(places, prepend=0))
            state = state.apply(Proposal(0.0, column, _numbered(grouped, group_of)[0]))
        return state

    def partitioned(self, column: int, levels: int) -> Self:
        """The state with the exactly best map, among those with one interval a level."""
        every = np.arange(self.sample.sizes[column], dtype=np.uint16)
        best = best_intervals(self.histogram(column, every), levels, self.criterion)
        return self.apply(Proposal(0.0, column, _numbered(best, every)[0]))

    def beats(self, other: "State") -> bool:
        return self.objective < other.objective - 1e-9 * abs(other.objective)


AnyState = TypeVar("AnyState", bound=State)


class LocalSearch:
    """Searches within one budget, and remembers which columns looked promising."""

    def __init__(self, budget: Budget, shortlist: int, kept: Collection[int] = ()) -> None:
        self.kept = kept
        self.budget = budget
        self.shortlist = shortlist
        self.promise = np.where(np.array(budget.levels) > 1, np.inf, -np.inf)

    def best_bit(self, state: State, banned: Collection[int] = (), *, wide: bool) -> Proposal | None:
        """The best single bit to add, among all columns or only the promising ones."""
        best, tried = None, 0
        for column in np.argsort(-self.promise, kind="stable").tolist():
            bits = state.bits(column)
            if column in banned or self.budget.levels[column] <= 1 << bits:
                continue
            if not wide and tried >= self.shortlist and self.promise[column] < np.inf:
                break
            tried += 1
            proposal = state.propose(column, self.budget.levels_for(column, bits + 1), SCAN_RESOLUTION, split_only=column in self.kept)
            memory = self.promise[column] if self.promise[column] < np.inf else 0.0
            self.promise[column] = max(-proposal.change, 0.7 * memory)
            if proposal.change < (0.0 if best is None else best.change * (1 + 1e-9)):
                best = proposal
        return best

    def grow(self, state: AnyState, banned: Collection[int] = (), *, wide: bool = False) -> AnyState:
        """Add bits while the budget lasts and they pay; the first may not go to `banned`."""
        while bits_spent(state.maps) < self.budget.total:
            proposal = self.best_bit(state, banned, wide=wide)
            if proposal is None and not wide and not banned:
                proposal = self.best_bit(state, wide=True)
            if proposal is None or not (grown := state.apply(proposal)).beats(state):
                break
            state, banned = grown, ()
        return state

    def polish(self, state: AnyState, resolution: int = POLISH_RESOLUTION, rounds: int = 4) -> AnyState:
        """Re-optimise each sensor in turn, on the bits that it has."""
        queue, unchanged = [j for j in state.maps if j not in self.kept] * rounds, 0
        for column in queue:
            if unchanged >= len(state.maps):
                break
            levels = self.budget.levels_for(column, state.bits(column))
            proposal, unchanged = state.propose(column, levels, resolution), unchanged + 1
            if proposal.change < 0 and (moved := state.apply(proposal)).beats(state):
                state, unchanged = moved, 1
        return state

    def without_bit(self, state: AnyState, column: int) -> AnyState:
        levels = self.budget.levels_for(column, state.bits(column) - 1)
        return state.apply(state.propose(column, levels, SCAN_RESOLUTION, afresh=True))

    def trade(self, state: AnyState, rounds: int = 2) -> AnyState:
        """Take a bit from each sensor in turn and spend it again wherever it does most."""
        unchanged = 0
        for turn in range(rounds * len(state.maps)):
            if unchanged >= len(state.maps):
                break
            column = sorted(state.maps)[turn % len(state.maps)]
            traded = self.without_bit(state, column)
            if (proposal := self.best_bit(traded, wide=False)) and proposal.change < 0:
                traded = traded.apply(proposal)
            unchanged += 1
            if traded.beats(state):
                state, unchanged = self.polish(traded, SCAN_RESOLUTION, 1), 0
        return self.grow(state)

    def descend(self, state: AnyState) -> AnyState:
        return self.polish(self.trade(self.polish(state, SCAN_RESOLUTION)))

    def explore(self, state: AnyState, kicks: int, rng: np.random.Generator) -> AnyState:
        """Leave a local optimum: drop two sensors, refill from others first, keep any gain."""
        for _ in range(kicks if state.maps else 0):
            used = sorted(state.maps)
            dropped = rng.choice(used, min(len(used), rng.integers(1,T("drop",3)+1)), replace=False).tolist()
            kicked = state.with_maps({j: state.maps[j] for j in used if j not in dropped})
            kicked = self.grow(self.grow(kicked, dropped))
            kicked = self.polish(kicked, POLISH_RESOLUTION, 2)
            if kicked.beats(state):
                state = self.descend(kicked)
        return state


@kernel
def _complexity(level_of: Bytes) -> tuple[int, int]:
    """The levels of a map numbered in order of appearance, and its cuts beyond one a level."""
    highest = extra_cuts = 0
    for i in range(1, len(level_of)):
        if level_of[i] > highest:
            highest += 1
        elif i < len(level_of) - 1 and level_of[i] != level_of[i - 1]:
            extra_cuts += 1
    return highest + 1, extra_cuts


@kernel
def _numbered(grouped: Bytes, group_of: Ints) -> tuple[Bytes, bool]:
    """Each interval's level, with levels numbered in order of appearance; and if there are two."""
    number = np.full(256, -1, np.int64)
    level_of = np.empty(len(group_of), np.uint8)
    used = 0
    for i in range(len(group_of)):
        level = grouped[group_of[i]]
        if number[level] < 0:
            number[level] = used
            used += 1
        level_of[i] = number[level]
    return level_of, used > 1
