"""`fewbits frontier`."""

from typing import Annotated, Any

import typer

from fewbits.cli.options import (
    Balanced,
    Data,
    FusionName,
    Levels,
    LossName,
    NetworkFlags,
    Ordered,
    Plot,
    Reading,
    Roles,
    Seed,
)
from fewbits.cli.outputs import check_outputs
from fewbits.cli.rows import training_rows
from fewbits.cli.stream_options import Heartbeat, heartbeat_of, messages_of, refuse_for_a_stream
from fewbits.cli.terminal import say


def command(
    data: Data,
    roles: Roles,
    reading: Reading,
    network: NetworkFlags,
    bits: Annotated[
        str | None,
        typer.Option(metavar="N,N,...", help="The budgets to try. [default: 1,2,3,4,6,8,12,16]"),
    ] = None,
    messages: Annotated[
        str | None,
        typer.Option(
            metavar="RATE,...", help="Try a stream at these messages a row; none is no limit."
        ),
    ] = None,
    heartbeat: Heartbeat = None,
    tolerance: Annotated[
        float,
        typer.Option(metavar="ERROR", help="How near the best error, or detection, is enough."),
    ] = 0.005,
    levels: Levels = None,
    loss: LossName = "hinge",
    fusion: FusionName = "auto",
    balanced: Balanced = False,
    ordered: Ordered = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> None:
    """Show held-out error against bits, or against messages, and how many are enough.

    With --messages, --bits is one number, and 8 by default.
    """
    options: dict[str, Any] = {"ordered": "auto" if ordered is None else ordered}
    if messages is not None:
        refuse_for_a_stream(network, ordered)
        rates = [messages_of(rate) for rate in messages.split(",")]
        options = {"messages": rates, "heartbeat": heartbeat_of(heartbeat)}
    elif heartbeat is not None:
        raise ValueError("--heartbeat is for --messages")
    if bits is not None:
        if not all(budget.strip().isdecimal() for budget in bits.split(",")):
            raise ValueError(f"--bits takes whole numbers with commas between them, not {bits!r}")
        if messages is not None and "," in bits:
            raise ValueError(f"with --messages, --bits takes one number, not {bits!r}")
        options["bits"] = [int(budget) for budget in bits.split(",")]
    check_outputs([data], plot=plot)
    with training_rows(data, roles, reading, None, in_memory=True) as rows:
        from fewbits.analysis.frontier import frontier

        X, y, weights, groups = rows.arguments
        found = frontier(
            X,
            y,
            tolerance=tolerance,
            sample_weight=weights,
            groups=groups,
            progress=rows.progress,
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            random_state=seed,
            **options,
            **rows.options,
            **network.options(rows.names, for_stream=messages is not None),
        )
    say(found)
    if plot is not None:
        from fewbits.report.canvas import save_figure

        save_figure(found.plot(), plot)
