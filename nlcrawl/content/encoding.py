"""From bytes to text, as a browser decodes them."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str = "", url: str | None = None) -> tuple[str, str]:
    """The name of the body's codec, and its text.

    A BOM beats the header, which beats a declaration in the body, which beats a guess.
    """
    if body[-5:].lower() == b"<meta":
        body += b" "  # w3lib 2.6 panics when a body ends just here
    return html_to_unicode(content_type, body, url=url)
