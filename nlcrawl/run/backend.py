"""Where a run keeps things: in its folder alone, or also on MongoDB and Redis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from nlcrawl.errors import UsageError
from nlcrawl.frontier.protocol import Frontier
from nlcrawl.frontier.sqlite import SqliteFrontier
from nlcrawl.run.clerk import Clerk, InlineClerk
from nlcrawl.run.shelf import FolderShelf, Shelf
from nlcrawl.run.turns import LocalTurns, Turns
from nlcrawl.state import State
from nlcrawl.store.database import Database
from nlcrawl.store.protocol import Store
from nlcrawl.store.sqlite import SqliteStore


class SeedFeed(Protocol):
    """Seeds that arrive while a crawl runs. Use it inside a step."""

    has_more: bool

    def take(self) -> list[str]:
        """Some of the waiting seeds, normalised. Queue them in the same step."""

    def new_hosts(self) -> list[str]:
        """The hosts of the seeds that any worker has taken since the last call."""


@dataclass(frozen=True)
class Backend:
    state: State
    store: Store
    clerk: Clerk
    turns: Turns
    shelf: Shelf
    open_frontier: Callable[[], Frontier]
    """Call it once, at start-up, outside a step."""
    shared: bool = False
    """Whether other workers may be at work on the same run."""
    seed_feed: SeedFeed | None = None
    wind_up: Callable[[Frontier], None] = lambda frontier: None
    """A step for when a crawl stops: return leases, and square the store with the frontier."""
    stop_waiting: Callable[[], None] = lambda: None
    """From now on, give up soon on a server that does not answer."""
    warnings: Sequence[str] = ()


def backend_kind(settings: Mapping[str, Any]) -> str:
    """`sqlite`, `mongodb` or `fleet`. A run keeps the kind that it began with."""
    if settings.get("REDIS_URL"):
        return "fleet"
    return "mongodb" if settings.get("MONGO_URI") else "sqlite"


def open_store(kind: str, database: Database, run_id: str, settings: Mapping[str, Any]) -> Store:
    """A run's store, for reading."""
    if kind == "sqlite":
        return SqliteStore(database, run_id)
    if not settings.get("MONGO_URI"):
        raise UsageError(f"The run {run_id} keeps its records in MongoDB: set MONGO_URI to it.")
    from nlcrawl.store.mongo import MongoStore

    store = MongoStore(settings["MONGO_URI"], run_id)
    if store.registration() is None:
        store.close()
        raise store.missing()
    return store


def open_backend(
    folder: Path, database: Database, run_id: str, settings: Mapping[str, Any]
) -> Backend:
    # The clients are imported here, since a run on SQLite should not wait for that.
    kind = backend_kind(settings)
    if kind == "fleet":
        from nlcrawl.fleet.joining import join_fleet

        return join_fleet(database, run_id, settings)
    if kind == "mongodb":
        from nlcrawl.fleet.mongodb import open_mongodb

        return open_mongodb(folder, database, run_id, settings)
    return Backend(
        state=database,
        store=SqliteStore(database, run_id),
        clerk=InlineClerk(database),
        turns=LocalTurns(),
        shelf=FolderShelf(folder / "candidates"),
        open_frontier=lambda: SqliteFrontier(database),
    )
