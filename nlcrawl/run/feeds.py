"""`-o FILE.csv`, in which fetched text stays text too."""

from typing import Any

from scrapy.exporters import CsvItemExporter

from nlcrawl.run.csvfile import escape


class SafeCsvExporter(CsvItemExporter):
    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        return escape(super().serialize_field(field, name, value))
