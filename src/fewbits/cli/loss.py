"""`fewbits loss`: diagnose a loss, or compare two."""

from typing import Annotated

import typer

from fewbits.cli.options import Plot
from fewbits.cli.outputs import check_outputs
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
    plot: Plot = None,
) -> None:
    """Diagnose a loss, or compare two."""
    from fewbits.theory import as_loss, compare, diagnose

    if plot:
        check_outputs([], plot=plot)
    losses = [as_loss(text) for text in (loss, versus) if text is not None]
    summary = diagnose(*losses) if versus is None else compare(*losses)
    if plot is not None:
        from fewbits.report.canvas import save_figure
        from fewbits.report.losses import plot_losses

        save_figure(plot_losses(*losses), plot)
    say(summary)
