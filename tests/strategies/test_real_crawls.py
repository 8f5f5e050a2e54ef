"""Each strategy in a real process, against the log of real servers."""

import pytest

from nlcrawl.frontier.strategies.registry import NAMES
from tests.strategies.references import REFERENCES, reference_order
from tests.strategies.webs import QUERY, asked_for


@pytest.mark.parametrize("name", NAMES)
def test_servers_see_the_defined_order(name, crawl, served_web):
    web, sites = served_web(seed=NAMES.index(name))
    crawl(
        "traversal",
        strategy=name,
        seeds=",".join(web.seeds),
        query=QUERY,
        seed=5,
        breadth=2,
        CONCURRENT_REQUESTS=1,
        CRAWL_GUARDS=0,
        ALLOW_PRIVATE_HOSTS=1,
        PARSER_PROCESSES=0,
    )
    if name in REFERENCES:
        assert asked_for(sites) == reference_order(name, web, seed=5, breadth=2)
    else:
        assert asked_for(sites) == web.order(name, seed=5)
