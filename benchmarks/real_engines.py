"""How well `uniform` sizes a real OpenSearch index and a real MediaWiki, and more on both.

    python -m benchmarks.real_engines WIKISPEEDIA [--seeds 3] [--only opensearch]

WIKISPEEDIA is a folder whose wiki/ holds the articles as HTML. The servers run on loopback.
"""

import argparse
import random
import tempfile
from pathlib import Path

from nlcrawl.content.parse import parse
from tests.harness.crawler import Crawler
from tests.harness.servers import program
from tests.harness.site import Site
from tests.search import real
from tests.search.mocks import Doc

WIKI_SIZE = 500


def measure(name, truth, seeds, **engine):
    with tempfile.TemporaryDirectory() as scratch:
        crawler = Crawler(Path(scratch))

        def run(spider, folder, **arguments):
            job = crawler.start(spider, run=folder, SEARCH_RATE=0, **engine, **arguments)
            return job.wait(timeout=3600).summary

        for seed in range(1, seeds + 1):
            summary = run("randomsearch", f"uniform-{seed}", method="uniform", seed=seed)
            size = summary["population"]
            print(
                f"{name}, uniform, seed {seed}: {size['estimate']:.0f} of {truth} "
                f"({size['estimate'] / truth - 1:+.1%}), interval {size['low']} to {size['high']}, "
                f"{summary['queries']} queries, {summary['downloads']} downloads",
                flush=True,
            )
        summary = run("randomsearch", "native", method="native", seed=1)
        print(f"{name}, native: {summary['records']} records, {summary['population']}", flush=True)


def cover(name, truth, **engines):
    with tempfile.TemporaryDirectory() as scratch:
        job = Crawler(Path(scratch)).start("coverage", seed=1, SEARCH_RATE=0, **engines)
        found = job.wait(timeout=3600).summary["coverage"]
    print(
        f"{name}, coverage: ratio {found['ratio']:.2f} ({found['low']:.2f} to "
        f"{found['high']:.2f}), truth {truth:.2f}",
        flush=True,
    )


def on_opensearch(docs, seeds):
    half = random.Random(0).sample(docs, len(docs) // 2)
    with real.opensearch(program("opensearch", "opensearch")) as server:
        real.fill_index(f"{server}/all", docs)
        real.fill_index(f"{server}/half", half)
        engine = {"engine": "opensearch", "engine_url": f"{server}/all"}
        measure("OpenSearch", len(docs), seeds, **engine)
        other = {"other_engine": "opensearch", "other_engine_url": f"{server}/half"}
        cover("OpenSearch and half of it", len(docs) / len(half), **engine, **other)


def on_mediawiki(docs, seeds):
    with real.mediawiki(random.Random(0).sample(docs, WIKI_SIZE)) as api:
        engine = {"engine": "mediawiki", "engine_url": api}
        measure("MediaWiki", WIKI_SIZE, seeds, **engine)
        cover("MediaWiki and itself", 1, **engine, other_engine="mediawiki", other_engine_url=api)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["opensearch", "mediawiki"])
    options = parser.parse_args()
    files = sorted((options.data / "wiki").glob("*.html"))
    pages = {f"/Article_{number}": file.read_bytes() for number, file in enumerate(files)}
    site = Site(pages)
    docs = [
        Doc(site.url(path), parse(body, site.url(path), "text/html").text)
        for path, body in pages.items()
    ]
    if options.only != "mediawiki":
        on_opensearch(docs, options.seeds)
    if options.only != "opensearch":
        on_mediawiki(docs, options.seeds)
    site.close()


if __name__ == "__main__":
    main()
