"""Read tables as people save them, and write results."""

from typing import TYPE_CHECKING

from fewbits.deferred import on_first_use
from fewbits.files.settings import Reading as Reading
from fewbits.files.settings import Roles as Roles

if TYPE_CHECKING:
    from fewbits.files.output import check_output as check_output
    from fewbits.files.output import write_table as write_table
    from fewbits.files.output import write_tables as write_tables
    from fewbits.files.pieces import is_large as is_large
    from fewbits.files.results import predictions as predictions
    from fewbits.files.results import stream_predictions as stream_predictions
    from fewbits.files.scoring import read_for_model as read_for_model
    from fewbits.files.training import open_dataset as open_dataset
    from fewbits.files.training import read_training as read_training

# Imported on first use, so that `fewbits --help` never pays for Polars.
_HOMES = {
    "check_output": ".output",
    "is_large": ".pieces",
    "open_dataset": ".training",
    "predictions": ".results",
    "read_for_model": ".scoring",
    "read_training": ".training",
    "stream_predictions": ".results",
    "write_table": ".output",
    "write_tables": ".output",
}
__getattr__ = on_first_use(__name__, _HOMES)
