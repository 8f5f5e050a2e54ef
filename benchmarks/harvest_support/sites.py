"""Folders of HTML as sites to crawl, and labelled topics on them."""

import csv
import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from nlcrawl.content.document import Document
from nlcrawl.content.parse import parse
from nlcrawl.frontier.replay import Page, Replay
from nlcrawl.frontier.scope import Limits
from nlcrawl.frontier.strategies.base import Strategy, Topic

ORIGIN = "http://site.test/"

_LINK = re.compile(r'<a href="([^"]*)">.*?</a>', re.DOTALL)


class Site:
    """The pages of a folder, by path. A blanked site has no anchors, and hashes for names.

    Blanking removes the anchor's words from the text too, and knows only Wikispeedia's HTML.
    """

    def __init__(self, folder: Path, *, blanked: bool = False) -> None:
        self.folder, self.blanked = folder, blanked
        self._pages: dict[str, Page] = {}
        found = sorted(path for path in folder.rglob("*.html") if not path.is_symlink())
        self._files = {self.rename(path.relative_to(folder).as_posix()): path for path in found}

    def rename(self, path: str) -> str:
        if not self.blanked:
            return path
        return hashlib.sha256(path.rpartition("/")[2].encode()).hexdigest()[:16] + ".html"

    def body(self, path: str) -> bytes | None:
        if path not in self._files:
            return None
        body = self._files[path].read_bytes()
        if not self.blanked:
            return body
        return _LINK.sub(
            lambda link: f'<a href="{self.rename(link[1])}"></a>', body.decode()
        ).encode()

    def page(self, url: str) -> Page | None:
        if url not in self._pages and url in self.documents:
            self._pages[url] = Page.of(self.documents[url])
        return self._pages.get(url)

    @cached_property
    def documents(self) -> dict[str, Document]:
        """Every page, parsed, by URL."""
        return {
            ORIGIN + path: parse(self.body(path) or b"", ORIGIN + path, "text/html")
            for path in self._files
        }


@dataclass(frozen=True)
class Task:
    """A topic on a site. The budget of a crawl is the number of wanted pages."""

    name: str
    site: Site
    query: str
    seed: str
    wanted: frozenset[str]

    def harvest(self, urls: list[str]) -> float:
        return len(self.wanted.intersection(urls)) / len(self.wanted)

    def replay(
        self, strategy: type[Strategy], concurrency: int = 1, *, query: bool = True
    ) -> float:
        """The harvest of a replayed crawl. Without the query, the seed is the one example."""
        topic = Topic(self.query) if query else Topic("", (self.site.documents[self.seed].content,))
        limits = Limits(max_pages=len(self.wanted), scope="hosts")
        with Replay(strategy, [self.seed], topic=topic, limits=limits) as replay:
            steps = replay.run(self.site.page, concurrency=concurrency)
        return self.harvest([step.url for step in steps])


class Tasks:
    """The sets of topics. `ten` comes with Wikispeedia, and the others are in topics.tsv."""

    def __init__(self, wikispeedia: Path, manuals: Path | None) -> None:
        self._wikispeedia, self._manuals = wikispeedia, manuals
        self._sites: dict[tuple[str, bool], Site] = {}

    def load(self, name: str, *, blanked: bool = False) -> list[Task]:
        if name == "ten":
            rows = _rows((self._wikispeedia / "topics.tsv").read_text("utf-8"))
        else:
            rows = _rows((files(__package__) / "topics.tsv").read_text("utf-8"))
            rows = [row for row in rows if row["set"] == name]
        wiki = [row for row in rows if row.get("site", "wikispeedia") == "wikispeedia"]
        manuals = [row for row in rows if row not in wiki and self._manuals and not blanked]
        return [*(self._wiki_task(row, blanked) for row in wiki), *map(self._manual_task, manuals)]

    def _site(self, name: str, folder: Path, blanked: bool = False) -> Site:
        if (name, blanked) not in self._sites:
            self._sites[name, blanked] = Site(folder, blanked=blanked)
        return self._sites[name, blanked]

    def _wiki_task(self, row: dict[str, str], blanked: bool) -> Task:
        site = self._site("wikispeedia", self._wikispeedia / "wiki", blanked)
        wanted = {
            ORIGIN + site.rename(labelled["path"].removeprefix("wiki/"))
            for labelled in _rows((self._wikispeedia / "labels.tsv").read_text("utf-8"))
            if f"{labelled['label']}.".startswith(f"{row['label']}.")
        }
        return _task(row["label"], site, row["query"], row["seed"].removeprefix("wiki/"), wanted)

    def _manual_task(self, row: dict[str, str]) -> Task:
        assert self._manuals is not None
        site = self._site(row["site"], self._manuals / row["site"])
        wanted = {url for url in site.documents if re.match(row["label"], url.removeprefix(ORIGIN))}
        return _task(f"{row['site']} {row['label']}", site, row["query"], row["seed"], wanted)


def _task(name: str, site: Site, query: str, seed: str, wanted: set[str]) -> Task:
    """Where no seed is named, it is the wanted page that most wanted pages link to, among those
    that link to at least three."""
    if seed != "-":
        return Task(name, site, query, ORIGIN + site.rename(seed), frozenset(wanted))
    inside = {
        url: [link.url for link in site.documents[url].links if link.url in wanted - {url}]
        for url in wanted
    }
    votes = Counter(target for targets in inside.values() for target in targets)
    best = max(
        wanted, key=lambda url: (len(inside[url]) >= 3, votes[url], site.documents[url].title)
    )
    return Task(name, site, query, best, frozenset(wanted))


def _rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))
