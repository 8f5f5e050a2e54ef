"""The backend of one worker in a fleet."""

import asyncio
import secrets
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from scrapy_redis.defaults import START_URLS_KEY

from nlcrawl.errors import NewerFormatError, NlcrawlError, Unreachable, UsageError
from nlcrawl.fleet.clerk import ThreadClerk
from nlcrawl.fleet.link import Link
from nlcrawl.fleet.mongodb import reconcile
from nlcrawl.fleet.patience import Patience
from nlcrawl.fleet.seeds import RedisSeedFeed
from nlcrawl.fleet.state import RedisState
from nlcrawl.fleet.transaction import RedisTransaction, lost_crawl
from nlcrawl.fleet.turns import RedisTurns
from nlcrawl.frontier.protocol import Frontier
from nlcrawl.frontier.redis import RedisFrontier
from nlcrawl.run.backend import Backend
from nlcrawl.store.database import Database
from nlcrawl.store.mongo import MongoStore

FORMAT = 1
"""The version of a run's keys on Redis, and of what is in them."""

_OLDEST_REDIS = (6, 2)
_SWITCH_SECONDS = 0.0002


class _MongoShelf:
    def __init__(self, store: MongoStore, patience: Patience) -> None:
        self._store, self._insist = store, patience.insist

    async def put(self, sha256: str, body: bytes) -> None:
        await asyncio.to_thread(self._insist, lambda: self._store.put_file(sha256, body))

    async def get(self, sha256: str) -> bytes | None:
        return await asyncio.to_thread(lambda: self._insist(lambda: self._store.file(sha256)))


def join_fleet(database: Database, run_id: str, settings: Mapping[str, Any]) -> Backend:
    # After each round trip the clerk waits for the GIL, with the fleet's lock in its hand.
    sys.setswitchinterval(_SWITCH_SECONDS)
    patience = Patience(float(settings["SERVER_PATIENCE"]))
    with ExitStack() as stack:
        link = Link(settings, run_id)
        stack.callback(link.close)
        warnings = _check_server(link)
        store = MongoStore(settings["MONGO_URI"], run_id)
        stack.callback(store.close)
        seeds_key = settings.get("REDIS_START_URLS_KEY") or START_URLS_KEY
        transaction = RedisTransaction(
            link,
            store,
            patience,
            crawl=_pair(link, store),
            worker=_worker_name(database),
            seeds_key=seeds_key.replace("%(name)s", link.prefix),
            lease_seconds=float(settings["LEASE_SECONDS"]),
        )
        stack.callback(transaction.close)
        frontier = RedisFrontier(transaction)
        stack.pop_all()

    def wind_up(_: Frontier) -> None:
        frontier.give_back()
        if not frontier.counts().leased:  # or else the crawl goes on, and is not to be held up
            reconcile(store, frontier)

    return Backend(
        state=RedisState(transaction),
        store=store,
        turns=RedisTurns(transaction, patience),
        shelf=_MongoShelf(store, patience),
        seed_feed=RedisSeedFeed(transaction),
        clerk=ThreadClerk(transaction, patience),
        open_frontier=lambda: frontier,
        shared=True,
        wind_up=wind_up,
        stop_waiting=patience.shorten,
        warnings=warnings,
    )


def _worker_name(database: Database) -> str:
    table = database.table("run")
    if table.load("worker") is None:
        table.save("worker", secrets.token_hex(8))
        database.commit()
    return str(table.load("worker"))


def _pair(link: Link, store: MongoStore) -> str:
    """The random name that ties this run's part of Redis to its part of MongoDB.

    A first worker writes it to Redis, then to MongoDB, then marks it as paired. Reading in the
    reverse order, one that starts at the same moment never takes that for a loss.
    """
    meta = link.key("meta")
    found, paired = link.call("HMGET", meta, "format", "paired")
    if int(found or FORMAT) > FORMAT:
        raise NewerFormatError(f"The run {link.run_id} in {link.name}", int(found), FORMAT)
    has_pages = not store.is_empty()
    registered = (store.registration() or {}).get("crawl")
    if has_pages or paired:
        crawl = (link.call("HGET", meta, "crawl") or b"").decode()
        if crawl != registered:
            raise lost_crawl(link) if has_pages else store.missing()
        return crawl
    link.call("HSETNX", meta, "format", FORMAT)
    link.call("HSETNX", meta, "crawl", secrets.token_hex(8))
    crawl = link.call("HGET", meta, "crawl").decode()
    store.register(crawl=crawl)
    link.call("HSET", meta, "paired", 1)
    return crawl


def _check_server(link: Link) -> list[str]:
    """Refuse a server that cannot be relied on, and return warnings."""
    try:
        info = link.call("INFO")
    except Unreachable:
        raise
    except NlcrawlError:
        return []  # a hosted service may withhold it
    version = str(info.get("redis_version", ""))
    if version and tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        raise UsageError(f"{link.name} is version {version}: use 6.2 or later.")
    if info.get("cluster_enabled"):
        raise UsageError(f"{link.name} is a cluster: give REDIS_URL a single server.")
    if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
        raise UsageError(
            f"{link.name} drops keys when it is full: set its maxmemory-policy to noeviction."
        )
    if info.get("aof_enabled") == 0:
        return [f"{link.name} may lose the run in a crash: start it with --appendonly yes."]
    return []
