"""Choosing the next URLs from the hosts' queues."""

import math
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from nlcrawl.frontier.protocol import Entry, Frontier

by_rank = attrgetter("rank")


def choose(
    frontier: Frontier,
    count: int,
    *,
    now: float,
    capacity: Callable[[str], int],
    floor: Callable[[float], float],
) -> tuple[list[Entry], float]:
    """The best `count` entries of the hosts that can take a request, and the earliest time at
    which a host that was passed over ends its rest.

    Nothing is chosen past the tier or below the floor of the best unfinished entry, even if its
    host is busy or resting. That keeps traps last, and the levels of `bfs` exact.
    """
    leased = frontier.leased()
    busy = Counter(entry.host for entry in leased)
    top = min(map(by_rank, leased), default=None)
    limit: tuple[float, float] | None = None
    chosen: list[Entry] = []
    wake_at = math.inf
    for rank, host, rests_until in frontier.heads():
        if limit is None:
            tier, negated_score, _ = rank if top is None else min(rank, top)
            limit = (tier, -floor(-negated_score))
        if rank[:2] > limit or (len(chosen) == count and rank > chosen[-1].rank):
            break
        if rests_until > now:
            wake_at = min(wake_at, rests_until)
        elif (room := capacity(host) - busy[host]) > 0:
            queue = frontier.queued(min(room, count), host=host)
            chosen += (entry for entry in queue if entry.rank[:2] <= limit)
            chosen = sorted(chosen, key=by_rank)[:count]
    return chosen, wake_at
