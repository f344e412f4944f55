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
from fewbits.cli.outputs import check_outputs
from fewbits.cli.rows import training_rows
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
    if not all(budget.strip().isdecimal() for budget in bits.split(",")):
        raise ValueError(f"--bits takes whole numbers with commas between them, not {bits!r}")
    check_outputs([data], plot=plot)
    with training_rows(data, roles, reading, None, in_memory=True) as rows:
        from fewbits.analysis.frontier import frontier

        X, y, weights, groups = rows.arguments
        found = frontier(
            X,
            y,
            [int(budget) for budget in bits.split(",")],
            tolerance=tolerance,
            sample_weight=weights,
            groups=groups,
            progress=rows.progress,
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            random_state=seed,
            **rows.options,
            **network.options(rows.names),
        )
    say(found)
    if plot is not None:
        from fewbits.report.canvas import save_figure

        save_figure(found.plot(), plot)
