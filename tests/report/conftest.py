import html
from types import SimpleNamespace

import pytest

from tests.harness.crawler import Crawler
from tests.harness.site import Site, prose, redirect

HOSTILE_TITLES = [
    "<img src=x onerror=alert(1)><b>bold</b>",
    "</script><script>alert(2)</script><!--",
    '=HYPERLINK("x", "y")',
    "@SUM(A1)",
    "\x1b[31mred \x1b]0;title\x07 \u202egnp.exe",
    "{{ 7 * 7 }} &amp; 日本語",
]
HOSTILE_PATH = "/q?a='</script>&b=\"><svg/onload=alert(3)>"


def article(title, text, links):
    menu = "".join(f'<a href="{html.escape(link)}">menu entry</a> ' for link in links)
    return f"<title>{html.escape(title)}</title><nav>{menu}</nav><main><p>{text}</p></main>"


def hostile_site(path):
    pages = [f"/{number}" for number in range(len(HOSTILE_TITLES))]
    if path == "/":
        links = [*pages, HOSTILE_PATH, "/copy", "/old", "/dead", "http://elsewhere.invalid/"]
        return article("Home", f"owl {prose(path)}", links)
    if path in pages:
        return article(HOSTILE_TITLES[int(path[1:])], f"owl owl {prose(path)}", ["/", "/0"])
    if path.startswith("/q?") or path == "/new":
        return article("", prose(path), [])
    return {"/copy": hostile_site("/0"), "/old": redirect("/new")}.get(path)


@pytest.fixture(scope="session")
def crawled(tmp_path_factory):
    """A finished crawl of ten pages whose titles and URLs try to be more than text."""
    site, crawler = Site(hostile_site), Crawler(tmp_path_factory.mktemp("crawled"))
    try:
        result = crawler(
            "traversal",
            seeds=site.url(),
            query="owl </title><i>",
            strategy="bfs",
            scope="hosts",
            CONCURRENT_REQUESTS=1,
        )
    finally:
        site.close()
    return SimpleNamespace(result=result, folder=result.folder, url=site.url)


@pytest.fixture(scope="session")
def sampled(tmp_path_factory):
    """A weighted sample of the demo web."""
    crawler = Crawler(tmp_path_factory.mktemp("sampled"))
    return crawler("randomsearch", filetype="pdf,rtf", n=30, seed=1)
