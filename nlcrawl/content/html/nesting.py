"""Refuses markup that would take the parser too much time or memory, before it is parsed.

The HTML algorithm searches the open elements at most tags, and copies every unclosed formatting
element into each new block. Both grow with the square of a hostile page's size.
"""

import re

from nlcrawl.content.limits import MAX_NESTING, MAX_TAGS, PastLimit

_ALWAYS_SAFE_TAGS = 2_500

# What cannot change the depth is matched without a capture, and so costs little.
_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)"
    r"|script\b.*?(?:</script|\Z)"
    r"|(?:span|code|a)\b[^<>]*+>[^<]*+</(?:span|code|a)>"
    r"|(/?)([a-z][^\s/<>]*+)([^<>]*+))",
    re.IGNORECASE | re.DOTALL,
)
_VOID = {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta"}
_VOID |= {"param", "source", "track", "wbr", "html", "head", "body", "form"}
_ENDED_BY_THE_NEXT = {
    "p",
    "li",
    "dd",
    "dt",
    "td",
    "th",
    "tr",
    "option",
    "optgroup",
    "rt",
    "rp",
    "a",
}
_ENDED_BY_THE_NEXT |= {"h1", "h2", "h3", "h4", "h5", "h6", "nobr", "button"}
_FORMATTING = {"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"}
_SELF_CLOSING_IS_IGNORED = _FORMATTING | {"div", "span", "ul", "ol", "dl", "section", "table"}
_NEW_SCOPE = {"table", "ul", "ol", "dl", "object", "svg", "math", "template"}


def check_nesting(source: str) -> None:
    """Raises `PastLimit`. The depth is an estimate, from a simplified tree construction."""
    tags = source.count("<")
    if tags > MAX_TAGS:
        raise PastLimit(MAX_TAGS, "tags")
    if tags <= _ALWAYS_SAFE_TAGS:
        return
    elements = _OpenElements()
    for closing, name, attributes in _TAG.findall(source):
        if not name:
            continue
        name = name.lower()
        if closing:
            elements.close(name)
        elif name not in _VOID and (attributes[-1:] != "/" or name in _SELF_CLOSING_IS_IGNORED):
            elements.open(name, attributes)


class _OpenElements:
    def __init__(self) -> None:
        self._stack: list[tuple[str, str]] = []
        self._depths: dict[str, list[int]] = {}
        self._left_open: set[tuple[str, str]] = set()
        self._copies = 0

    def open(self, name: str, attributes: str) -> None:
        depths = self._depths.setdefault(name, [])
        if depths and name in _ENDED_BY_THE_NEXT and depths[-1] > self._scope():
            self.close(name)
        depths.append(len(self._stack))
        self._stack.append((name, attributes))
        if len(self._stack) > MAX_NESTING:
            raise PastLimit(MAX_NESTING, "nested elements")

    def close(self, name: str) -> None:
        depths = self._depths.get(name)
        if not depths:
            return
        while len(self._stack) > depths[-1] + 1:
            inner = self._stack.pop()
            self._depths[inner[0]].pop()
            if inner[0] in _FORMATTING and name not in ("td", "th", "tr", "table"):
                self._left_open.add(inner)
        self._stack.pop()
        depths.pop()
        self._copies += len(self._left_open)
        if self._copies > MAX_TAGS:
            raise PastLimit(MAX_TAGS, "tags")

    def _scope(self) -> int:
        return max(
            (depths[-1] for name in _NEW_SCOPE if (depths := self._depths.get(name))), default=-1
        )
