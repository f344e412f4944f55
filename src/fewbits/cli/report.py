"""`fewbits report`."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.options import Data, ModelFile, Reading
from fewbits.cli.outputs import check_outputs
from fewbits.cli.terminal import note


def command(
    model: ModelFile,
    data: Data,
    reading: Reading,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    against: Annotated[
        str | None, typer.Option(metavar="FILE", help="Newer rows, to measure stability.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The labels. [default: as in the fit]")
    ] = None,
    labels: Annotated[bool, typer.Option(help="Whether DATA holds labels.")] = True,
    weight: Annotated[
        str | None, typer.Option(metavar="COL", help="A column of row weights.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The event. [default: as in the fit]")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")] = None,
) -> None:
    """Write one self-contained HTML page about a model, for a reviewer."""
    from fewbits.atomic import write_text
    from fewbits.files import read_for_model
    from fewbits.model import load
    from fewbits.model.likeness import label_named
    from fewbits.report import html_report

    check_outputs([model, data, against], file=output)
    fitted = load(model)
    column = (target or fitted.target) if labels else None
    if labels and not column:
        note("the model names no target, so pass --target to see its performance")
    rows = read_for_model(data, fitted, reading, target=column or False, weight=weight)
    page = html_report(
        fitted,
        rows.features,
        rows.target,
        sample_weight=rows.weights,
        positive=None if positive is None else label_named(positive, fitted.classes),
        against=read_for_model(against, fitted, reading).features if against else None,
        title=title or f"{model.name} on {'standard input' if data == '-' else Path(data).name}",
    )
    write_text(output, page)
    note(f"wrote {output}")
