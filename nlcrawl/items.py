"""The record: one sampled document or one fetched page."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlcrawl.fetch.download import Download


@dataclass
class Record:
    """A field that does not apply is None. docs/reference.md says what each one means."""

    url: str
    final_url: str | None = None
    status: int | None = None
    fetched_at: str | None = None
    filetype: str | None = None
    size: int | None = None
    sha256: str | None = None
    path: str | None = None
    title: str | None = None
    words: int | None = None
    duplicate_of: str | None = None
    query: str | None = None
    hits: int | None = None
    weight: float | None = None
    depth: int | None = None
    parent: str | None = None
    relevance: float | None = None
    no_text: str | None = None
    flag: str | None = None

    def __post_init__(self) -> None:
        # Not a field, so that it travels through the pipelines and reaches no feed.
        self.download: Download | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}


FIELDS = tuple(field.name for field in fields(Record))
