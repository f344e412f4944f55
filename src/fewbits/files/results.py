"""What a model says about each row, as a table."""

import msgspec
import polars as pl

from fewbits.files.scoring import ModelData
from fewbits.model import Model


def predictions(
    model: Model,
    data: ModelData,
    *,
    probabilities: bool = False,
    codes: bool = False,
    points: bool = False,
    reasons: int = 0,
) -> pl.DataFrame:
    """The kept columns, `prediction`, and whichever further columns are asked for."""
    frame = model.frame(data.features)
    # Deciding positions and looking the labels up in Polars avoids a NumPy array of text.
    by_position = msgspec.structs.replace(model, classes=tuple(range(len(model.classes))))
    columns = [_classes(model).gather(by_position.predict(frame)).alias("prediction")]
    if probabilities:
        names = [f"probability_{label}" for label in model.classes]
        columns += map(pl.Series, names, model.predict_proba(frame).T)
    if codes:
        sent = zip(model.sensors, model.transform(frame).T, strict=True)
        columns += [pl.Series(f"code_{s.name}", code) for s, code in sent if s.levels > 1]
    if points:
        columns.append(pl.Series("points", model.points(frame)))
    if reasons:
        ranked = model.reasons(frame, min(reasons, len(model.sensors))).T
        columns += [
            pl.Series(f"reason_{i}", r.tolist(), pl.String) for i, r in enumerate(ranked, 1)
        ]
    table: dict[str, pl.Series] = {}
    for column in [*data.kept.iter_columns(), *columns]:
        if table.setdefault(column.name, column) is not column:
            raise ValueError(f"the output would have two columns named {column.name!r}")
    return pl.DataFrame(table)


def _classes(model: Model) -> pl.Series:
    mixed = len(set(map(type, model.classes))) > 1
    return pl.Series(list(map(str, model.classes)) if mixed else model.classes)
