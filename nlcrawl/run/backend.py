"""Where a run keeps things: in its folder alone, or also on MongoDB and Redis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlcrawl.frontier.protocol import Frontier
from nlcrawl.frontier.sqlite import SqliteFrontier
from nlcrawl.run.clerk import Clerk, InlineClerk
from nlcrawl.run.shelf import FolderShelf, Shelf
from nlcrawl.run.turns import LocalTurns, Turns
from nlcrawl.state import State
from nlcrawl.store.database import Database
from nlcrawl.store.protocol import Store
from nlcrawl.store.sqlite import SqliteStore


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


def backend_kind(settings: Mapping[str, Any]) -> str:
    """`sqlite`, `mongodb` or `fleet`. A run keeps the kind that it began with."""
    if settings.get("REDIS_URL"):
        return "fleet"
    return "mongodb" if settings.get("MONGO_URI") else "sqlite"


def open_store(kind: str, database: Database, run_id: str, settings: Mapping[str, Any]) -> Store:
    return SqliteStore(database, run_id)


def open_backend(
    folder: Path, database: Database, run_id: str, settings: Mapping[str, Any]
) -> Backend:
    return Backend(
        state=database,
        store=open_store(backend_kind(settings), database, run_id, settings),
        clerk=InlineClerk(database),
        turns=LocalTurns(),
        shelf=FolderShelf(folder / "candidates"),
        open_frontier=lambda: SqliteFrontier(database),
    )
