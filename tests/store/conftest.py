from tests.fleet.fixtures import mongo_uri, mongod, redis  # noqa: F401
from tests.store.backends import backends  # noqa: F401
