"""Where the records' bytes go."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from nlcrawl.errors import UsageError
from nlcrawl.run.atomic import write_bytes


class Files(Protocol):
    async def put(self, name: str, body: bytes) -> str:
        """Save a file whole or not at all, and return the record's `path`."""


class FolderFiles:
    def __init__(self, folder: Path, run_folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._prefix = Path(os.path.relpath(folder.resolve(), run_folder.resolve())).as_posix()
        if folder == run_folder / "files":
            self._prefix = "files"  # also when that is a link to another disk

    async def put(self, name: str, body: bytes) -> str:
        write_bytes(self._folder / name, body)
        return f"{self._prefix}/{name}"


def open_files(run_folder: Path, settings: Mapping[str, Any]) -> Files:
    location = str(settings.get("FILES_STORE") or run_folder / "files").removeprefix("file://")
    if location.startswith("s3://"):
        from nlcrawl.store.s3 import S3Files

        return S3Files(location, settings)
    if "://" in location:
        raise UsageError("FILES_STORE is not supported: give a folder or s3://BUCKET/PREFIX.")
    return FolderFiles(Path(location), run_folder)
