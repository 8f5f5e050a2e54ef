"""Where our feeds (`-o FILE`) differ from Scrapy's."""

from pathlib import Path
from typing import Any

from scrapy.exporters import CsvItemExporter
from scrapy.settings import BaseSettings

from nlcrawl.run.configure import override
from nlcrawl.run.csvfile import escape
from nlcrawl.run.folder import Run

_FRAME_LINES = 2  # a header, or a pair of brackets


class SafeCsvExporter(CsvItemExporter):
    """Fetched text stays text here too."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        return escape(super().serialize_field(field, name, value))


def replace_own_feeds(settings: BaseSettings, run: Run) -> None:
    """A sample is written whole each time, so appending it to its earlier self would double it.

    Only a file that this run began, and that nothing else has added to, is replaced.
    """
    feeds = settings.getdict("FEEDS")
    paths = {uri: Path(str(uri).removeprefix("file://")).resolve() for uri in feeds}

    def step() -> list[str]:
        table = run.state.table("run")
        began = table.load("feeds", [])
        fresh = [str(path) for path in paths.values() if not path.is_file() or not _lines(path)]
        table.save("feeds", sorted({*began, *fresh}))
        most = run.store.count_records() + _FRAME_LINES
        return [
            uri
            for uri, path in paths.items()
            if str(path) in began and path.is_file() and _lines(path) <= most
        ]

    if feeds and (own := run.run_now(step)):
        replaced = {uri: {**feeds[uri], "overwrite": True} for uri in own}
        override(settings, "FEEDS", feeds | replaced)


def _lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)
