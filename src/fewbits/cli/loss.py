"""`fewbits loss`: diagnose a loss, or compare two."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.terminal import say


def command(
    loss: Annotated[
        str,
        typer.Argument(
            metavar="LOSS",
            help='A name, or a formula of the margin m such as "log(1 + exp(-m))". '
            "Put -- before a formula that starts with a minus.",
        ),
    ],
    versus: Annotated[
        str | None, typer.Option(metavar="LOSS", help="Compare it with this loss instead.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw it, to a .png, .svg or .pdf file."),
    ] = None,
) -> None:
    """Diagnose a loss, or compare two."""
    from fewbits.theory import as_loss, compare, diagnose

    losses = [as_loss(text) for text in (loss, versus) if text is not None]
    summary = diagnose(*losses) if versus is None else compare(*losses)
    if plot is not None:
        from fewbits.atomic import replacing
        from fewbits.report.losses import plot_losses

        with replacing(plot) as scratch:
            plot_losses(*losses).savefig(scratch, format=plot.suffix[1:] or "png")
    say(summary)
