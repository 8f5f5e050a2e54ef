"""What a page tells a crawler, in a `<meta>` element or in a header: refresh, and nofollow."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from nlcrawl.content.document import Document, Link
from nlcrawl.content.urls import normalize

AGENTS = ("robots", "nlcrawl")
PROMPT_REFRESH_SECONDS = 5
"""A longer wait leaves time to read the page, so the page is not a mere redirect."""

_REFRESH = re.compile(
    r"\s*+(?=[\d.])(\d*+)[\d.]*+(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:'([^']*)|\"([^\"]*)|(.+))",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_NOFOLLOW = re.compile(r"(?:^|[\s,])(?<!: )(?:nofollow|none)(?:$|[\s,])", re.IGNORECASE)
# Before a colon stands an agent, unless it is one of the rules that take a value.
_FOR_AGENT = re.compile(r"(?:(?!max-|unavailable_after)([\w-]++)\s*+:\s*+)?(.*)", re.DOTALL)


class Refresh(NamedTuple):
    url: str
    is_prompt: bool


def read_refresh(value: str, resolve: Callable[[str], str | None]) -> Refresh | None:
    parts = _REFRESH.match(value)
    if parts and (url := resolve(parts[2] or parts[3] or parts[4] or "")):
        return Refresh(url, float(parts[1] or 0) <= PROMPT_REFRESH_SECONDS)
    return None


def says_nofollow(rules: str) -> bool:
    return bool(_NOFOLLOW.search(rules))


def obey_headers(document: Document, url: str, headers: Iterable[tuple[str, str]]) -> bool:
    """Apply `Refresh` and `X-Robots-Tag`. Returns whether that may have changed the document."""
    refresh, nofollow = None, False
    for name, value in headers:
        if name.lower() == "refresh":
            refresh = refresh or read_refresh(value, lambda href: normalize(href, url))
        elif name.lower() == "x-robots-tag" and (parts := _FOR_AGENT.match(value.lower())):
            nofollow |= parts[1] in (None, *AGENTS) and says_nofollow(parts[2])
    if refresh and refresh.url != url:
        if refresh.is_prompt:
            document.refresh = refresh.url
        if all(link.url != refresh.url for link in document.links):
            document.links.insert(0, Link(refresh.url))
    if nofollow:
        for link in document.links:
            link.nofollow = True
    return nofollow or refresh is not None
