"""What a URL alone says about the scope, for engines that cannot search within it."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

from nlcrawl.search.query import Capabilities, Results, Scope

_TELLING_EXTENSIONS = frozenset(
    {"html", "pdf", "doc", "docx", "ppt", "pptx", "xls", "xlsx", "odt", "odp", "ods", "rtf", "txt"}
)


def listed(results: Results, scope: Scope, capabilities: Capabilities) -> list[str]:
    """The results, without those that would only waste a download."""
    if not scope.filetypes or "filetype" in capabilities.operators:
        return list(results.urls)
    other_types = _TELLING_EXTENSIONS.difference(scope.filetypes)
    return [url for url in results.urls if _extension(url) not in other_types]


def _extension(url: str) -> str:
    extension = PurePosixPath(urlsplit(url).path).suffix[1:].lower()
    return "html" if extension == "htm" else extension
