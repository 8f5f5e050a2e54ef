"""Queries as the text of a search box."""

import re

from nlcrawl.content.urls import host_of, normalize
from nlcrawl.search.query import Query

# Engines take typographic quotes for plain ones, and none documents a way to escape either.
_BREAKS_QUOTES = re.compile('["\\\\*\u201c-\u201f\u00ab\u00bb\u2033\u301d-\u301f\uff02\x00-\x1f]')
# SearXNG obeys !engine, :language and <timeout even between quotes.
_COMMAND = re.compile(r"(?<!\S)[!:<?]+")


def quoted(text: str) -> str:
    """The text as an exact phrase, in which nothing is an operator."""
    plain = _COMMAND.sub("", _BREAKS_QUOTES.sub(" ", text))
    return '"' + " ".join(plain.split()) + '"'


def phrases(query: Query) -> tuple[list[str], list[str]]:
    """The phrases that a match must all hold, and those of which it must hold one."""
    keywords = list(query.scope.keywords)
    if query.match == "any":
        return keywords, list(query.words)
    if query.match == "phrase" and query.words:
        return [" ".join(query.words), *keywords], []
    return [*query.words, *keywords], []


def ascii_sites(query: Query) -> list[str]:
    """The scope's sites as URLs spell them: `.EDU` is `edu`."""
    sites = [site.strip(".").lower() for site in query.scope.sites]
    return [
        host_of(url) if not site.isascii() and (url := normalize(f"http://{site}/")) else site
        for site in sites
    ]


def search_box(query: Query, operators: frozenset[str]) -> str:
    """The query in the syntax that web engines share, where OR binds tighter than a space."""
    required, alternatives = phrases(query)
    groups = [[quoted(phrase) for phrase in alternatives]]
    groups += [[quoted(phrase)] for phrase in required]
    for operator, values in (("filetype", query.scope.filetypes), ("site", ascii_sites(query))):
        if operator in operators:
            groups.append([operator + ":" + re.sub(r"[^\w.:-]", "", value) for value in values])
    return " ".join(" OR ".join(group) for group in groups if group)
