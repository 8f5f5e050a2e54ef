"""What every store does."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Protocol

from nlcrawl.items import Record


class Store(Protocol):
    """One run's records, parsed documents and failures, each keyed by the URL that was asked for.

    Every write is safe to repeat. A URL is a record or a failure, never both: the later write
    wins. Reads see the writes before them, and stream.
    """

    def put_record(self, record: Record) -> None: ...

    def update_record(self, url: str, values: Mapping[str, Any]) -> None:
        """Change some fields of a record, if there is one."""

    def keep_records(self, urls: Collection[str]) -> None:
        """Delete all other records: a sample that is topped up may lose some of its picks."""

    def record(self, url: str) -> Record | None: ...

    def records(self) -> Iterator[Record]:
        """In the order in which they were first put."""

    def count_records(self) -> int: ...

    def put_document(self, url: str, packed: bytes) -> None:
        """Keep a document as `nlcrawl.store.packing.pack` made it."""

    def document(self, url: str) -> bytes | None: ...

    def documents(self) -> Iterator[tuple[str, bytes | None]]:
        """Each record's URL and document, in the order of `records`."""

    def put_failure(self, url: str, cause: str) -> None: ...

    def failures(self) -> Iterator[tuple[str, str]]:
        """URL and cause, in the order in which they were first put."""

    def forget(self, urls: Collection[str]) -> None:
        """Delete the records and the failures of these URLs."""

    def commit(self) -> None:
        """Make the writes so far durable."""

    def close(self) -> None: ...
