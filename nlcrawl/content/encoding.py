"""The character encoding of a body, chosen as the HTML Standard says."""

import codecs
import re

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def decode(body: bytes, content_type: str = "", markup: bool = False) -> tuple[str, str]:
    """The text of a body, and the name of the Python codec that it was in."""
    from w3lib.encoding import html_to_unicode

    encoding, text = html_to_unicode(content_type, body)
    return text, encoding
