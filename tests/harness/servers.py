"""Finding and starting real servers, on loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import pytest
from filelock import FileLock

from tests.harness.crawler import wait_until

_PORTS_EACH = 100
_first_port = 12_000 + os.getpid() % 200 * _PORTS_EACH
_ports = cycle(range(_first_port, _first_port + _PORTS_EACH))


def unavailable(reason):
    """Skip the test; but in CI, where everything must run, fail it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, conda_package):
    """The program's path: from PATH, or else installed from conda-forge with micromamba."""
    if found := shutil.which(name):
        return Path(found)
    home = Path(os.environ.get("NLCRAWL_SERVERS") or Path.home() / ".cache" / "nlcrawl-servers")
    prefix = home / conda_package
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "install.lock"):
        if not (prefix / "bin" / name).exists():
            if not shutil.which("micromamba"):
                unavailable(f"{name} is not on PATH, and there is no micromamba to install it")
            command = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"]
            done = subprocess.run([*command, conda_package], capture_output=True, text=True)
            if done.returncode:
                unavailable(f"micromamba could not install {conda_package}: {done.stderr[-300:]}")
    return prefix / "bin" / name


def free_port():
    """A port that stays free while its server is down for a restart: it is below those that the
    system hands out, and in a range that this process has to itself."""
    for port in islice(_ports, _PORTS_EACH):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    pytest.fail("no port is free")


class Server:
    """A process that listens on `port`. It can be killed and started again."""

    def __init__(self, command, port, log, **options):
        self.port = port
        self._command, self._log, self._options = [str(part) for part in command], log, options
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        wait_until(self._is_listening)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, self._log.read_text(errors="replace")[-2000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
