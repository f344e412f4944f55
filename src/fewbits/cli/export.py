"""`fewbits export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewbits.cli.options import Groups, ModelFile, Reading
from fewbits.cli.outputs import check_outputs
from fewbits.cli.terminal import note, say

if TYPE_CHECKING:
    from fewbits.model import Model


def _option(metavar: str, meaning: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=meaning)


def command(
    model: ModelFile,
    to: Annotated[Literal["c", "sql"], typer.Option(help="The language to write.")],
    reading: Reading,
    output: Annotated[
        Path | None,
        _option("FILE", "Where to write; standard output by default.", "--output", "-o"),
    ] = None,
    name: Annotated[
        str | None, _option("WORD", "C: starts every identifier; 'model' by default.")
    ] = None,
    readings: Annotated[
        str | None, _option("TYPE", "C: double, float, or for no floating point int32 or int16.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        _option("[COL=]N", "C: an integer reading is the number times N. Repeatable."),
    ] = None,
    score_bits: Annotated[
        int | None, _option("N", "C: store scores in 8, 16, 32 or 64 bits.")
    ] = None,
    lost: Annotated[
        bool | None, typer.Option(help="C: decide even when messages are lost.")
    ] = None,
    data: Annotated[
        str | None, _option("FILE", "C: count the rows that rounding changes here.")
    ] = None,
    groups: Groups = None,
    table: Annotated[
        str | None, _option("NAME", "SQL: the table to read; 'data' by default.")
    ] = None,
    dialect: Annotated[
        str | None, _option("NAME", "SQL: sqlite (the default), duckdb, postgres or another.")
    ] = None,
    outputs: Annotated[
        str | None,
        _option("A,B", "SQL: of prediction, score, probability, points, reasons, codes."),
    ] = None,
    keep: Annotated[
        list[str] | None, _option("COL", "SQL: a column to pass through. Repeatable.")
    ] = None,
    top: Annotated[int | None, _option("N", "SQL: how many reasons; 3 by default.")] = None,
) -> None:
    """Write a model as a C99 header or as an SQL query."""
    from fewbits.atomic import write_text
    from fewbits.model import load

    output = None if str(output) == "-" else output
    check_outputs([model, data], file=output)
    flags: dict[str, dict[str, Any]] = {
        "c": {
            "name": name,
            "readings": readings,
            "scale": scale,
            "score_bits": score_bits,
            "lost": lost,
            "data": data,
            "groups": groups,
        },
        "sql": {
            "table": table,
            "dialect": dialect,
            "outputs": outputs and outputs.split(","),
            "keep": keep,
            "top": top,
        },
    }
    options = {flag: value for flag, value in flags.pop(to).items() if value is not None}
    for language, others in flags.items():
        for flag in (flag for flag, value in others.items() if value is not None):
            raise ValueError(f"--{flag.replace('_', '-')} is for --to {language}")
    if groups is not None and data is None:
        raise ValueError("--groups names a column of --data")
    text = _c(load(model), reading, options) if to == "c" else load(model).to_sql(**options) + "\n"
    if output:
        write_text(output, text)
    elif sys.stdout.isatty():
        say(text.rstrip())
    else:
        sys.stdout.buffer.write(text.encode())


def _c(model: "Model", reading: Reading, options: dict[str, Any]) -> str:
    from fewbits.export import c_header

    if "scale" in options:
        options["scale"] = _scales(model, options["scale"])
    if "data" in options:
        from fewbits.files import read_for_model

        rows = read_for_model(options["data"], model, reading, groups=options.get("groups"))
        options |= {"data": rows.features, "groups": rows.groups}
    header = c_header(model, **options)
    sensors = sum(header.sensor_bytes.values())
    note(f"table memory: {sensors:,} bytes on the sensors, {header.fusion_bytes:,} at the centre")
    if model.stream:
        nodes = sum(header.node_state_bytes.values())
        note(f"state: {nodes:,} bytes on the sensors, {header.centre_state_bytes:,} at the centre")
    for caution in header.cautions:
        note(f"warning: {caution}")
    if "data" in options and not header.cautions:
        note(f"rounding changes nothing in the {len(options['data']):,} rows")
    return header.text


def _scales(model: "Model", given: list[str]) -> dict[str, float]:
    scales: dict[str, float] = {}
    for item in sorted(given, key=lambda item: "=" in item):  # a column's own scale wins
        column, named, factor = item.rpartition("=")
        try:
            scales |= dict.fromkeys([column] if named else model.columns, float(factor))
        except ValueError:
            raise ValueError(f"--scale takes N or COL=N, not {item!r}") from None
    return scales
