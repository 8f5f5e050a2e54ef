"""The demo web's search index, built when a process first needs it."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nlcrawl.content.document import Document
from nlcrawl.content.parse import parse
from nlcrawl.demo.web import content_type, shipped_web
from nlcrawl.search.local import build_index


def indexed_documents() -> Iterator[tuple[str, Document]]:
    """What a polite engine would hold: no images, and nothing that robots.txt forbids."""
    for url, body in shipped_web().files.items():
        if not url.endswith((".png", "/robots.txt")) and "/private/" not in url:
            yield url, parse(body, url, content_type(url))


@cache
def index_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="nlcrawl-demo-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    build_index(indexed_documents(), folder / "index")
    return folder / "index"
