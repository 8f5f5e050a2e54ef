"""Refresh and nofollow, when a header gives them."""

import pytest

from nlcrawl.content.directives import obey_headers
from nlcrawl.content.document import Document, Link

URL = "http://example.org/a/page"


@pytest.mark.parametrize(
    ("value", "nofollow"),
    [
        ("noindex, NoFollow", True),
        ("none", True),
        ("nlcrawl: nofollow", True),
        ("max-snippet: 20, nofollow", True),
        ("otherbot: noindex, nofollow", False),
        ("max-image-preview: none", False),
        ("noindex", False),
    ],
)
def test_x_robots_tag(value, nofollow):
    document = Document("html", links=[Link(f"{URL}/next")])
    assert obey_headers(document, URL, [("X-Robots-Tag", value)]) is nofollow
    assert document.links[0].nofollow is nofollow


@pytest.mark.parametrize(
    ("value", "redirect", "links"),
    [
        ("0; url=next", "http://example.org/a/next", ["http://example.org/a/next"]),
        ("60; url=next", None, ["http://example.org/a/next"]),
        ("0; url=page", None, []),
        ("0; url=ftp://example.org/", None, []),
        ("300", None, []),
    ],
)
def test_refresh(value, redirect, links):
    document = Document("html")
    obey_headers(document, URL, [("refresh", value)])
    assert (document.refresh, [link.url for link in document.links]) == (redirect, links)
