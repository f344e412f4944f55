"""A query in steps, where each step may read the columns of the steps before it."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from fewbits.export.dialects import Dialect, Expression, name


class Query:
    """Columns are defined under a short word, and carried on only for as long as they are read."""

    def __init__(self, dialect: Dialect, table: Sequence[str]) -> None:
        self._dialect = dialect
        parts = dict(zip(("this", "db", "catalog"), map(name, reversed(table)), strict=False))
        self._table = exp.Table(**parts, alias=exp.TableAlias(this=exp.to_identifier("t")))
        self._steps: list[tuple[str, Mapping[str, Expression]]] = []

    def source(self, column: str) -> Expression:
        """A column of the user's table, for the first step."""
        # Unqualified, SQLite would take a misspelt name for a string.
        return exp.Column(this=name(column), table=exp.to_identifier("t"))

    def step(self, title: str, columns: Mapping[str, Expression]) -> None:
        if columns or not self._steps:
            self._steps.append((f"fewbits_{title}", columns))

    def sql(self, outputs: Mapping[str, Expression]) -> str:
        """The statement that ends by selecting `outputs` under their names."""
        sources = [self._table, *(exp.to_table(title) for title, _ in self._steps)]
        columns = [exp.Alias(this=node, alias=name(alias)) for alias, node in outputs.items()]
        statement = self._dialect.select(columns, sources.pop())
        steps = []
        for title, defined in reversed(self._steps):
            read = sorted({found.name for node in columns for found in node.find_all(exp.Column)})
            columns = [column(word) for word in read if word not in defined]
            columns += [_named(node, word) for word, node in defined.items() if word in read]
            columns = columns or [_named(exp.Null(), "unused")]
            steps.append((title, self._dialect.select(columns, sources.pop(), reused=True)))
        for title, step in reversed(steps):
            statement.with_(title, as_=step, copy=False)
        return str(statement.sql(self._dialect.name, pretty=True, copy=False, max_text_width=100))


def column(word: str) -> Expression:
    """A column that an earlier step defined."""
    return exp.Column(this=exp.Identifier(this=word, quoted=False))


def _named(node: Expression, word: str) -> Expression:
    return exp.Alias(this=node, alias=exp.Identifier(this=word, quoted=False))
