"""`fewbits frontier`."""

from typing import Annotated

import typer

from fewbits.cli.options import (
    Balanced,
    Data,
    FusionName,
    Levels,
    LossName,
    NetworkFlags,
    Plot,
    Reading,
    Roles,
    Seed,
)
from fewbits.cli.progress import showing_progress
from fewbits.cli.terminal import say


def command(
    data: Data,
    roles: Roles,
    reading: Reading,
    network: NetworkFlags,
    bits: Annotated[
        str, typer.Option(metavar="N,N,...", help="The budgets to try.")
    ] = "1,2,3,4,6,8,12,16",
    tolerance: Annotated[
        float,
        typer.Option(metavar="ERROR", help="How near the best error, or detection, is enough."),
    ] = 0.005,
    levels: Levels = None,
    loss: LossName = "hinge",
    fusion: FusionName = "auto",
    balanced: Balanced = False,
    plot: Plot = None,
    seed: Seed = 0,
) -> None:
    """Show held-out error against bits, and how many bits are enough."""
    from fewbits.files import check_output, read_training

    if not all(budget.strip().isdecimal() for budget in bits.split(",")):
        raise ValueError(f"--bits takes whole numbers with commas between them, not {bits!r}")
    check_output(plot, data)
    training = read_training(data, roles, reading)

    from fewbits.analysis.frontier import frontier

    with showing_progress() as progress:
        found = frontier(
            training.features,
            training.target,
            [int(budget) for budget in bits.split(",")],
            tolerance=tolerance,
            sample_weight=training.weights,
            progress=progress,
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            categorical=training.categorical,
            random_state=seed,
            **network.options(training.features.columns),
        )
    say(found)
    if plot is not None:
        from fewbits.report.canvas import save_figure

        save_figure(found.plot(), plot)
