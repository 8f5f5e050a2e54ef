"""Pages a second on a folder of manuals, beside stock Scrapy, Crawlee and wget2."""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from urllib.parse import unquote

from benchmarks.speed_support.meter import measure, traversal
from benchmarks.speed_support.nginx import serving

SUPPORT = Path(__file__).parent.resolve() / "speed_support"
QUERY = "database transaction index query"
WGET_MET_A_404 = 8


def contestants(seeds: list[str], crawlee_python: str) -> dict[str, list[object]]:
    ours = {"seeds": ",".join(seeds)}
    return {
        "bfs": traversal(strategy="bfs", **ours),
        "best": traversal(strategy="best", query=QUERY, **ours),
        "learned": traversal(strategy="learned", query=QUERY, **ours),
        "scrapy": [sys.executable, SUPPORT / "stock_scrapy.py", *seeds],
        "crawlee": [crawlee_python, SUPPORT / "parsel_crawler.py", *seeds],
        "wget2": ["wget2", "-q", "-r", "-l", "0", "--max-threads=32", *seeds],
        "wget": ["wget", "-q", "-r", "-l", "inf", *seeds],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help="a folder of sites, each with an index.html")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", default="bfs,best,learned,scrapy,crawlee,wget2")
    parser.add_argument("--start", nargs="+", help="paths to start from, if not */index.html")
    parser.add_argument("--crawlee-python", default=sys.executable)
    options = parser.parse_args()
    starts = options.start or [
        f"{index.parent.name}/index.html" for index in sorted(options.sites.glob("*/index.html"))
    ]
    names = options.only.split(",")

    costs, pages = defaultdict(list), {}
    with serving(options.sites) as nginx:
        commands = contestants(list(map(nginx.url, starts)), options.crawlee_python)
        if missing := [name for name in names if not shutil.which(str(commands[name][0]))]:
            sys.exit(f"Install {', '.join(missing)}, or leave it out with --only.")
        for _ in range(options.repeat):
            for name in names:
                with tempfile.TemporaryDirectory() as folder:
                    statuses = (0, WGET_MET_A_404) if name.startswith("wget") else (0,)
                    costs[name].append(measure(commands[name], folder, statuses))
                # From the server's log, so that all are counted alike.
                pages[name] = {unquote(hit.path) for hit in nginx.take_hits() if hit.is_page}
                print(f"{name}: {costs[name][-1].seconds:.1f} s", file=sys.stderr)

    rates = {name: len(pages[name]) / median(c.seconds for c in costs[name]) for name in names}
    first = names[0]
    print(f"| Crawler | Pages | Pages a second | CPU seconds | Peak MB | {first} is faster by |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in names:
        cpu = median(cost.cpu_seconds for cost in costs[name])
        peak = max(cost.peak_megabytes for cost in costs[name])
        ratio = rates[first] / rates[name]
        print(
            f"| {name} | {len(pages[name]):,} | {rates[name]:,.0f} | {cpu:.1f} | {peak:.0f} "
            f"| {ratio:.2f} |"
        )
    for name in names[1:]:
        for one, other in ((name, first), (first, name)):
            if extra := sorted(pages[one] - pages[other]):
                print(f"{one} found {len(extra)} that {other} did not: {' '.join(extra[:8])}")


if __name__ == "__main__":
    main()
