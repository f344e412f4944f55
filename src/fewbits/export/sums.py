"""A sum of tables as SQL that looks scores up, however many tables there are.

A few sensors' codes make one `pack`. A table's cell is a sum of one offset for each pack, and as
several tables' cells fit side by side in a 64-bit `word`, one look-up a pack serves them all.
Scores are added in whole steps, so nothing is rounded.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from fewbits.arrays import Ints
from fewbits.export.queries import Query
from fewbits.export.syntax import Dialect, Sql, total
from fewbits.model import Fusion, Table, bits_for
from fewbits.model.fusion import SCORE_STEP

_PACK_VALUES = 64
_WORD_BITS = 62
_MOST_NAMED_WORDS = 500  # each takes a column, and databases limit those
_LEAST_LOOPED = 4  # words


def scores(query: Query, rules: Mapping[str, tuple[Fusion, Sequence[Sql]]]) -> list[list[Sql]]:
    """Add the steps for each titled rule and its codes. Give the scores of their later classes."""
    sums = [_Sum(query.dialect, title, *rule) for title, rule in rules.items()]
    query.step("packs", *(own.packs for own in sums))
    query.step("words", *(own.words for own in sums))
    query.step("scores", *(own.scores for own in sums))
    return [list(own.scores) for own in sums]


class _Sum:
    """`packs`, `words` and `scores` are the columns of three steps."""

    def __init__(self, dialect: Dialect, title: str, fusion: Fusion, codes: Sequence[Sql]) -> None:
        self.dialect, self.title, self.levels = dialect, title, fusion.levels
        self.packs: dict[str, Sql] = {}
        self.words: dict[str, Sql] = {}
        self._terms: list[list[Sql]] = [[] for _ in range(fusion.classes - 1)]
        self._add_single([table for table in fusion.tables if len(table.axes) < 2], codes)
        families = defaultdict(list)
        for table in (table for table in fusion.tables if len(table.axes) > 1):
            families[max(bits_for(len(table.array)), 1)].append(table)
        joined = {axis.sensor for own in families.values() for t in own for axis in t.axes}
        self._members = self._pack(sorted(joined), codes)
        for bits, tables in families.items():
            self._add_family(tables, bits)
        step = self.dialect.real(1 / SCORE_STEP)
        self.scores = {
            f"{title}_{k}": f"{self.dialect.as_double(self.dialect.whole_total(terms))} / {step}"
            for k, terms in enumerate(self._terms, 1)
        }

    def _add_single(self, tables: list[Table], codes: Sequence[Sql]) -> None:
        """The constant, and one term for all the tables of a sensor alone."""
        by_code: dict[Sql, Ints] = {}
        for table in tables:
            (code, slots) = next(((codes[a.sensor], a.slots) for a in table.axes), ("0", (0,)))
            by_code[code] = by_code.get(code, 0) + _steps(table)[list(slots)]
        for code, steps in by_code.items():
            for terms, values in zip(self._terms, steps.T.tolist(), strict=True):
                terms.append(self.dialect.pick(code, values))

    def _pack(self, sensors: list[int], codes: Sequence[Sql]) -> dict[str, dict[int, Ints]]:
        """For each pack and each of its sensors, the code in each value of the pack."""
        runs: list[list[int]] = []
        for sensor in sensors:
            if not runs or math.prod(self.levels[j] for j in [*runs[-1], sensor]) > _PACK_VALUES:
                runs.append([])
            runs[-1].append(sensor)
        members: dict[str, dict[int, Ints]] = {}
        for run in runs:
            shape, word = [self.levels[j] for j in run], f"{self.title}_pack_{len(members)}"
            terms = (f"{codes[j]} * {math.prod(shape[i + 1 :])}" for i, j in enumerate(run))
            self.packs[word] = " + ".join(terms).removesuffix(" * 1")
            members[word] = dict(zip(run, np.indices(shape).reshape(len(run), -1), strict=True))
        return members

    def _add_family(self, tables: list[Table], bits: int) -> None:
        """Tables whose cells each take so many bits."""
        dialect, fields = self.dialect, _WORD_BITS // bits
        rows = [tables[i : i + fields] for i in range(0, len(tables), fields)]
        if dialect.loop and len(rows) >= _LEAST_LOOPED:
            word, last = self._word(rows, bits, "i"), len(rows) - 1
            for k, terms in enumerate(self._terms):
                term = total(self._fields(rows, bits, "word", k, "i"))
                terms.append(dialect.loop.format(last=last, word=word, term=term))
            return
        for row in rows:
            word = self._word([row], bits)
            if len(self.words) < _MOST_NAMED_WORDS:
                name = f"{self.title}_word_{len(self.words)}"
                self.words[name], word = word, name
            for k, terms in enumerate(self._terms):
                terms += self._fields([row], bits, word, k)

    def _word(self, rows: list[list[Table]], bits: int, place: Sql = "") -> Sql:
        """The cells of the tables in the row at this place."""
        terms = []
        for pack, members in self._members.items():
            words = np.array(
                [sum(_offsets(members, t) << bits * i for i, t in enumerate(row)) for row in rows]
            )
            stride = words[0, :2].max()
            if words.max() >= 2**31 or (words != stride * np.arange(words.shape[1])).any():
                terms.append(self._pick(words, place, pack))
            elif stride:  # as in one whole table
                terms.append(f"{pack} * {stride}".removesuffix(" * 1"))
        return self.dialect.whole_total(terms)

    def _fields(
        self, rows: list[list[Table]], bits: int, word: Sql, k: int, place: Sql = ""
    ) -> list[Sql]:
        """What each table in the row at this place adds to a class."""
        terms = []
        for i in range(len(rows[0])):
            column = [_steps(row[i])[:, k] for row in rows if i < len(row)]
            padded = np.zeros((len(rows), max(map(len, column))), dtype=np.int64)
            for own, steps in zip(padded, column, strict=False):
                own[: len(steps)] = steps
            cell = self.dialect.field.format(word, bits * i, 2**bits - 1) if rows[0][1:] else word
            terms.append(self._pick(padded, place, cell))
        return terms

    def _pick(self, values: Ints, row: Sql, column: Sql) -> Sql:
        index = f"{row} * {values.shape[1]} + {column}" if row else column
        return self.dialect.pick(index, values.ravel().tolist())


def _steps(table: Table) -> Ints:
    return (table.array / SCORE_STEP).astype(np.int64)


def _offsets(members: dict[int, Ints], table: Table) -> Ints:
    """How far into the table each value of a pack leads."""
    offsets = np.zeros_like(next(iter(members.values())), dtype=np.int64)
    for axis, stride in zip(table.axes, table.strides, strict=True):
        if axis.sensor in members:
            offsets += np.take(axis.slots, members[axis.sensor]) * stride
    return offsets
