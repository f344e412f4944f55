"""A column's way into the search, as ranks, and back out of it, as a quantizer."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fewbits.arrays import Array, Bytes, Floats, Ints
from fewbits.data.training import Training, value_order
from fewbits.model import CategoricalQuantizer, NumericQuantizer, Value, cut_between
from fewbits.search.joint.budget import cuts_of, levels_of
from fewbits.search.joint.candidates import CategoryCandidates, NumericCandidates

CategoryMasses: TypeAlias = tuple[list[Value], Floats]  # and their weight in each class


@dataclass(frozen=True)
class NumericColumn:
    name: str
    candidates: NumericCandidates
    freedom = 0.0

    def ranks(self, rows: Training) -> Ints:
        return self.candidates.rank(rows.numbers(self.name))

    def quantizer(self, level_of: Bytes, masses: Floats) -> NumericQuantizer:
        """`masses` is the weight of each rank; it settles where never-seen missing values go."""
        lows, highs = self.candidates.lows, self.candidates.highs
        above = cuts_of(level_of)
        cuts = tuple(cut_between(highs[i - 1], lows[i]) for i in above)
        levels = tuple(level_of[np.append(0, above)].tolist())
        missing = _missing_level(level_of, masses)
        return NumericQuantizer(self.name, levels_of(level_of), cuts, levels, missing)


@dataclass(frozen=True)
class CategoricalColumn:
    name: str
    candidates: CategoryCandidates
    positions: dict[Value, int]  # of each category among the candidates

    @property
    def freedom(self) -> float:
        return self.candidates.freedom

    def ranks(self, rows: Training) -> Ints:
        values, indices = rows.categories(self.name)
        positions = [self.positions.get(value, -1) for value in values]
        return self.candidates.ranks[[*positions, -1]].take(indices)

    def quantizer(self, level_of: Bytes, masses: Floats) -> CategoricalQuantizer:
        """Unseen categories go with the rare ones or, if none was rare, to the commonest level."""
        if not level_of.any():
            return CategoricalQuantizer(self.name)
        ranks, pooled = self.candidates.ranks, self.candidates.pooled
        unseen = _commonest(level_of, masses) if pooled is None else int(level_of[pooled])
        levels = level_of[ranks[:-1]].tolist()
        listed = {value: levels[i] for value, i in self.positions.items() if ranks[i] != pooled}
        missing = int(level_of[-1]) if masses[-1] else unseen
        return CategoricalQuantizer(
            self.name, levels_of(level_of), tuple(listed), tuple(listed.values()), missing, unseen
        )


Column: TypeAlias = NumericColumn | CategoricalColumn


def category_masses(rows: Training, names: Collection[str]) -> dict[str, CategoryMasses]:
    """The summary of one part that puts categories in order."""
    found, classes = {}, len(rows.classes)
    for name in names:
        values, indices = rows.categories(name)
        places = (indices.astype(np.intp) + 1) * classes + rows.labels
        masses = np.bincount(places, rows.weights, (len(values) + 1) * classes)
        found[name] = values, masses.reshape(-1, classes)[1:].astype(np.float64)
    return found


def summed_categories(parts: Iterable[CategoryMasses], classes: int) -> CategoryMasses:
    """Add up the parts. The categories that have weight are listed in sorted order."""
    parts = list(parts)
    held = {values[i] for values, masses in parts for i in np.flatnonzero(masses.any(axis=1))}
    ordered = sorted(held, key=value_order)
    positions = {value: i for i, value in enumerate(ordered)}
    total = np.zeros((len(ordered) + 1, classes))
    for values, masses in parts:
        total[[positions.get(value, -1) for value in values]] += masses
    return ordered, total[:-1]


def _commonest(level_of: Bytes, masses: Array) -> int:
    return int(np.bincount(level_of, masses).argmax())


def _missing_level(level_of: Bytes, masses: Floats) -> int:
    return int(level_of[-1]) if masses[-1] else _commonest(level_of, masses)
