"""The searchable table of records."""

import base64
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from nlcrawl.console import printable
from nlcrawl.demo import DOMAIN
from nlcrawl.items import Record
from nlcrawl.report import wording

# Base64 adds a third, and the report stays under 10 MB.
MOST_PACKED_BYTES = 6_800_000
_ROWS_IN_HTML = 100
_ROWS_PER_BATCH = 500
_LONGEST_TITLE = 200
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "filetype": ("Type", lambda filetype: filetype or wording.UNKNOWN),
    "size": ("Size", wording.size),
    "words": ("Words", wording.number),
    "depth": ("Depth", wording.number),
    "relevance": ("Relevance", wording.decimal),
    "weight": ("Weight", wording.number),
}


@dataclass(frozen=True)
class Table:
    """A row is title, URL, whether to link the URL, the file's link, a remark, and the cells."""

    headings: list[str]
    first_rows: list[list[Any]]
    """For a reader without JavaScript."""
    packed: str
    """As many rows as fit: lines of JSON, deflated, in Base64, which cannot end a script."""
    packed_count: int


def records_table(records: Sequence[Record]) -> Table:
    fields = [
        name for name in _COLUMNS if any(getattr(record, name) is not None for record in records)
    ]
    encoder, compressor = msgspec.json.Encoder(), zlib.compressobj(4)
    packed, count = bytearray(), 0
    while batch := records[count : count + _ROWS_PER_BATCH]:
        lines = encoder.encode_lines([_row(record, fields) for record in batch])
        if len(packed) + len(lines) > MOST_PACKED_BYTES:
            break
        packed += compressor.compress(lines) + compressor.flush(zlib.Z_SYNC_FLUSH)
        count += len(batch)
    packed += compressor.flush()
    return Table(
        [_COLUMNS[name][0] for name in fields],
        [_row(record, fields) for record in records[:_ROWS_IN_HTML]],
        base64.b64encode(packed).decode(),
        count,
    )


def name_of(record: Record) -> str:
    """Its title, or else the last part of its URL."""
    name = record.title or unquote(record.url.rstrip("/").rpartition("/")[2])
    return name if len(name) <= _LONGEST_TITLE else f"{name[:_LONGEST_TITLE]}…"


def _row(record: Record, fields: list[str]) -> list[Any]:
    remarks = (
        record.duplicate_of and f"duplicate of {record.duplicate_of}",
        record.no_text,
        record.flag,
    )
    return [
        _shown(name_of(record)),
        _shown(record.url),
        _can_be_visited(record.url),
        _file_link(record.path),
        _shown("; ".join(filter(None, remarks))),
        *[_COLUMNS[name][1](getattr(record, name)) for name in fields],
    ]


def _shown(text: str) -> str:
    return text if text.isprintable() else printable(text)


def _can_be_visited(url: str) -> bool:
    """The demo web is served only while a crawl runs."""
    return url.startswith(("http://", "https://")) and f".{DOMAIN}/" not in url


def _file_link(path: str | None) -> str:
    if not path or "//" in path:  # on another machine
        return ""
    # Quoted, it has no colon that a browser could take for a scheme.
    return quote(path)
