"""What `fewbits bin` and `fewbits scorecard` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    import polars as pl

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to save the model.")
]
TableFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Where to write the whole table of bins.")
]
Monotone = Annotated[
    Literal["auto", "rising", "falling", "peak", "valley", "none"],
    typer.Option(help="The trend of the event rate in each numeric column."),
]
MinShare = Annotated[float, typer.Option(metavar="S", help="The least share of rows in a bin.")]
Special = Annotated[
    list[float] | None,
    typer.Option(metavar="X", help="A number that gets its own bin; repeatable."),
]
Decimals = Annotated[
    int | None, typer.Option(metavar="D", help="Cut only at numbers with so many decimals.")
]


def column_settings(
    monotone: str, min_share: float, special: list[float] | None, decimals: int | None
) -> dict[str, Any]:
    """The flags as the estimators' parameters."""
    trend = None if monotone == "none" else monotone
    return {"monotone": trend, "min_share": min_share, "special": special, "decimals": decimals}


def show_table(table: "pl.DataFrame") -> str:
    """Every row, in aligned columns."""
    import polars as pl

    whole = [
        c.name for c in table if c.dtype.is_float() and ((c % 1 == 0) & (c.abs() < 1e15)).all()
    ]
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=48,
        float_precision=3,
    ):
        return str(table.cast(dict.fromkeys(whole, pl.Int64)))
