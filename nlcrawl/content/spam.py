"""Signs that a page was written for crawlers and not for readers."""

from nlcrawl.content.document import Document
from nlcrawl.content.words import Bag


def assess(document: Document, bag: Bag) -> str | None:
    """Why the page looks like spam, or None. `bag` counts the words of its text."""
    if len(bag.counts) and bag.counts.max() > max(50, 0.3 * bag.counts.sum()):
        return "stuffed words"
    return None
