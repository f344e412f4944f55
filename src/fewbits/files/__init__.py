"""Read tables as people save them, and write results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewbits.files.settings import Reading as Reading
from fewbits.files.settings import Roles as Roles

if TYPE_CHECKING:
    from fewbits.files.output import check_output as check_output
    from fewbits.files.output import write_table as write_table
    from fewbits.files.results import predictions as predictions
    from fewbits.files.scoring import read_for_model as read_for_model
    from fewbits.files.training import read_training as read_training

# Imported on first use, so that `fewbits --help` never pays for Polars.
_HOMES = {
    "check_output": "output",
    "predictions": "results",
    "read_for_model": "scoring",
    "read_training": "training",
    "write_table": "output",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
