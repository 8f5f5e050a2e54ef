"""report.html: one file that shows a run, and loads nothing from the network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

    from nlcrawl.run.reader import RunReader


def write_report(run: RunReader) -> Path:
    """Write report.html into the run's folder. The run may still be going."""
    from nlcrawl.report.page import write_run_page

    return write_run_page(run)


def write_comparison_report(folder: Path, summary: dict[str, Any]) -> Path:
    """Write report.html for the summary of a `compare`."""
    from nlcrawl.report.page import write_comparison_page

    return write_comparison_page(folder, summary)
