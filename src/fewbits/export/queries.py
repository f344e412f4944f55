"""A query in steps, where each step may read the columns of the steps before it."""

import re
from collections.abc import Iterable, Mapping, Sequence

from fewbits.export.syntax import Dialect, Sql, indented, listed


class Query:
    """Columns are defined under a short word, and carried on only for as long as they are read."""

    def __init__(self, dialect: Dialect, table: Sequence[str]) -> None:
        self.dialect = dialect
        self._table = ".".join(map(dialect.identifier, table))
        self._sources: dict[str, Sql] = {}
        self._steps: list[tuple[str, dict[str, Sql]]] = []

    @property
    def width(self) -> int:
        """How many columns of the table are read."""
        return len(self._sources)

    def source(self, word: str, column: str, template: str = "{0}") -> str:
        """Give this word to a column of the user's table."""
        # Unqualified, SQLite would take a misspelt name for a string.
        self._sources[word] = template.format(f"t.{self.dialect.identifier(column)}")
        return word

    def step(self, title: str, *columns: Mapping[str, Sql]) -> None:
        """Define these words, each of which ends in an underscore and a number."""
        self._steps.append((title, {word: sql for some in columns for word, sql in some.items()}))

    def sql(self, outputs: Mapping[str, Sql]) -> Sql:
        """The statement that ends by selecting `outputs` under their names."""
        (_, first), *later = self._needed(_words_in(outputs.values()))
        # The first step only names the columns, so a planner may fold it into the second.
        source = "fewbits_columns"
        steps = {source: self._select(first or ["0 AS unused"], f"{self._table} AS t")}
        for title, columns in later:
            select = f"{self._select(columns, source)} {self.dialect.fence}".rstrip()
            source = f"fewbits_{len(steps)}_{title}"
            steps[source] = select
        name = self.dialect.identifier
        named = [f"{indented(sql)} AS {name(alias)}" for alias, sql in outputs.items()]
        defined = ", ".join(f"{title} AS (\n{select}\n)" for title, select in steps.items())
        return f"WITH {defined}\n{self._select(named, source)}"

    def _needed(self, read: set[str]) -> list[tuple[str, list[Sql]]]:
        """The columns of each step that these words depend on, starting with the table's own."""
        steps = []
        earlier = [*self._sources, *(word for _, defined in self._steps for word in defined)]
        for title, defined in reversed(self._steps):
            del earlier[len(earlier) - len(defined) :]
            if needed := {word: sql for word, sql in defined.items() if word in read}:
                carried = [word for word in earlier if word in read]
                steps.append(
                    (title, carried + [f"{indented(s)} AS {w}" for w, s in needed.items()])
                )
                read = {*carried, *_words_in(needed.values())}
        first = [f"{sql} AS {word}" for word, sql in self._sources.items() if word in read]
        return [("columns", first), *reversed(steps)]

    def _select(self, columns: Sequence[Sql], source: str) -> Sql:
        if len(columns) > (most := self.dialect.most_columns):
            raise ValueError(
                f"the query needs {len(columns):,} columns, and {self.dialect.name} allows "
                f"{most:,}: fit with a bit budget, or ask for fewer outputs"
            )
        return f"SELECT\n  {listed(columns)}\nFROM {source}"


def _words_in(expressions: Iterable[Sql]) -> set[str]:
    """A category that looks like a word only makes a step carry a column that it need not."""
    return {word for sql in expressions for word in re.findall(r"[a-z]+_\w*\d", sql)}
