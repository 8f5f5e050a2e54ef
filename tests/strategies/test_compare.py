"""`scrapy compare`, as a real process against real servers."""

import json
from statistics import fmean

import pytest

from tests.harness.crawler import read_csv
from tests.harness.site import Reply
from tests.strategies.references import cosine, reference_order
from tests.strategies.webs import QUERY, asked_for

NAMES = ["bfs", "dfs", "best"]


def compare(crawl, *flags, status=0, run="comparison", **given):
    for name, value in {"run": run, "strategy": ",".join(NAMES), **given}.items():
        flags += ("-a", f"{name}={value}")
    for setting in ("DOWNLOAD_DELAY=0", "CRAWL_GUARDS=0", "ALLOW_PRIVATE_HOSTS=1"):
        flags += ("-s", setting)
    result = crawl.command("compare", *flags, "-s", "PARSER_PROCESSES=0", status=status)
    result.folder = crawl.cwd / run
    return result


def orders(result):
    rows = read_csv(result.folder / "curves.csv")
    return {name: [row["url"] for row in rows if row["strategy"] == name] for name in NAMES}


def test_live_comparison_fetches_each_page_once_for_all(crawl, served_web):
    web, sites = served_web(1)
    given = {"seeds": ",".join(web.seeds), "query": QUERY}
    result = compare(crawl, max_pages=12, **given)

    expected = {name: reference_order(name, web)[:12] for name in NAMES}
    assert orders(result) == expected
    assert sorted(asked_for(sites)) == sorted(set().union(*expected.values()))
    for name, urls in expected.items():
        relevances = [cosine(web.pages[url].document.text) for url in urls if url in web.pages]
        found = result.summary["comparison"]["strategies"][name]
        assert found["harvest"] == pytest.approx(sum(relevances) / 12)
        assert found["mean_relevance"] == pytest.approx(fmean(relevances))
        assert sum(level["pages"] for level in found["by_depth"]) == len(relevances)
        assert f"{found['harvest']:.3f}" in result.stdout
    assert "best" in (result.folder / "report.html").read_text()
    assert all((result.folder / record["path"]).is_file() for record in result.records)

    # With a larger budget, it goes on from the pages that it has.
    longer = compare(crawl, max_pages=18)
    assert orders(longer) == {name: reference_order(name, web)[:18] for name in NAMES}
    assert len(asked_for(sites)) == len(set(asked_for(sites)))


def test_replay_uses_labels_and_says_where_the_recording_ends(crawl, served_web, tmp_path):
    web, sites = served_web(1)
    # The first seed is recorded after the others, and a replay must still start from it.
    site = next(site for site in sites if web.seeds[0].startswith(site.url()))
    path = web.seeds[0].removeprefix(site.origin)
    site.pages[path] = Reply(site.pages[path], delay=1)
    seeds = ",".join(web.seeds)
    crawl(
        "traversal", strategy="bfs", seeds=seeds, query=QUERY, max_pages=15, ALLOW_PRIVATE_HOSTS=1
    )
    recorded = asked_for(sites)
    wanted = [url for url in recorded if url in web.pages][::2]
    (tmp_path / "labels.csv").write_text(
        "url,relevant\n" + "".join(f"{url},{int(url in wanted)}\n" for url in web.pages)
    )

    result = compare(crawl, "run", max_pages=10, labels="labels.csv")

    assert asked_for(sites) == recorded
    found = result.summary["comparison"]["strategies"]
    assert not found["bfs"]["reached_edge"]
    assert found["bfs"]["harvest"] == len(set(wanted) & set(reference_order("bfs", web)[:10])) / 10
    edge = next(n for n, url in enumerate(reference_order("dfs", web)) if url not in recorded)
    assert (found["dfs"]["reached_edge"], found["dfs"]["edge_at"]) == (True, edge)
    assert f"dfs reached the edge of the recording after {edge} page" in result.stdout


def test_a_replay_repeats_the_recorded_crawl_within_its_limits(crawl, served_web):
    web, sites = served_web(1)
    given = {"seeds": ",".join(web.seeds), "query": QUERY, "max_frontier": 4, "max_depth": 3}
    exact = {"CONCURRENT_REQUESTS": 1, "CRAWL_GUARDS": 0, "ALLOW_PRIVATE_HOSTS": 1}
    crawl("traversal", strategy="best", **given, **exact)
    result = compare(crawl, "run", max_pages=0)
    assert orders(result)["best"] == asked_for(sites)
    assert not result.summary["comparison"]["strategies"]["best"]["reached_edge"]


def test_demo_web_needs_no_arguments(crawl):
    result = crawl.command("compare", "-a", "max_pages=15", "-a", "run=demo")
    strategies = json.loads((crawl.cwd / "demo/summary.json").read_bytes())["comparison"][
        "strategies"
    ]
    assert {each["pages"] for each in strategies.values()} == {15}
    assert "demo web" in result.stdout


@pytest.mark.parametrize(
    ("flags", "given", "words"),
    [
        ((), {"strategy": "bfs,bset"}, "Did you mean best?"),
        (("nowhere",), {}, "is not a run"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_folder(crawl, flags, given, words):
    result = compare(crawl, *flags, status=2, **given)
    assert words in result.error
    assert not result.folder.exists()
