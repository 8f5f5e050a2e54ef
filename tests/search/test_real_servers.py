"""What only a real OpenSearch and a real MediaWiki can show."""

import random

import pytest

from nlcrawl import lexica
from nlcrawl.errors import NlcrawlError
from nlcrawl.search.client import Client
from nlcrawl.search.query import Outcome, Query, Scope
from nlcrawl.search.registry import open_engine
from tests.harness.site import page
from tests.search import real
from tests.search.mocks import Doc

pytestmark = pytest.mark.engines


def search(name, url, query, **settings):
    return Client(open_engine(name, url, settings), {"SEARCH_RATE": 0}, 200).search(query)


def test_opensearch_pages_through_ties_to_its_ceiling(opensearch_server):
    docs = [Doc(f"http://example.org/{n}", "word") for n in range(10_050)]
    real.fill_index(f"{opensearch_server}/large", docs)
    results = search("opensearch", f"{opensearch_server}/large", Query(("word",), limit=20_000))
    assert (results.outcome, len(results.urls), results.hits) == (Outcome.OVERFLOW, 10_000, 10_050)


def test_opensearch_shuffles_by_the_seed(real_opensearch):
    first, again, other = (
        search("opensearch", real_opensearch, Query((), limit=300, shuffle=seed)).urls
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(first) == 230 and set(first) == set(other)


@pytest.mark.parametrize(
    "setting", ["OPENSEARCH_TEXT_FIELDS", "OPENSEARCH_URL_FIELD", "OPENSEARCH_HOST_FIELD"]
)
def test_a_misspelt_field_is_an_error_and_not_zero_hits(real_opensearch, setting):
    with pytest.raises(NlcrawlError, match=setting):
        search("opensearch", real_opensearch, Query(("fig",)), **{setting: "mispelt"})


def test_a_missing_index_is_an_error(opensearch_server):
    with pytest.raises(NlcrawlError, match="no open index"):
        search("opensearch", f"{opensearch_server}/missing", Query(("fig",)))


def test_a_wiki_gives_the_addresses_of_its_files(real_mediawiki):
    files = Scope(filetypes=("pdf",))
    for query in (Query(("uploaded",), files), Query((), files, shuffle=1)):
        results = search("mediawiki", real_mediawiki, query)
        assert results.outcome is Outcome.COMPLETE
        assert [url.rpartition("/")[2] for url in results.urls] == ["Report_1.pdf"]
        assert "/images/" in results.urls[0]
    assert search("mediawiki", real_mediawiki, Query(("zebra",), files)).outcome is Outcome.EMPTY


def test_a_plain_wiki_that_is_said_to_have_cirrus_says_so(real_mediawiki):
    with pytest.raises(NlcrawlError, match="MEDIAWIKI_CIRRUS"):
        search("mediawiki", real_mediawiki, Query(("fig",), shuffle=1), MEDIAWIKI_CIRRUS="1")


def test_native_samples_a_wiki(crawl, real_mediawiki):
    result = crawl(
        "randomsearch", engine="mediawiki", engine_url=real_mediawiki, method="native", n=5
    )
    assert [record["title"][:5] for record in result.records] == ["Page "] * 5
    assert result.summary["population"]["estimate"] == 230


def test_uniform_native_and_coverage_on_opensearch(crawl, serve, opensearch_server):
    draw, lexicon = random.Random(0), lexica.load("en")
    words, weights = lexicon.words[:30_000], lexicon.frequencies[:30_000]
    texts = {f"/{n}": " ".join(draw.choices(words, weights, k=600)) for n in range(200)}
    site = serve({path: page(text=text) for path, text in texts.items()})
    docs = [Doc(site.url(path), text) for path, text in texts.items()]
    real.fill_index(f"{opensearch_server}/all", docs)
    real.fill_index(f"{opensearch_server}/half", docs[::2])
    common = {"engine": "opensearch", "engine_url": f"{opensearch_server}/all", "seed": 1}
    common |= {"SEARCH_RATE": 0, "n": 50}
    for method in ("uniform", "native"):
        result = crawl("randomsearch", run=method, method=method, max_queries=300, **common)
        assert len(result.records) == 50
        assert result.summary["population"]["estimate"] == pytest.approx(200, rel=0.15)
    other = {"other_engine": "opensearch", "other_engine_url": f"{opensearch_server}/half"}
    coverage = crawl("coverage", method="native", **common, **other).summary["coverage"]
    assert 1 < coverage["low"] < 2 < coverage["high"]
