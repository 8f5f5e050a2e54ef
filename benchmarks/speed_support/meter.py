"""Timing a whole process, with its children."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """The largest sum of the processes' resident memory, sampled four times a second."""


def measure(command: Sequence[object], cwd: Path | str, statuses: Sequence[int] = (0,)) -> Cost:
    peak = 0
    ended = threading.Event()

    def watch(process: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))

    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=output, stderr=output)
        threading.Thread(target=watch, args=(psutil.Process(child.pid),), daemon=True).start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            output.seek(0)
            sys.exit(f"{command[0]} failed:\n{output.read().decode(errors='replace')[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)


def traversal(concurrency: int = 32, delay: float = 0, **arguments: object) -> list[object]:
    """The command for our crawler as users get it, but for the delay and the concurrency."""
    command: list[object] = [BIN / "nlcrawl", "crawl", "traversal", "-s", f"DOWNLOAD_DELAY={delay}"]
    for name in ("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN"):
        command += ["-s", f"{name}={concurrency}"]
    for name, value in {"run": "run", "max_pages": 0, "scope": "hosts", **arguments}.items():
        command += ["-a", f"{name}={value}"]
    return command
