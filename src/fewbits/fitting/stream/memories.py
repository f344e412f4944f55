"""What each node might remember, and the search's first choice among that."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from fewbits.arrays import Array
from fewbits.data.source import InMemory
from fewbits.data.views import View
from fewbits.data.weights import Evidence
from fewbits.fitting.ranking import rank
from fewbits.fitting.stream.log import Log
from fewbits.model import Categories, Frame, Memory
from fewbits.model.memory import FRACTION_BITS, MOST_COUNTS
from fewbits.search.joint.additive import AdditiveState
from fewbits.search.joint.levels import QUICK
from fewbits.search.joint.sample import Sample
from fewbits.search.settings import Recall, Settings

Memories: TypeAlias = Mapping[str, Memory]

_USUAL_COUNTS = 2**20  # that readings span, which leaves room on either side
_SHORTLIST = 48
_CUTS = np.linspace(0, 1, 10)[1:-1]


def blank_memories(log: Log, columns: Iterable[str]) -> dict[str, Memory]:
    """For each column of numbers that vary, a memory with its scale and nothing else."""
    found = {}
    for name in columns:
        column = log.rows.column(name)
        if isinstance(column, Categories) or not len(finite := column[np.isfinite(column)]):
            continue
        finite = finite.astype(np.float64)
        low, high = np.quantile(finite, [0.001, 0.999], method="nearest").tolist()
        low, high = (low, high) if low < high else (float(finite.min()), float(finite.max()))
        if 1e-200 < high - low < 1e200:
            most = min(_USUAL_COUNTS / (high - low), 2**42 / max(-low, high))
            scale = _coarsest_scale(
                finite[:: len(finite) // 2000 + 1], math.floor(math.log10(most))
            )
            found[name] = Memory(name, scale, round((low + high) / 2 * scale) - MOST_COUNTS // 2)
    return found


def recalling(log: Log, blank: Memory, recall: Recall) -> Memory:
    memory = structs.replace(blank, mean=recall.mean, spread=recall.spread)
    return with_band(memory, recall.band * noise_of(log, memory)) if recall.band else memory


def with_band(memory: Memory, band: float) -> Memory:
    return structs.replace(memory, band=min(round(band), MOST_COUNTS << FRACTION_BITS))


def noise_of(log: Log, memory: Memory) -> float:
    """About how far what is cut strays by itself, in the unit of a band."""
    steps = np.abs(np.diff(log.remembered(structs.replace(memory, band=0))))
    step = float(np.mean(steps[np.isfinite(steps)])) if np.isfinite(steps).any() else 0.0
    return step * memory.unit * 2 ** (max(memory.mean, memory.spread) / 2) / math.sqrt(2)


def crossings(column: Array | Categories) -> float:
    """How often a row crosses one cut, on the mean over places for it."""
    if isinstance(column, Categories):
        return float(np.mean(np.diff(column.indices) != 0)) / 2
    held = column[np.isfinite(column)]
    cuts = np.unique(np.quantile(held, _CUTS, method="nearest")) if len(held) else held
    cuts = cuts[cuts < held.max(initial=-np.inf)]
    passed = np.abs(np.diff(np.where(np.isnan(column), len(cuts) // 2, cuts.searchsorted(column))))
    return float(passed.mean()) / max(len(cuts), 1)


class _Option(NamedTuple):
    memory: Memory
    crossings: float


@dataclass(frozen=True)
class Bank:
    """Each column under each of some kinds of memory, ranked as columns of their own."""

    options: list[_Option]
    sample: Sample

    @classmethod
    def of(
        cls, log: Log, blanks: Memories, recalls: Collection[Recall], settings: Settings
    ) -> "Bank":
        options, columns = list[_Option](), {}
        for memory in (recalling(log, b, recall) for b in blanks.values() for recall in recalls):
            columns[str(len(options))] = column = log.remembered(memory)
            options.append(_Option(memory, crossings(column)))
        view = View(tuple(columns), is_ordered=True)
        rows = replace(log.rows, frame=Frame.of(columns, len(log)), view=view)
        evidence = Evidence.of(InMemory(log.rows), log.rows)
        return cls(
            options,
            rank(InMemory(rows), rows, evidence, (), settings._replace(candidates=64)).sample,
        )

    def chosen(self, bits: int, price: float) -> dict[str, Memory]:
        """Take columns in turn, each with the memory that adds most, at a `price` for a message.

        Those that add nothing keep the memory that suited them alone.
        """
        rates = np.array([option.crossings for option in self.options])
        sample = replace(self.sample, surcharge=price * rates * self.sample.totals.sum())
        state = AdditiveState(sample, sample.settings.strict_prices)
        memories = [option.memory for option in self.options]
        left, alone, taken = list(range(len(memories))), dict[str, Memory](), dict[str, Memory]()
        while left and len(taken) < bits:
            # Sorting is stable, so the least memory wins a tie.
            found = sorted(state.propose([(j, 4, QUICK) for j in left], 32), key=lambda p: p.change)
            alone = alone or {m.column: m for m in (memories[p.column] for p in reversed(found))}
            if found[0].change >= 0:
                break
            state, best = state.apply(found[0]), memories[found[0].column]
            taken[best.column] = best
            left = sorted(
                [p.column for p in found if memories[p.column].column not in taken][:_SHORTLIST]
            )
        return {
            name: own for name, own in (alone | taken).items() if own.mean or own.spread or own.band
        }


def _coarsest_scale(readings: Array, most: int) -> float:
    """The power of ten, up to `most`, that makes whole numbers of readings with few decimals."""
    for power in range(min(most, 0), most):
        scaled = readings * 10.0**power
        if (np.abs(scaled - np.rint(scaled)) <= np.minimum(1e-7 * np.abs(scaled), 0.01)).all():
            return float(f"1e{power}")
    return float(f"1e{most}")
