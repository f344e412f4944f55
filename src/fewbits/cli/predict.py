"""`fewbits predict`."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.options import Data, ModelFile, Reading


def command(
    model: ModelFile,
    data: Data,
    reading: Reading,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="CSV, TSV or Parquet. [default: standard output]"
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Columns to copy to the output, as a,b or repeated."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    codes: Annotated[
        bool, typer.Option("--codes", help="Add the code that each sensor in use sends.")
    ] = False,
    points: Annotated[bool, typer.Option("--points", help="Add a scorecard's points.")] = False,
    reasons: Annotated[
        int, typer.Option(metavar="N", min=0, help="Add the N sensors that lost the most points.")
    ] = 0,
) -> None:
    """Decide each row of a file with a saved model."""
    from fewbits.files import check_output, predictions, read_for_model, write_table
    from fewbits.model import load

    check_output(output, model, data)
    fitted = load(model)
    rows = read_for_model(data, fitted, reading, keep=keep or ())
    table = predictions(
        fitted, rows, probabilities=probabilities, codes=codes, points=points, reasons=reasons
    )
    write_table(table, output)
