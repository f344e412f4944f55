"""`fewbits fit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fewbits.cli.options import Bits, Data, Levels, LossName, Reading, Roles, Seed
from fewbits.cli.progress import showing_progress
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
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give every class the same total weight.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Learn quantizers and a fusion rule together, under a budget.

    With neither --bits nor --levels, each column may have four levels.
    """
    from fewbits.files import check_output, read_training

    check_output(output, data)
    training = read_training(data, roles, reading)

    from fewbits.estimators.joint import JointClassifier

    with showing_progress() as progress:
        classifier = JointClassifier(
            bits=bits,
            levels=levels,
            loss=loss,
            fusion=fusion,
            class_weight="balanced" if balanced else None,
            categorical=training.categorical,
            random_state=seed,
            progress=progress,
        ).fit(training.features, training.target, sample_weight=training.weights)
    classifier.save(output)
    say(classifier)
