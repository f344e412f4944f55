"""Quantizers, tables and points as SQL expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np
from sqlglot import exp

from fewbits.export.columns import as_numeric, holds_long_integers, holds_text
from fewbits.export.dialects import Dialect, Expression, case, cast, text, total, whole
from fewbits.model import (
    Calibration,
    CategoricalQuantizer,
    ColumnQuantizer,
    Fusion,
    Points,
    Table,
    Value,
)
from fewbits.model.fusion import SCORE_STEP

Member = TypeVar("Member")


def reading(dialect: Dialect, quantizer: ColumnQuantizer, column: Expression) -> Expression:
    """The column in the type that its quantizer compares."""
    if holds_text(quantizer):
        return cast(column, "TEXT")
    if holds_long_integers(quantizer):
        return column
    if isinstance(quantizer, CategoricalQuantizer) and bool in map(type, quantizer.categories):
        return cast(column, "INT")  # PostgreSQL has no cast from a boolean to a double
    return dialect.number(column)


def code(dialect: Dialect, quantizer: ColumnQuantizer, value: Expression) -> Expression:
    """The level of a reading. Missing is tested first, so it never falls into the last branch."""
    branches = [(dialect.is_missing(value), whole(quantizer.missing))]
    exact = holds_text(quantizer) or holds_long_integers(quantizer)
    if exact and isinstance(quantizer, CategoricalQuantizer):
        for level, members in _by_level(quantizer.level_of.items()).items():
            if level != quantizer.unseen:
                listed = [literal(dialect, member) for member in members]
                branches.append((exp.In(this=value.copy(), expressions=listed), whole(level)))
        return case(branches, whole(quantizer.unseen))
    numeric = as_numeric(quantizer)
    for level, values in _by_level(numeric.special_levels.items()).items():
        branches += [(test, whole(level)) for test in dialect.equals_any(value, values)]
    for cut, level in zip(numeric.cuts, numeric.interval_levels, strict=False):
        branches.append((exp.LT(this=value.copy(), expression=dialect.real(cut)), whole(level)))
    return case(branches, whole(numeric.interval_levels[-1]))


def literal(dialect: Dialect, value: Value) -> Expression:
    if isinstance(value, str):
        return text(value)
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    return whole(value) if isinstance(value, int) else cast(dialect.real(value), "DOUBLE")


def score(dialect: Dialect, fusion: Fusion, k: int, selected: Sequence[Expression]) -> Expression:
    """The score of class `k + 1`, added up in whole steps so that nothing is rounded."""
    constant, terms = 0, []
    for table, cell in zip(fusion.tables, selected, strict=True):
        values = (table.array[:, k] / SCORE_STEP).astype(np.int64).tolist()
        if len(set(values)) == 1:
            constant += values[0]
        else:
            terms.append(dialect.pick(cell.copy(), values))
    steps = cast(total([whole(constant), *terms], "BIGINT"), "DOUBLE")
    return exp.Div(this=steps, expression=whole(round(1 / SCORE_STEP)), typed=True, safe=False)


def cells(
    dialect: Dialect, fusion: Fusion, code_of: Callable[[int], Expression]
) -> list[Expression]:
    """The cell that the codes select in each table."""
    return [_cell(dialect, table, code_of) for table in fusion.tables]


def _cell(dialect: Dialect, table: Table, code_of: Callable[[int], Expression]) -> Expression:
    terms = []
    for axis, stride in zip(table.axes, table.strides, strict=True):
        if axis.size == 2 and list(axis.slots) == sorted(axis.slots):  # a tree's split
            above = code_of(axis.sensor) >= axis.slots.count(0)
            terms.append(case([(above, whole(stride))], whole(0)))
        elif axis.slots != tuple(range(len(axis.slots))):
            terms.append(dialect.pick(code_of(axis.sensor), [s * stride for s in axis.slots]))
        else:
            terms.append(code_of(axis.sensor) * stride if stride > 1 else code_of(axis.sensor))
    return reduce(lambda a, b: exp.Add(this=a, expression=b), terms or [whole(0)])


def by_level(dialect: Dialect, level: Expression, values: Sequence[float]) -> Expression:
    """`values[level]`, as a double."""
    branches = [(whole(i), dialect.real(value)) for i, value in enumerate(values[:-1])]
    return cast(case(branches, dialect.real(values[-1]), of=level), "DOUBLE")


def points(dialect: Dialect, card: Points, code_of: Callable[[int], Expression]) -> Expression:
    terms = [by_level(dialect, code_of(j), values) for j, values in enumerate(card.by_sensor)]
    return total([dialect.real(card.base), *terms], "DOUBLE")


def reason_ranks(card: Points) -> list[list[int]]:
    """For each sensor and level, a number that is higher for a stronger reason, and 0 for none.

    No two sensors share a number, and its remainder by the count of sensors is the sensor.
    """
    shortfalls = card.shortfalls()
    order = np.unique(np.concatenate([[0.0], *shortfalls]))
    count = len(shortfalls)
    return [
        np.where(lost > 0, (order.searchsorted(lost) * count - j) * count + j, 0).tolist()
        for j, lost in enumerate(shortfalls)
    ]


def log_odds(dialect: Dialect, calibration: Calibration, value: Expression) -> Expression:
    """The calibration of a score."""

    def line(start: float, height: float, slope: float) -> Expression:
        run = exp.Paren(this=value - exp.Paren(this=dialect.real(start)))
        return dialect.real(height) + run * dialect.real(slope)

    knots = list(zip(calibration.scores, calibration.log_odds, strict=True))
    if len(knots) == 1:
        return value
    branches = [(value < dialect.real(knots[0][0]), line(*knots[0], 1.0))]
    for (a, low), (b, high) in pairwise(knots):
        branches.append((value < dialect.real(b), line(a, low, (high - low) / (b - a))))
    return case(branches, line(*knots[-1], 1.0))


def _by_level(levels: Iterable[tuple[Member, int]]) -> dict[int, list[Member]]:
    members = defaultdict(list)
    for member, level in levels:
        members[level].append(member)
    return members
