"""Lays out the demo's hosts, pages, files and links."""

from dataclasses import dataclass, field, replace
from random import Random

from nlcrawl.demo import DOMAIN, SEEDS
from nlcrawl.demo.make import formats
from nlcrawl.demo.make.powerpoint import ppt
from nlcrawl.demo.make.prose import TOPICS, Text, Writer
from nlcrawl.demo.make.word import doc
from nlcrawl.demo.web import Changes, Web

_SEED = 1997
# Each site's share of the web, and its topics.
_SITES = {
    "library": (26, tuple(TOPICS)),
    "university": (20, ("astronomy", "history", "medicine", "music")),
    "museum": (14, ("history", "railways", "sailing")),
    "observatory": (11, ("astronomy",)),
    "farm": (10, ("gardening", "cooking")),
    "harbor": (7, ("sailing", "railways")),
    "kitchen": (5, ("cooking",)),
    "clinic": (4, ("medicine",)),
    "orchestra": (3, ("music",)),
}
_PAGES, _PAGE_WORDS = 520, 190
# Each type's writer, number of files, and median length in words.
_FILES = {
    "doc": (doc, 420, 340),
    "ppt": (ppt, 100, 170),
    "pdf": (formats.pdf, 50, 420),
    "docx": (formats.docx, 24, 300),
    "odt": (formats.odt, 14, 300),
    "rtf": (formats.rtf, 14, 260),
    "txt": (formats.txt, 14, 220),
    "xlsx": (formats.xlsx, 14, 90),
}
_ROBOTS = b"User-agent: *\nDisallow: /private/\n"


@dataclass
class _Page:
    url: str
    site: str
    topic: str
    text: Text
    links: dict[str, str] = field(default_factory=dict)
    """Anchors by URL."""
    image: str | None = None

    @property
    def shown(self) -> Text:
        return replace(self.text, paragraphs=[*self.text.paragraphs, *self.links.values()])


def make_web() -> Web:
    return _Builder().build()


def _home(site: str) -> str:
    return f"http://{site}.{DOMAIN}/"


class _Builder:
    def __init__(self) -> None:
        self._random = Random(_SEED)
        self._writer = Writer(self._random)
        self._pages: list[_Page] = []
        self._files: dict[str, bytes] = {}
        self._word_files: dict[str, Text] = {}
        self._texts: dict[str, Text] = {}
        """Of the files that the engine holds: no images, and nothing that robots.txt forbids."""

    def build(self) -> Web:
        self._add_front_pages()
        for _ in range(_PAGES):
            self._add_article()
        for filetype, (_, count, _) in _FILES.items():
            for _ in range(count):
                self._add_file(filetype)
        self._add_cross_links()
        self._add_oddities()
        changes = self._choose_changes()
        pages = {page.url: self._html(page) for page in self._pages}
        texts = {page.url: page.shown for page in self._pages} | self._texts
        indexed = {
            url: (text.title, "\n".join([text.title, *text.paragraphs]))
            for url, text in texts.items()
        }
        return Web(pages | self._files, changes, indexed)

    def _add_front_pages(self) -> None:
        welcome = "This web is synthetic. Its words are drawn at random and mean nothing."
        portal = _Page(SEEDS[0], "www", "", Text("The demo web", [welcome]))
        self._pages.append(portal)
        for site, (_, topics) in _SITES.items():
            self._files[f"{_home(site)}robots.txt"] = _ROBOTS
            text = replace(self._writer.text(topics[0], 60), title=f"The {site}")
            self._pages.append(_Page(_home(site), site, "", text))
            portal.links[_home(site)] = text.title
            for topic in topics:
                text = replace(self._writer.text(topic, 80), title=f"{topic.title()} at the {site}")
                self._pages.append(_Page(f"{_home(site)}{topic}/", site, topic, text))

    def _add_article(self) -> None:
        parent = self._choose_parent()
        text = self._writer.text(parent.topic, _PAGE_WORDS)
        page = _Page(self._link(parent, text, "html"), parent.site, parent.topic, text)
        if self._random.random() < 0.4:
            page.image = page.url.removesuffix("html") + "png"
            self._files[page.image] = formats.png(self._random.randbytes(3), 96, 64)
        self._pages.append(page)

    def _add_file(self, filetype: str) -> None:
        write, _, median_words = _FILES[filetype]
        parent = self._choose_parent()
        text = self._writer.text(parent.topic, median_words)
        url = self._link(parent, text, filetype)
        self._files[url], self._texts[url] = write(text), text
        if filetype == "doc":
            self._word_files[url] = text

    def _choose_parent(self) -> _Page:
        """Earlier pages are likelier, which keeps the sites shallow."""
        site = self._random.choices(list(_SITES), [share for share, _ in _SITES.values()])[0]
        topic = self._random.choice(_SITES[site][1])
        section = [page for page in self._pages if (page.site, page.topic) == (site, topic)]
        return section[int(len(section) * self._random.random() ** 2)]

    def _link(self, parent: _Page, text: Text, extension: str, folder: str = "") -> str:
        """Give a text a new URL, and a link from its parent, so that a crawl can reach it."""
        name = "-".join(text.title.lower().split()[-3:])
        number = len(self._pages) + len(self._files)
        url = f"{_home(parent.site)}{folder or parent.topic}/{name}-{number}.{extension}"
        parent.links[url] = text.title
        return url

    def _add_cross_links(self) -> None:
        """Most links stay on their topic, and a page that has links attracts more."""
        articles = [page for page in self._pages if page.topic]
        targets = {topic: [page for page in articles if page.topic == topic] for topic in TOPICS}
        for page in articles:
            for _ in range(round(self._random.lognormvariate(1.2, 0.7))):
                on_topic = self._random.random() < 0.75
                pool = targets[page.topic if on_topic else self._random.choice(list(TOPICS))]
                target = self._random.choice(pool)
                if target is not page:
                    page.links[target.url] = target.text.title
                    pool.append(target)

    def _add_oddities(self) -> None:
        """Near copies, files that robots.txt forbids, and links that never worked.

        No two files are the same bytes, so a sample of 100 saves 100 files.
        """
        long_texts = [text for text in self._word_files.values() if len(text.paragraphs) > 6]
        for original in self._random.sample(long_texts, 12):
            text = replace(original, paragraphs=[*original.paragraphs, "Revised in the spring."])
            url = self._link(self._choose_parent(), text, "doc", "copies")
            self._files[url], self._texts[url] = doc(text), text
        long_pages = [page for page in self._pages if len(page.text.paragraphs) > 6]
        for page in self._random.sample(long_pages, 8):
            self._pages.append(replace(page, url=self._link(page, page.text, "html", "print")))
        for _ in range(5):
            parent = self._choose_parent()
            text = self._writer.text(parent.topic, 100)
            self._files[self._link(parent, text, "doc", "private")] = doc(text)
            self._link(self._choose_parent(), text, "html", "old")

    def _choose_changes(self) -> Changes:
        word_files = self._random.sample(list(self._word_files), 20)
        others = [url for url in self._files if url.endswith((".pdf", ".ppt"))]
        others = self._random.sample(others, 4)
        articles = [page.url for page in self._pages if page.url.endswith(".html")]
        articles = self._random.sample(articles, 6)
        moved = word_files[:8] + others[:2] + articles
        return Changes(
            moved={url: url.replace(f"{DOMAIN}/", f"{DOMAIN}/archive/") for url in moved},
            gone=word_files[8:16] + others[2:],
            behind_sign_in=word_files[16:],
        )

    def _html(self, page: _Page) -> bytes:
        def anchor(url: str, text: str) -> str:
            return f'<a href="{url.replace(_home(page.site), "/")}">{text}</a>'

        topics = _SITES[page.site][1] if page.site in _SITES else ()
        menu = [anchor(_home(page.site), "Home")]
        menu += [anchor(f"/{topic}/", topic.title()) for topic in topics]
        paragraphs = list(page.text.paragraphs)
        listed = []
        for url, title in page.links.items():
            if url.endswith(".html") and self._random.random() < 0.7:
                paragraphs[self._random.randrange(len(paragraphs))] += f" {anchor(url, title)}."
            else:
                listed.append(f"<li>{anchor(url, title)}</li>")
        lines = [
            '<!doctype html>\n<html lang="en">',
            f'<head><meta charset="utf-8"><title>{page.text.title}</title></head>',
            f"<body>\n<nav>{' | '.join(menu)}</nav>\n<main>\n<h1>{page.text.title}</h1>",
            f'<img src="{page.image}" alt="">' if page.image else "",
            *(f"<p>{paragraph}</p>" for paragraph in paragraphs),
            f"<ul>{''.join(listed)}</ul>" if listed else "",
            f"</main>\n<footer>A synthetic page of {anchor(SEEDS[0], 'the demo web')}.</footer>",
            "</body>\n</html>\n",
        ]
        return "\n".join(filter(None, lines)).encode()
