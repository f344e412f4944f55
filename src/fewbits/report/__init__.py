"""Pictures of models and losses, and the page that a reviewer signs off."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewbits.report.page import html_report as html_report


def __getattr__(name: str) -> Any:
    # Imported on first use, so that one plot never pays for the whole report.
    if name == "html_report":
        from fewbits.report.page import html_report

        return html_report
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
