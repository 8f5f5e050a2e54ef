"""The guards, as the crawl sees them."""

from typing import Any

from nlcrawl.content.spam import assess
from nlcrawl.frontier.protocol import Entry, Frontier
from nlcrawl.frontier.strategies.base import Visit
from nlcrawl.state import State


class Guards:
    def __init__(self, state: State, frontier: Frontier) -> None:
        self._state = state
        self._frontier = frontier

    def screen(self, entry: Entry) -> bool:
        return True

    def observe(self, visit: Visit) -> str | None:
        if flag := assess(visit.document, visit.bag):
            visit.relevance = visit.trust = 0.0
        return flag

    def failed(self, entry: Entry) -> None:
        pass

    def exhausted(self) -> bool:
        return False

    def flush(self) -> None:
        pass

    def summary(self) -> dict[str, Any]:
        return {"url_rules": [], "traps": []}
