"""The stated limits. Each is above what users meet, and fits a process that has 1 GB."""

MEGABYTE = 1024 * 1024

MAX_SIZE = 256 * MEGABYTE
"""Bytes in one download, after any content encoding is undone."""

MAX_UNPACKED_SIZE = 256 * MEGABYTE
"""Bytes of XML inside one zipped document. Pictures are not unpacked and do not count."""

MAX_MARKUP_SIZE = 32 * MEGABYTE
"""Bytes in one HTML page. Of XML and plain text, this much is read."""

MAX_ELEMENTS = 400_000
"""Elements in one HTML page."""

MAX_ATTRIBUTES = 5_000
"""Attributes of one HTML element."""

MAX_NESTING = 5_000
"""Elements open at once. Browsers flatten a page at 512."""

MAX_TEXT_LENGTH = 20_000_000
"""Characters of text kept from one document."""

MAX_LINKS = 100_000
"""Distinct links kept from one page."""

MAX_URL_LENGTH = 8_192
"""Characters in a normalised URL. Common servers refuse a longer request line."""

MAX_ROBOTS_SIZE = 500 * 1024
"""Bytes of robots.txt that are read, as RFC 9309 asks."""


class Unreadable(Exception):
    """A document yields no text. The message becomes its `no_text`."""


class PastLimit(Unreadable):
    def __init__(self, limit: int, unit: str) -> None:
        super().__init__(past_limit(limit, unit))


def past_limit(limit: int, unit: str) -> str:
    return f"past the limit of {limit:,} {unit}"
