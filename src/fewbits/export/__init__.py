"""A model as C for a device, or as SQL for a database. Both decide exactly as Python does."""

from typing import TYPE_CHECKING

from fewbits.deferred import on_first_use

if TYPE_CHECKING:
    from fewbits.export.c import Header as Header
    from fewbits.export.c import c_header as c_header
    from fewbits.export.c import to_c as to_c
    from fewbits.export.sql import to_sql as to_sql

# Imported on first use, so that C never pays for SQLGlot, nor SQL for Jinja.
_HOMES = {"Header": ".c", "c_header": ".c", "to_c": ".c", "to_sql": ".sql"}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
