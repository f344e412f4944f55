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
        self._steps: dict[str, Mapping[str, Sql]] = {}

    @property
    def width(self) -> int:
        """How many columns of the table are read."""
        return len(self._sources)

    def source(self, word: str, column: str, template: str = "{0}") -> str:
        """Give this word to a column of the user's table."""
        # Unqualified, SQLite would take a misspelt name for a string.
        self._sources[word] = template.format(f"t.{self.dialect.identifier(column)}")
        return word

    def step(self, title: str, columns: Mapping[str, Sql]) -> None:
        """Define these words, each of which ends in a number."""
        repeats = sum(earlier.startswith(f"fewbits_{title}") for earlier in self._steps)
        self._steps[f"fewbits_{title}" + f"_{repeats + 1}" * bool(repeats)] = columns

    def sql(self, outputs: Mapping[str, Sql]) -> str:
        """The statement that ends by selecting `outputs` under their names."""
        name = self.dialect.identifier
        steps = [("", [f"{indented(sql)} AS {name(alias)}" for alias, sql in outputs.items()])]
        earlier = dict.fromkeys([*self._sources, *(w for s in self._steps.values() for w in s)])
        read = _words_in(outputs.values())
        for title, defined in reversed(self._steps.items()):
            earlier = {word: None for word in earlier if word not in defined}
            if needed := {word: sql for word, sql in defined.items() if word in read}:
                carried = [word for word in earlier if word in read]
                own = [f"{indented(sql)} AS {word}" for word, sql in needed.items()]
                steps.append((title, carried + own))
                read = {*carried, *_words_in(needed.values())}
        first = [f"{sql} AS {word}" for word, sql in self._sources.items() if word in read]
        select = self._select(first or ["0 AS unused"], f"{self._table} AS t")
        source = "fewbits_columns"
        parts = [f"WITH {source} AS (\n{select}\n)"]
        for title, columns in steps[:0:-1]:
            select = f"{self._select(columns, source)} {self.dialect.fence}".rstrip()
            parts.append(f", {title} AS (\n{select}\n)")
            source = title
        return "".join(parts) + "\n" + self._select(steps[0][1], source)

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
