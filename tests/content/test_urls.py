import pytest

from nlcrawl.content.limits import MAX_URL_LENGTH
from nlcrawl.content.urls import (
    host_of,
    normalize,
    origin_of,
    registered_domain,
    resolver,
    within_site,
)

BASE = "http://example.org/a/b?c"


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("HTTP://Example.ORG:80", "http://example.org/"),
        ("..\\x\\y", "http://example.org/x/y"),
        ("  /x\n/y\t ", "http://example.org/x/y"),
        ("", BASE),
        ("#top", BASE),
        ("?z=1&a=2", "http://example.org/a/b?z=1&a=2"),
        ("x?", "http://example.org/a/x?"),
        ("x #y", "http://example.org/a/x%20"),
        ("//user:secret@other.org/a@b", "http://other.org/a@b"),
        ("https://bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
        ("/%7euser/a%2fb", "http://example.org/~user/a%2Fb"),
        ("/%%34%31", "http://example.org/%%34%31"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("javascript:go()", None),
        ("file:///etc/hosts", None),
        ("http://[broken", None),
        ("http://example.org:99999/", None),
        ("/\ud800", None),
    ],
)
def test_normalize(href, url):
    assert normalize(href, BASE) == url
    assert resolver(BASE)(href) == url
    assert url is None or normalize(url) == url


def test_length_limit():
    url = "http://example.org/".ljust(MAX_URL_LENGTH, "x")
    assert normalize(url) == url
    assert normalize(url + "x") is None


def test_cached_links_do_not_leak_between_pages():
    for href in ["", "?q", "x", "../x", "/x", "//h/x", "http:x", " ", "\n?q", "%2e"]:
        for base in ["http://a/b/c?d", "http://a/b/e", "https://a/b/c/", "http://f/?g/h"]:
            assert resolver(base)(href) == normalize(href, base)


def test_parts():
    assert host_of("https://example.org:8443/a:b") == "example.org"
    assert host_of("http://[::1]:80/") == "::1"
    assert origin_of("https://example.org:8443/a?b/") == "https://example.org:8443"
    assert origin_of("http://a/") == "http://a"


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("news.bbc.co.uk", "bbc.co.uk"),
        ("alice.github.io", "alice.github.io"),
        ("www.site.test", "site.test"),
        ("localhost", "localhost"),
        ("co.uk", "co.uk"),
        ("127.0.0.2", "127.0.0.2"),
        ("::1", "::1"),
    ],
)
def test_registered_domain(host, domain):
    assert registered_domain(host) == domain


def test_within_site():
    assert all(within_site("cs.mit.edu", site) for site in ["cs.mit.edu", "MIT.edu", ".edu"])
    assert within_site("www.xn--bcher-kva.example", "bücher.example")
    assert not within_site("summit.edu", "mit.edu")
