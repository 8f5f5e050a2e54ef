"""The bytes of a sample's candidates, kept so that a resume or a top-up need not fetch them."""

from pathlib import Path
from typing import Protocol

from nlcrawl.run.atomic import write_bytes


class Shelf(Protocol):
    """A cache by SHA-256: what is missing from it is fetched again."""

    async def put(self, sha256: str, body: bytes) -> None: ...

    async def get(self, sha256: str) -> bytes | None: ...


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def put(self, sha256: str, body: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        write_bytes(self._folder / sha256, body)

    async def get(self, sha256: str) -> bytes | None:
        try:
            return (self._folder / sha256).read_bytes()
        except FileNotFoundError:
            return None
