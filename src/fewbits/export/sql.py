"""A model as one query over a table of readings."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from fewbits.checks import whole_number
from fewbits.export import clauses
from fewbits.export.columns import column_quantizers
from fewbits.export.dialects import Dialect, Expression, case, text, total, whole
from fewbits.export.queries import Query, column
from fewbits.model import GroupQuantizer, Model, Points

_MOST_REASONS = 20
_MOST_SHARED_CELLS = 1000  # each takes a column, and databases limit those


def to_sql(
    model: Model,
    table: str | Sequence[str] = "data",
    dialect: str = "sqlite",
    *,
    outputs: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    top: int = 3,
) -> str:
    """Write a query that gives one row for each row of `table`.

    table: a name, "schema.name", or the parts as a list if one of them holds a dot.
    dialect: "sqlite", "duckdb" or "postgres"; several others are generated but not tested.
    outputs: any of "prediction", "score", "probability" and "codes"; a scorecard's "points" and
        "reasons"; a binner's "woe". The default is all that apply except "probability".
    keep: columns of the table to pass through, such as a key.
    top: how many reasons to give.
    """
    keep = [keep] if isinstance(keep, str) else list(keep)
    writer = _Writer(model, Dialect(dialect), _table_parts(table), keep, top)
    named = [(name, column(f"kept_{i}")) for i, name in enumerate(keep)]
    for output in _chosen(model, outputs):
        named += getattr(writer, output)().items()
    if len(dict(named)) < len(named):
        names = [name for name, _ in named]
        raise ValueError(f"the query would have two columns named {max(names, key=names.count)!r}")
    return writer.query.sql(dict(named))


def _table_parts(table: str | Sequence[str]) -> list[str]:
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not 1 <= len(parts) <= 3 or not all(parts):
        raise ValueError(f"table must be a name, schema.name or catalog.schema.name, not {table!r}")
    return parts


def _chosen(model: Model, outputs: Sequence[str] | None) -> list[str]:
    own = ["points", "reasons"] if model.card else ["woe"] if model.kind == "binner" else []
    possible = ["prediction", "score", "probability", *own, "codes"]
    if outputs is None:
        return [output for output in possible if output != "probability"]
    chosen = list(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
    if not chosen or not set(chosen) <= set(possible):
        raise ValueError(
            f"the outputs of a {model.kind} model are {', '.join(possible)}, not {chosen}"
        )
    return chosen


class _Writer:
    """Defines the steps from readings to scores. Each public method gives one kind of output."""

    def __init__(
        self, model: Model, dialect: Dialect, table: list[str], keep: list[str], top: int
    ) -> None:
        self.model, self.dialect, self.top = model, dialect, top
        self.query = Query(dialect, table)
        self._encode(keep)
        self.classes = range(len(model.classes))
        self._add_up()

    def _add_up(self) -> None:
        fusion = self.model.fusion
        cells = clauses.cells(self.dialect, fusion, self._code)
        if fusion.classes > 2:  # each class reads every cell, so work it out once
            shared = [t for t, table in enumerate(fusion.tables) if len(table.axes) > 1]
            named = {t: f"cell_{t}" for t in shared[:_MOST_SHARED_CELLS]}
            self.query.step("cells", {word: cells[t] for t, word in named.items()})
            cells = [column(named[t]) if t in named else cell for t, cell in enumerate(cells)]
        scores = [clauses.score(self.dialect, fusion, k - 1, cells) for k in self.classes[1:]]
        self.query.step("scores", {f"score_{k}": node for k, node in enumerate(scores, 1)})

    def _encode(self, keep: list[str]) -> None:
        model, dialect, query = self.model, self.dialect, self.query
        place = {name: j for j, name in enumerate(model.columns)}
        used = {place[q.column]: q for q in column_quantizers(model) if q.levels > 1}
        kept = {f"kept_{i}": query.source(name) for i, name in enumerate(keep)}
        readings = {j: clauses.reading(dialect, q, query.source(q.column)) for j, q in used.items()}
        query.step("readings", kept | {f"x_{j}": node for j, node in readings.items()})
        encoded = {j: clauses.code(dialect, q, column(f"x_{j}")) for j, q in used.items()}
        parts, local, codes = {}, {}, {}
        for j, quantizer in enumerate(sensor.quantizer for sensor in model.sensors):
            if isinstance(quantizer, GroupQuantizer):
                for i, part in enumerate(quantizer.columns):
                    parts[f"part_{j}_{i}"] = encoded.get(place[part], whole(0))
                cells = clauses.cells(dialect, quantizer.rule, _words(f"part_{j}"))
                local[f"local_{j}"] = clauses.score(dialect, quantizer.rule, 0, cells)
                codes[f"code_{j}"] = clauses.code(dialect, quantizer.output, column(f"local_{j}"))
            elif quantizer.levels > 1:
                codes[f"code_{j}"] = encoded[place[quantizer.column]]
        query.step("parts", parts)
        query.step("local_scores", local)
        query.step("codes", codes)

    def _code(self, j: int) -> Expression:
        return column(f"code_{j}") if self.model.sensors[j].levels > 1 else whole(0)

    def _score(self, k: int) -> Expression:
        return column(f"score_{k}") if k else self.dialect.real(0.0)

    def _best(self) -> Expression:
        return self.dialect.greatest([self._score(k) for k in self.classes[1:]])

    def _card(self) -> Points:
        assert self.model.card is not None
        return self.model.card

    def codes(self) -> dict[str, Expression]:
        sensors = enumerate(self.model.sensors)
        return {f"code_{s.name}": self._code(j) for j, s in sensors if s.levels > 1}

    def prediction(self) -> dict[str, Expression]:
        values = self.model.classes
        mixed = len({isinstance(value, str) for value in values}) > 1
        labels = [clauses.literal(self.dialect, str(v) if mixed else v) for v in values]
        if len(labels) == 2:
            return {"prediction": case([(self._score(1) > 0, labels[1])], labels[0])}
        branches = [(self._score(k), labels[k]) for k in self.classes[:-1]]
        return {"prediction": case(branches, labels[-1], of=self._best())}

    def score(self) -> dict[str, Expression]:
        if len(self.classes) == 2:
            return {"score": self._score(1)}
        return {f"score_{k}": self._score(k) for k in self.classes}

    def probability(self) -> dict[str, Expression]:
        two = len(self.classes) == 2
        self.query.step("best", {"best": self.dialect.real(0.0) if two else self._best()})
        self.query.step("gaps", {f"gap_{k}": self._score(k) - column("best") for k in self.classes})
        odds = {}
        for k in self.classes:
            log_odds = clauses.log_odds(self.dialect, self.model.calibration, column(f"gap_{k}"))
            # PostgreSQL raises an error where an exponential overflows or underflows.
            lowered = self.dialect.greatest([-exp.Paren(this=log_odds)], floor=-700)
            bounded = self.dialect.greatest([-exp.Paren(this=lowered)], floor=-700)
            odds[f"odds_{k}"] = exp.Exp(this=bounded)
        self.query.step("odds", odds)
        self.query.step("total", {"all_odds": total([column(word) for word in odds], "DOUBLE")})
        shares = [exp.Div(this=column(w), expression=column("all_odds"), typed=True) for w in odds]
        return (
            {"probability": shares[1]}
            if two
            else {f"probability_{k}": shares[k] for k in self.classes}
        )

    def woe(self) -> dict[str, Expression]:
        found = {}
        for j, table in enumerate(self.model.woe_tables):
            for k, values in enumerate(table.T.tolist(), 1):
                title = f"woe_{self.model.sensors[j].name}" + f"_{k}" * (len(self.classes) > 2)
                found[title] = clauses.by_level(self.dialect, self._code(j), values)
        return found

    def points(self) -> dict[str, Expression]:
        return {"points": clauses.points(self.dialect, self._card(), self._code)}

    def reasons(self) -> dict[str, Expression]:
        top = whole_number("top", self.top, 1, _MOST_REASONS)
        sensors = self.model.sensors
        ranks = {j: r for j, r in enumerate(clauses.reason_ranks(self._card())) if any(r)}
        picked = {f"rank_{j}": self.dialect.pick(self._code(j), r) for j, r in ranks.items()}
        self.query.step("ranks", picked)
        reasons = {}
        for place in range(1, top + 1):
            left = [column(word) for word in picked]
            if place > 1:
                left = [case([(r < column(f"top_{place - 1}"), r)], whole(0)) for r in left]
            self.query.step(
                f"reason_{place}", {f"top_{place}": self.dialect.greatest(left or [whole(0)])}
            )
            sensor = exp.Nullif(this=column(f"top_{place}"), expression=whole(0)) % len(sensors)
            names = [(whole(j), text(sensors[j].name)) for j in ranks]
            reasons[f"reason_{place}"] = case(names, exp.Null(), of=sensor)
        return reasons


def _words(prefix: str) -> Callable[[int], Expression]:
    return lambda i: column(f"{prefix}_{i}")
