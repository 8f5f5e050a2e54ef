"""Real MongoDB and Redis servers on loopback."""

import shutil

from pymongo import MongoClient
from redis import Redis, RedisError

from tests.harness.crawler import wait_until
from tests.harness.servers import Server, free_port, program


class Mongod(Server):
    def __init__(self, folder, *flags):
        port = free_port()
        folder.mkdir(exist_ok=True)
        self.folder = folder
        command = [program("mongod", "mongodb"), "--dbpath", folder, "--nounixsocket", *flags]
        command += ["--bind_ip", "127.0.0.1", "--port", port, "--wiredTigerCacheSizeGB", 0.25]
        command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        super().__init__(command, port, folder.with_suffix(".log"))

    def uri(self, database="nlcrawl"):
        return f"mongodb://127.0.0.1:{self.port}/{database}"

    def client(self):
        return MongoClient(self.uri())

    def remove(self):
        """Its journal alone takes 200 MB."""
        self.kill()
        shutil.rmtree(self.folder)


class RedisServer(Server):
    """With an append-only file, as the manual asks."""

    def __init__(self, folder, *flags, password=None):
        port = free_port()
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = Redis("127.0.0.1", port, password=password)
        command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port]
        command += ["--dir", folder, "--save", "", "--appendonly", "yes", *flags]
        command += ["--requirepass", password] if password else []
        super().__init__(command, port, folder.with_suffix(".log"))

    def start(self):
        super().start()
        wait_until(self._has_loaded)

    def wipe(self):
        shutil.rmtree(self.folder)
        self.folder.mkdir()

    def _has_loaded(self):
        try:
            return self.client.ping()
        except RedisError:
            return False
