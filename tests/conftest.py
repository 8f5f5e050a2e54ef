import pytest

from tests.harness.crawler import Crawler
from tests.harness.site import Site


@pytest.fixture
def crawl(tmp_path):
    """Runs a spider to its end: `crawl("traversal", seeds=url, CONCURRENT_REQUESTS=1)`."""
    crawler = Crawler(tmp_path)
    yield crawler
    crawler.close()


@pytest.fixture
def serve():
    """Starts a site: `serve({"/": html})`. Another host is `serve(pages, "127.0.0.2")`."""
    sites = []

    def start(pages, host="127.0.0.1"):
        sites.append(Site(pages, host))
        return sites[-1]

    yield start
    for site in sites:
        site.close()
