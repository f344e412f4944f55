"""`fewbits scorecard`."""

from typing import Annotated

import typer

from fewbits.cli.bin_options import (
    Decimals,
    MinShare,
    Monotone,
    Output,
    Special,
    TableFile,
    column_settings,
    show_table,
)
from fewbits.cli.options import Data, Reading, Roles, Scheduler, Seed
from fewbits.cli.outputs import check_outputs
from fewbits.cli.rows import training_rows
from fewbits.cli.terminal import say


def command(
    data: Data,
    roles: Roles,
    reading: Reading,
    output: Output = None,
    table: TableFile = None,
    pdo: Annotated[float, typer.Option(metavar="P", help="Points that double the odds.")] = 20,
    base_points: Annotated[float, typer.Option(metavar="P", help="Points at the base odds.")] = 600,
    base_odds: Annotated[float, typer.Option(metavar="O", help="Non-events to one event.")] = 50,
    whole_points: Annotated[bool, typer.Option("--whole-points", help="Round the points.")] = False,
    max_columns: Annotated[int | None, typer.Option(metavar="N", help="The most columns.")] = None,
    max_bins: Annotated[int | None, typer.Option(metavar="N", help="The most bins in all.")] = None,
    levels: Annotated[int, typer.Option(metavar="L", help="The most ordinary bins a column.")] = 8,
    monotone: Monotone = "auto",
    min_share: MinShare = 0.01,
    special: Special = None,
    decimals: Decimals = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Fit a scorecard's columns, cuts and points together."""
    from fewbits.files import write_table

    check_outputs([data], file=output, table=table)
    with training_rows(data, roles, reading, scheduler, needs_two=True) as rows:
        from fewbits.estimators.scorecard import Scorecard

        card = Scorecard(
            pdo,
            base_points,
            base_odds,
            whole_points=whole_points,
            max_columns=max_columns,
            max_bins=max_bins,
            levels=levels,
            random_state=seed,
            **rows.options,
            **column_settings(monotone, min_share, special, decimals),
        ).fit(*rows.arguments)
    if output:
        card.save(output)
    if table:
        write_table(card.table(), table)
    say(show_table(card.table().select("column", "bin", "rows", "rate", "points")))
    say(f"More points mean that {roles.target} is less likely to be {card.positive_}.")
