"""One parse of an HTML page."""

from selectolax.lexbor import LexborHTMLParser

from nlcrawl.content.document import Document, Link
from nlcrawl.content.encoding import decode
from nlcrawl.content.urls import normalize, resolver


def read_html(body: bytes, url: str, content_type: str) -> Document:
    source, encoding = decode(body, content_type, markup=True)
    tree = LexborHTMLParser(source)
    tree.strip_tags(["script", "style"])
    resolve = resolver(normalize(url) or "http://invalid/", encoding)
    title = tree.css_first("title")
    text = " ".join(tree.body.text(separator=" ").split()) if tree.body else ""
    links: dict[str, Link] = {}
    for node in tree.css("a[href]"):
        target = resolve(node.attrs.sget("href"))
        if target and target not in links:
            anchor = " ".join(node.text().split())
            links[target] = Link(target, anchor, max(text.find(anchor), 0))
    return Document("html", title.text() if title else "", text, links=list(links.values()))
