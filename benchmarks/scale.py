"""Cost as a crawl grows: in pages, in queued URLs and in hosts; and the cost of starting.

The sites are synthetic.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median

from benchmarks.speed_support.meter import BIN, measure, traversal
from benchmarks.speed_support.nginx import serving

WORDS = [f"word{rank}" for rank in range(1, 50_001)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
QUERY = "word40 word90 word300"


def write_site(root: Path, size: int, links: int = 20) -> None:
    """Pages of 300 words, each with random links and a link to the next."""
    draw = random.Random(root.name)
    root.mkdir()
    for number in range(size):
        targets = [(number + 1) % size, *(draw.randrange(size) for _ in range(links - 1))]
        words = draw.choices(WORDS, cum_weights=ZIPF, k=300 + links)
        anchors = " ".join(f'<a href="{target}.html">{words.pop()}</a>' for target in targets)
        (root / f"{number}.html").write_text(
            f"<title>{number}</title><p>{' '.join(words)}{anchors}"
        )


def growth(scratch: Path, options: argparse.Namespace) -> None:
    """Whole crawls of a small and a large site, start-up and report included."""
    sizes = (options.pages // 10, options.pages)
    for size in sizes:
        write_site(scratch / str(size), size)
    print(f"| Strategy | ms a page at {sizes[0]:,} | at {sizes[1]:,} | Ratio | Peak MB |")
    print("| --- | --- | --- | --- | --- |")
    with serving(scratch) as nginx:
        for strategy in options.strategies.split(","):
            per_page = []
            for size in sizes:
                seed = nginx.url(f"{size}/0.html")
                with tempfile.TemporaryDirectory() as folder:
                    cost = measure(traversal(strategy=strategy, query=QUERY, seeds=seed), folder)
                per_page.append(1000 * cost.seconds / sum(h.is_page for h in nginx.take_hits()))
            small, large = per_page
            print(
                f"| {strategy} | {small:.2f} | {large:.2f} | {large / small:.2f} "
                f"| {cost.peak_megabytes:.0f} |",
                flush=True,
            )


def memory(scratch: Path, options: argparse.Namespace) -> None:
    """A thousand pages that each bring a thousand new links."""
    draw = random.Random(1)
    for number in range(1001):
        links = (
            [f"{n}.html" for n in range(1, 1001)]
            if number == 0
            else [f"section-{number}/article-{draw.getrandbits(64)}.html" for _ in range(1000)]
        )
        anchors = " ".join(f'<a href="{link}">{draw.choice(WORDS)}</a>' for link in links)
        text = " ".join(draw.choices(WORDS, cum_weights=ZIPF, k=300))
        (scratch / f"{number}.html").write_text(f"<p>{text} {anchors}")
    with serving(scratch) as nginx, tempfile.TemporaryDirectory() as folder:
        cost = measure(traversal(strategy="bfs", seeds=nginx.url("0.html"), max_pages=1001), folder)
        queued = json.loads(Path(folder, "run", "summary.json").read_bytes())["queued"]
    print(f"{queued:,} URLs queued: {cost.peak_megabytes:.0f} MB at the peak, in all processes")


def polite(scratch: Path, options: argparse.Namespace) -> None:
    """200 hosts, each allowing one request a second."""
    hosts = [f"127.0.1.{number}" for number in range(1, 201)]
    for host in hosts:  # a site each, or the guards would take them for mirrors
        write_site(scratch / host, 100)
    with serving(scratch / "$server_addr", hosts) as nginx:
        seeds = scratch / "seeds.txt"
        seeds.write_text("\n".join(nginx.url("0.html", host) for host in hosts))
        command = traversal(128, 1, strategy="best", query=QUERY, seeds=seeds, max_pages=6000)
        measure(command, scratch)
        hits = nginx.take_hits()
    times = defaultdict(list)
    for hit in hits:
        times[hit.host].append(hit.time)
    closest = min(b - a for moments in times.values() for a, b in pairwise(moments))
    rate = len(hits) / (hits[-1].time - hits[0].time)
    print(f"{rate:.0f} requests a second, {rate / len(hosts):.0%} of what politeness allows")
    print(f"The closest two requests to one host were {closest:.3f} s apart")


def startup(scratch: Path, options: argparse.Namespace) -> None:
    """`scrapy list`, here and in a new Scrapy project."""
    subprocess.run([BIN / "scrapy", "startproject", "empty"], cwd=scratch, capture_output=True)
    folders = (Path(__file__).parent.parent, scratch / "empty")
    rounds = [[measure([BIN / "scrapy", "list"], f).seconds for f in folders] for _ in range(11)]
    ours, empty = map(median, zip(*rounds, strict=True))
    print(f"scrapy list: {ours:.2f} s, and {empty:.2f} s in an empty project: {ours / empty:.2f}")


def main() -> None:
    benchmarks = {each.__name__: each for each in (growth, memory, polite, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--strategies", default="bfs,best,pagerank,learned")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[options.benchmark](Path(scratch), options)


if __name__ == "__main__":
    main()
