"""`fewbits fit`."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.options import (
    Balanced,
    Data,
    FusionName,
    Levels,
    LossName,
    NetworkFlags,
    Reading,
    Roles,
    Scheduler,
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
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Learn quantizers and a fusion rule together, under a budget.

    With neither --bits nor --levels, each column may have four levels.
    """
    check_outputs([data], file=output)
    if bits not in (None, "auto") and not str(bits).removeprefix("-").isdecimal():
        raise typer.BadParameter(f"{bits!r} is not a whole number or auto", param_hint="--bits")
    with training_rows(data, roles, reading, scheduler) as rows:
        from fewbits.estimators.joint import JointClassifier

        classifier = JointClassifier(
            bits=bits if bits is None or bits == "auto" else int(bits),
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            random_state=seed,
            progress=rows.progress,
            **rows.options,
            **network.options(rows.names),
        ).fit(*rows.arguments)
    classifier.save(output)
    say(classifier)
