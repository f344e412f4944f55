"""`fewbits fit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fewbits.cli.network_options import Dropout, Flip, Nodes, nodes_of, rates_of
from fewbits.cli.options import (
    Balanced,
    Bits,
    Data,
    Levels,
    LossName,
    Reading,
    Roles,
    Scheduler,
    Seed,
)
from fewbits.cli.rows import save, training_rows
from fewbits.cli.terminal import say


def command(
    data: Data,
    roles: Roles,
    reading: Reading,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the model.")
    ],
    bits: Bits = None,
    levels: Levels = None,
    loss: LossName = "hinge",
    fusion: Annotated[
        Literal["auto", "table", "additive", "tables"],
        typer.Option(help="The kind of fusion rule; auto chooses on held-out rows."),
    ] = "auto",
    balanced: Balanced = False,
    sensor: Nodes = None,
    flip: Flip = None,
    dropout: Dropout = None,
    false_alarm: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Detect the second class at this false-alarm rate."),
    ] = None,
    confidence: Annotated[
        float, typer.Option(metavar="P", help="How sure it must be that the rate holds.")
    ] = 0.95,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Learn quantizers and a fusion rule together, under a budget.

    With neither --bits nor --levels, each column may have four levels.
    """
    from fewbits.files import check_output

    check_output(output, data)
    flips, dropouts = rates_of("--flip", flip), rates_of("--dropout", dropout)
    with training_rows(data, roles, reading, scheduler) as rows:
        from fewbits.estimators.joint import JointClassifier

        classifier = JointClassifier(
            bits=bits,
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            categorical=rows.categorical,
            sensors=nodes_of(sensor, rows.names),
            flip=flips,
            dropout=dropouts,
            false_alarm=false_alarm,
            confidence=confidence,
            random_state=seed,
            progress=rows.progress,
        ).fit(*rows.arguments)
    save(classifier.model_, reading, output)
    say(classifier)
