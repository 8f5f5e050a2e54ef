"""The demo web's search index, built when a process first needs it."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nlcrawl.content.document import Document
from nlcrawl.demo.web import shipped_web
from nlcrawl.search.local import build_index


def indexed_documents() -> Iterator[tuple[str, Document]]:
    for url, (title, text) in shipped_web().indexed.items():
        filetype = "html" if url.endswith("/") else url.rpartition(".")[2]
        yield url, Document(filetype, title=title, text=text)


@cache
def index_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="nlcrawl-demo-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    build_index(indexed_documents(), folder / "index")
    return folder / "index"
