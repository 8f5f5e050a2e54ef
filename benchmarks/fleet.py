"""How much faster four workers are than one, and what a page costs on Redis and MongoDB."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic

from benchmarks.speed_support.nginx import serving
from tests.fleet.servers import Mongod, RedisServer
from tests.fleet.workers import Fleet
from tests.harness.crawler import Crawler
from tests.harness.site import Reply, Site, page, prose

LATENCY = 0.2
QUERY = "database transaction index query"


@contextmanager
def servers() -> Iterator[tuple[Fleet, RedisServer, Mongod]]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback((redis := RedisServer(home / "redis")).kill)
        stack.callback((mongod := Mongod(home / "mongod")).kill)
        stack.callback((crawler := Crawler(home)).close)
        settings = {"REDIS_URL": redis.url, "MONGO_URI": mongod.uri(), "LEASE_SECONDS": 30}
        yield Fleet(crawler, **settings), redis, mongod


def time_workers(count: int, pages: int) -> tuple[float, float]:
    """Pages a second: by the server's log, and from the commands' start to their end."""

    def synthetic(path: str) -> Reply | None:
        if not path[1:].isdigit():
            return None
        links = [f"/{10 * int(path[1:]) + child}" for child in range(1, 11)]
        return Reply(page(links, prose(path, 300)), delay=LATENCY)

    site = Site(synthetic)
    values = {"seeds": site.url("/0"), "strategy": "best", "query": "w1 w2", "max_pages": pages}
    values |= {"CONCURRENT_REQUESTS": 2, "CONCURRENT_REQUESTS_PER_DOMAIN": 2}
    with servers() as (fleet, _, _):
        started = monotonic()
        workers = [fleet.start(number, **values) for number in range(count)]
        results = [worker.wait(timeout=3600) for worker in workers]
        seconds = monotonic() - started
        assert all(len(result.records) == pages for result in results)
    site.close()
    return pages / (site.hits[-1].time + LATENCY - site.hits[0].time), pages / seconds


def speed_up(pages: int) -> None:
    print("| Workers | Pages a second at the server | With start-up and report |\n|---|---|---|")
    one, four = time_workers(1, pages), time_workers(4, pages)
    print(f"| 1 | {one[0]:.1f} | {one[1]:.1f} |\n| 4 | {four[0]:.1f} | {four[1]:.1f} |")
    print(f"| Ratio | {four[0] / one[0]:.2f} | {four[1] / one[1]:.2f} |")


def size(sites: Path, pages: int) -> None:
    with serving(sites) as nginx, servers() as (fleet, redis, mongod):
        starts = sorted(sites.glob("*/index.html"))
        seeds = ",".join(nginx.url(f"{start.parent.name}/index.html") for start in starts)
        values = {"strategy": "best", "query": QUERY, "scope": "hosts", "max_pages": pages}
        result = fleet.start(0, seeds=seeds, CONCURRENT_REQUESTS_PER_DOMAIN=16, **values).wait(
            timeout=3600
        )
        done, queued = result.summary["downloads"], result.summary["queued"]
        client = redis.client
        stats, cpu = client.info("stats"), client.info("cpu")
        locked = float(client.hget("nlcrawl:crawl:meta", "locked_seconds"))
        used: Counter[str] = Counter()
        for key in client.scan_iter("nlcrawl:crawl:*"):
            name = key.decode().removeprefix("nlcrawl:crawl:")
            kind = "duplicates" if name.startswith("state:duplicate") else name.split(":")[0]
            used[kind] += client.memory_usage(key, samples=0)
        with mongod.client() as mongo:
            mongo.admin.command("fsync")
            stored = mongo["nlcrawl"].command("collStats", "pages")
        files = sum(file.stat().st_size for file in (result.folder / "files").iterdir())

    known = done + queued
    figures = {
        "Redis bytes for a known URL": (used["entries"] + used["dupefilter"]) / known,
        "Redis bytes more while it is queued": (used["requests"] + used["heads"]) / max(queued, 1),
        "Redis bytes a page, duplicate index": used["duplicates"] / done,
        "Redis bytes a page, guards and strategy": used["state"] / done,
        "Redis commands a page, those in scripts included": stats["total_commands_processed"]
        / done,
        "Redis round trips a page": stats["total_reads_processed"] / done,
        "Redis CPU milliseconds a page": 1000 * (cpu["used_cpu_user"] + cpu["used_cpu_sys"]) / done,
        "Milliseconds a page under the lock": 1000 * locked / done,
        "MongoDB bytes a page, before its compression": stored["size"] / done,
        "MongoDB bytes a page, indexes": stored["totalIndexSize"] / done,
        "Bytes a page in files": files / done,
    }
    print(f"{done:,} pages, {queued:,} URLs still queued\n\n| What | Measured |\n|---|---|")
    for name, value in figures.items():
        print(f"| {name} | {value:,.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "size"])
    parser.add_argument("sites", type=Path, nargs="?", help="for size: a folder of sites")
    parser.add_argument("--pages", type=int, default=2000)
    options = parser.parse_args()
    if options.what == "speed":
        speed_up(options.pages)
    elif options.sites:
        size(options.sites, options.pages)
    else:
        parser.error("size needs a folder of sites, each with an index.html")


if __name__ == "__main__":
    main()
