"""`fewbits fit`."""

from pathlib import Path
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
    Reading,
    Roles,
    Scheduler,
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
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the model.")
    ],
    bits: Annotated[
        str | None,
        typer.Option(metavar="N", help="Bits in all, shared out between the columns; or auto."),
    ] = None,
    levels: Levels = None,
    loss: LossName = "hinge",
    fusion: FusionName = "auto",
    balanced: Balanced = False,
    ordered: Ordered = None,
    stream: Annotated[
        bool, typer.Option("--stream", help="Let nodes remember, and send only on a change.")
    ] = False,
    messages: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Stream: the most messages a row, over all sensors."),
    ] = None,
    heartbeat: Heartbeat = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Learn quantizers and a fusion rule together, under a budget.

    With neither --bits nor --levels, each column may have four levels. A stream has 8 bits unless
    --bits is given.
    """
    check_outputs([data], file=output)
    if bits not in (None, "auto") and not str(bits).removeprefix("-").isdecimal():
        raise typer.BadParameter(f"{bits!r} is not a whole number or auto", param_hint="--bits")
    options: dict[str, Any] = {"ordered": "auto" if ordered is None else ordered}
    if stream:
        refuse_for_a_stream(network, ordered, scheduler)
        options = {"messages": messages_of(messages), "heartbeat": heartbeat_of(heartbeat)}
    elif messages is not None or heartbeat is not None:
        raise ValueError(f"{'--heartbeat' if messages is None else '--messages'} is for --stream")
    if bits is not None:
        options["bits"] = bits if bits == "auto" else int(bits)
    with training_rows(data, roles, reading, scheduler, in_memory=stream) as rows:
        from fewbits.estimators.joint import JointClassifier
        from fewbits.estimators.stream import StreamClassifier

        classifier = (StreamClassifier if stream else JointClassifier)(
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            random_state=seed,
            progress=rows.progress,
            **options,
            **rows.options,
            **network.options(rows.names, for_stream=stream),
        ).fit(*rows.arguments)
    classifier.save(output)
    say(classifier)
