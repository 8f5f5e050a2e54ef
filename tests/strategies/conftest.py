import pytest

from tests.strategies.webs import random_web


@pytest.fixture
def served_web(serve):
    """A random web on two loopback hosts, and the servers."""

    def start(seed, size=30):
        pages = {}, {}
        sites = serve(pages[0]), serve(pages[1], "127.0.0.2")
        web = random_web(seed, size, origins=[site.url() for site in sites])
        for url, sheet in web.pages.items():
            for site, served in zip(sites, pages, strict=True):
                if url.startswith(site.url()):
                    served[url.removeprefix(site.origin)] = sheet.html
        return web, sites

    return start
