"""Signs that a page was written for crawlers and not for readers."""

import re
from collections import Counter

from nlcrawl.content.document import Document
from nlcrawl.content.words import Bag, words

HIDDEN_TEXT = "hidden text"
STUFFED_WORDS = "stuffed words"

_PROBES = 16
_STRETCH = 400
"""Characters looked at by one probe: about 60 words."""
_REPEATS = 6
"""How often the words of a stuffed stretch recur in it, on average."""
_MIN_WORDS = 20
_DOMINANT_SHARE = 0.25
_KEYWORD_LIST_WORDS = 50
_LONGEST_JUDGED = 100_000
_SENTENCE_END = re.compile(r"[.!?:。।؟]")
_CODE = re.compile(r"[_=(){}\[\]<>/\\]")


def assess(document: Document, bag: Bag) -> str | None:
    """Why the page looks like spam, or None. `bag` counts the words of its text.

    Hiding text is no offence in itself: menus, tabs and dialogs all do.
    """
    if document.filetype in ("xls", "xlsx", "ods", "xml"):
        return None  # data repeats itself
    hidden = document.hidden_text[:_LONGEST_JUDGED]
    if hidden and (_has_stuffed_stretch(hidden) or _has_keyword_list(hidden)):
        return HIDDEN_TEXT
    if _has_stuffed_stretch(document.text) or _has_dominant_word(document.text, bag):
        return STUFFED_WORDS
    return None


def _has_stuffed_stretch(text: str) -> bool:
    """Whether a few words, in any order, fill a stretch of the text. Probes it at even steps."""
    last = max(len(text) - _STRETCH, 0)
    half = min(_STRETCH, len(text)) // 2
    for start in range(last, -1, -max(last // _PROBES, _STRETCH // 2)):
        # Nearly every stretch is cleared here: the word in its middle does not recur.
        middle = start + half
        middle = text.find(" ", middle, middle + 15) + 1 or middle
        recurs = text.count(text[middle : middle + 5], start, start + _STRETCH)
        if recurs >= 4 and _is_stuffed(text[start : start + _STRETCH]):
            return True
    return False


def _is_stuffed(stretch: str) -> bool:
    pieces = stretch.split()
    if len(pieces) > _MIN_WORDS and 3 * len(set(pieces)) > len(pieces):
        return False
    found = words(stretch)[1:-1]  # the outer two may be cut
    distinct = set(found)
    # Tables and code repeat themselves too, but in one-word cells, numbers and symbols.
    return (
        len(found) >= max(_MIN_WORDS, _REPEATS * len(distinct))
        and (2 * stretch.count("\n") <= len(found) + 4 or len(distinct) == 1)
        and 4 * sum(word[0].isdigit() for word in found) <= len(found)
        and 3 * sum(len(word) >= 3 or not word.isascii() for word in found) >= len(found)
        and not _CODE.search(stretch)
    )


def _has_dominant_word(text: str, bag: Bag) -> bool:
    """Catches a word that is spread through the text. In prose, none passes a tenth."""
    top = int(bag.counts.max(initial=0))
    if top < _MIN_WORDS or top < _DOMINANT_SHARE * int(bag.counts.sum()):
        return False
    # An honest list has its subject in every line, or in every name such as `sqlite_open`.
    lines = text[:_LONGEST_JUDGED].split("\n")
    prose = (line for line in lines if line.count(" ") >= _MIN_WORDS and not _CODE.search(line))
    counts = Counter(piece.strip(",.!").lower() for line in prose for piece in line.split())
    return any(
        count >= max(_MIN_WORDS, _DOMINANT_SHARE * counts.total())
        and word.isalpha()
        and len(word) > 3
        for word, count in counts.most_common(1)
    )


def _has_keyword_list(hidden: str) -> bool:
    return any(
        line.count(" ") >= _KEYWORD_LIST_WORDS and not _SENTENCE_END.search(line)
        for line in hidden.split("\n")
    )
