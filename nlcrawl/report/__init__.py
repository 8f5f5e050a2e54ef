"""report.html: one file that shows a run, and loads nothing from the network."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from nlcrawl.run.reader import RunReader


def write_report(run: RunReader) -> Path:
    """Write report.html into the run's folder. The run may still be going."""
    from nlcrawl.report.page import write_page

    return write_page(run)
