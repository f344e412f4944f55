"""Pictures of models and losses, and the page that a reviewer signs off."""

from typing import TYPE_CHECKING

from fewbits.deferred import on_first_use

if TYPE_CHECKING:
    from fewbits.report.page import html_report as html_report

# Imported on first use, so that one plot never pays for the whole report.
__getattr__ = on_first_use(__name__, {"html_report": ".page"})
