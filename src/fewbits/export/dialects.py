"""Exact numbers, readings and long lists in the SQL of each database.

SQLGlot spells and quotes everything. What it cannot know is here: how each database parses a
decimal, treats NaN, indexes a list, and how deep an expression it takes.
"""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any, TypeAlias

from sqlglot import exp

from fewbits.export.columns import checked_text

Expression: TypeAlias = Any  # a SQLGlot expression; its base class differs between releases

TESTED = ("sqlite", "duckdb", "postgres")
GENERATED = ("bigquery", "databricks", "mysql", "redshift", "snowflake", "spark", "trino", "tsql")

_NAN_EQUALS_ITSELF = ("duckdb", "postgres", "databricks", "redshift", "snowflake", "spark")
_GREATEST_SKIPS_NULL = ("duckdb", "postgres", "databricks", "redshift", "spark", "tsql")
_MOST_COLUMNS = {"sqlite": 2000, "postgres": 1664}
_MOST_OPERANDS = 100  # SQLite takes 127 arguments to a function, and expressions 1,000 deep
_MOST_BRANCHES = 16  # above this, indexing a list beats a CASE


def whole(number: int) -> Expression:
    return exp.Literal.number(int(number))


def text(value: str) -> Expression:
    return exp.Literal.string(checked_text(value))


def name(value: str) -> Expression:
    return exp.Identifier(this=checked_text(value), quoted=True)


def cast(node: Expression, kind: str) -> Expression:
    return exp.Cast(this=node, to=exp.DataType(this=exp.DataType.Type[kind]))


def case(
    branches: Iterable[tuple[Expression, Expression]], otherwise: Expression, of: Expression = None
) -> Expression:
    whens = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(this=of, ifs=whens, default=otherwise) if whens else otherwise


def total(terms: Sequence[Expression], kind: str) -> Expression:
    """The terms added from left to right, as BIGINT or DOUBLE."""

    def add(run: Sequence[Expression]) -> Expression:
        first = cast(run[0], kind)  # or PostgreSQL would add small literals in 32 bits
        return reduce(lambda a, b: exp.Add(this=a, expression=b), run[1:], first)

    return _in_runs(terms, add)


def _in_runs(
    terms: Sequence[Expression], combine: Callable[[Sequence[Expression]], Expression]
) -> Expression:
    if len(terms) <= _MOST_OPERANDS:
        return combine(terms)
    starts = range(0, len(terms), _MOST_OPERANDS)
    runs = [exp.Paren(this=combine(terms[i : i + _MOST_OPERANDS])) for i in starts]
    return _in_runs(runs, combine)


@dataclass(frozen=True)
class Dialect:
    name: str

    def __post_init__(self) -> None:
        if self.name not in TESTED + GENERATED:
            known = ", ".join(TESTED + GENERATED)
            raise ValueError(f"dialect must be one of {known}, not {self.name!r}")

    def real(self, number: float) -> Expression:
        """Exactly this double."""
        number = float(number)
        digits = repr(number)
        if self.name != "sqlite":
            # Without an exponent most databases read a decimal, and round it twice.
            return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
        if Decimal(digits) == Decimal(number) and len(digits) <= 15 and "e" not in digits:
            return exp.Literal(this=digits, is_string=False)
        return _by_arithmetic(number)

    def number(self, column: Expression) -> Expression:
        """A column as a double, with NULL for NaN where NaN would pass for a large number."""
        if self.name == "sqlite":  # where empty text, as CSV imports leave it, would become zero
            return cast(exp.Nullif(this=column, expression=text("")), "DOUBLE")
        reading = cast(column, "DOUBLE")
        if self.name in _NAN_EQUALS_ITSELF:
            return exp.Nullif(this=reading, expression=cast(text("NaN"), "DOUBLE"))
        return reading

    def is_missing(self, reading: Expression) -> Expression:
        absent = exp.Is(this=reading.copy(), expression=exp.Null())
        if self.name in ("bigquery", "trino"):
            nan = exp.NEQ(this=reading.copy(), expression=reading.copy())
            return exp.Or(this=absent, expression=nan)
        return absent

    def equals_any(self, reading: Expression, values: Sequence[float]) -> list[Expression]:
        """Tests, one of which holds if the reading is one of the values."""
        finite = [self.real(value) for value in values if math.isfinite(value)]
        tests: list[Expression] = (
            [exp.In(this=reading.copy(), expressions=finite)] if finite else []
        )
        for sign, beyond in ((1, exp.GT), (-1, exp.LT)):
            if sign * math.inf in values:  # which has no literal
                largest = self.real(sign * sys.float_info.max)
                tests.append(beyond(this=reading.copy(), expression=largest))
        return tests

    def greatest(self, terms: Sequence[Expression], floor: int = 0) -> Expression:
        """The largest of the terms and `floor`. None may be NULL."""
        # Asking for the database's own way with NULL stops SQLGlot from emulating another.
        native = self.name in _GREATEST_SKIPS_NULL
        return _in_runs(
            terms,
            lambda run: exp.Greatest(this=whole(floor), expressions=list(run), ignore_nulls=native),
        )

    def pick(self, index: Expression, values: Sequence[int]) -> Expression:
        """`values[index]`."""
        if len(values) <= _MOST_BRANCHES or self.name not in TESTED:
            branches = [(whole(i), whole(v)) for i, v in enumerate(values) if v != values[-1]]
            return case(branches, whole(values[-1]), of=index)
        if self.name == "sqlite":  # has no lists, but finds a place in a blob at once
            width = max(len(str(value)) for value in values)
            blob = cast(text("".join(f"{value:>{width}}" for value in values)), "VARBINARY")
            start = exp.Paren(this=index) * width + 1
            return cast(
                exp.Anonymous(this="SUBSTR", expressions=[blob, start, whole(width)]), "BIGINT"
            )
        listed = ",".join(map(str, values))
        literal = text(f"{{{listed}}}" if self.name == "postgres" else f"[{listed}]")
        array = exp.Cast(this=literal, to=exp.DataType.build("ARRAY<BIGINT>"))
        return exp.Bracket(this=exp.Paren(this=array), expressions=[index + 1], offset=1)

    def select(
        self, columns: Sequence[Expression], source: Expression, *, reused: bool = False
    ) -> Expression:
        """One step of a query; `reused` if later steps read its columns many times."""
        if len(columns) > (most := _MOST_COLUMNS.get(self.name, math.inf)):
            raise ValueError(
                f"the query needs {len(columns):,} columns, and {self.name} allows {most:,}: "
                "fit with a bit budget, or ask for fewer outputs"
            )
        step = exp.Select(expressions=list(columns)).from_(source, copy=False)
        if reused and self.name in ("sqlite", "postgres"):
            # An offset stops these planners from pasting an expression into each place it is read.
            step.offset(0, copy=False)
        return step


def _by_arithmetic(number: float) -> Expression:
    """SQLite can misread a decimal by one unit, but it reads integers and divides exactly."""
    decimal = Decimal(repr(number))
    places = -int(decimal.as_tuple().exponent)
    if 0 < places <= 14 and abs(decimal.scaleb(places)) < 2**53:
        top = whole(int(decimal.scaleb(places)))
        return exp.Paren(
            this=exp.Div(
                this=top, expression=exp.Literal.number(f"{10**places}.0"), typed=True, safe=True
            )
        )
    fraction, exponent = math.frexp(number)
    node, shift = cast(whole(int(fraction * 2**53)), "DOUBLE"), exponent - 53
    operation = exp.Mul if shift > 0 else exp.Div
    for left in range(abs(shift), 0, -62):
        node = operation(this=node, expression=whole(1 << min(left, 62)))
    return exp.Paren(this=node)
