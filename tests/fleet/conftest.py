import pytest

from tests.fleet.fixtures import mongo_uri, mongod, redis  # noqa: F401
from tests.fleet.workers import Fleet


@pytest.fixture
def fleet(crawl, mongo_uri, redis):  # noqa: F811
    return Fleet(crawl, MONGO_URI=mongo_uri, REDIS_URL=redis.url)
