"""The default store: tables in the run's own database, committed together with its frontier."""

from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from typing import Any

from nlcrawl.items import FIELDS, Record
from nlcrawl.store.database import Database, json_list

_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    run TEXT NOT NULL, url TEXT NOT NULL, final_url TEXT, status INTEGER, fetched_at TEXT,
    filetype TEXT, size INTEGER, sha256 TEXT, path TEXT, title TEXT, words INTEGER,
    duplicate_of TEXT, query TEXT, hits INTEGER, weight REAL, depth INTEGER, parent TEXT,
    relevance REAL, no_text TEXT, flag TEXT, UNIQUE (url, run));
CREATE TABLE IF NOT EXISTS documents (
    run TEXT NOT NULL, url TEXT NOT NULL, packed BLOB NOT NULL, UNIQUE (url, run));
CREATE TABLE IF NOT EXISTS failures (
    run TEXT NOT NULL, url TEXT NOT NULL, cause TEXT NOT NULL, UNIQUE (url, run))
"""
_COLUMNS = ", ".join(FIELDS)
_UPSERT = (
    f"INSERT INTO records (run, {_COLUMNS}) VALUES (?{', ?' * len(FIELDS)}) ON CONFLICT (url, run) "
    f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in FIELDS[1:])}"
)
_values = attrgetter(*FIELDS)


class SqliteStore:
    def __init__(self, database: Database, run_id: str) -> None:
        database.define(_SCHEMA)
        self._database = database
        self._execute = database.connection.execute
        self._run = run_id

    def put_record(self, record: Record) -> None:
        self._execute(_UPSERT, (self._run, *_values(record)))
        self._execute("DELETE FROM failures WHERE run = ? AND url = ?", (self._run, record.url))

    def update_record(self, url: str, values: Mapping[str, Any]) -> None:
        if unknown := values.keys() - FIELDS:
            raise KeyError(unknown)
        changes = ", ".join(f"{name} = ?" for name in values)
        self._execute(
            f"UPDATE records SET {changes} WHERE run = ? AND url = ?",
            (*values.values(), self._run, url),
        )

    def keep_records(self, urls: Collection[str]) -> None:
        self._execute(
            "DELETE FROM records WHERE run = ? AND url NOT IN (SELECT value FROM json_each(?))",
            (self._run, json_list(urls)),
        )

    def record(self, url: str) -> Record | None:
        query = f"SELECT {_COLUMNS} FROM records WHERE run = ? AND url = ?"
        row = self._execute(query, (self._run, url)).fetchone()
        return None if row is None else Record(*row)

    def records(self) -> Iterator[Record]:
        query = f"SELECT {_COLUMNS} FROM records WHERE run = ? ORDER BY rowid"
        return (Record(*row) for row in self._execute(query, (self._run,)))

    def count_records(self) -> int:
        query = "SELECT count(*) FROM records WHERE run = ?"
        return self._execute(query, (self._run,)).fetchone()[0]

    def put_document(self, url: str, packed: bytes) -> None:
        self._execute("REPLACE INTO documents VALUES (?, ?, ?)", (self._run, url, packed))

    def document(self, url: str) -> bytes | None:
        query = "SELECT packed FROM documents WHERE run = ? AND url = ?"
        row = self._execute(query, (self._run, url)).fetchone()
        return None if row is None else row[0]

    def documents(self) -> Iterator[tuple[str, bytes | None]]:
        query = (
            "SELECT url, packed FROM records LEFT JOIN documents USING (url, run) "
            "WHERE run = ? ORDER BY records.rowid"
        )
        return self._execute(query, (self._run,))

    def put_failure(self, url: str, cause: str) -> None:
        self._execute(
            "INSERT INTO failures VALUES (?, ?, ?) "
            "ON CONFLICT (url, run) DO UPDATE SET cause = excluded.cause",
            (self._run, url, cause),
        )
        self._execute("DELETE FROM records WHERE run = ? AND url = ?", (self._run, url))

    def failures(self) -> Iterator[tuple[str, str]]:
        query = "SELECT url, cause FROM failures WHERE run = ? ORDER BY rowid"
        return self._execute(query, (self._run,))

    def forget(self, urls: Collection[str]) -> None:
        for table in ("records", "failures"):
            self._execute(
                f"DELETE FROM {table} WHERE run = ? AND url IN (SELECT value FROM json_each(?))",
                (self._run, json_list(urls)),
            )

    def commit(self) -> None:
        self._database.commit()

    def close(self) -> None:
        """The database is its opener's to close."""
