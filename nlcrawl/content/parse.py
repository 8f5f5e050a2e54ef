"""From a fetched body to a `Document`."""

from nlcrawl.content.document import Document
from nlcrawl.content.encoding import decode
from nlcrawl.content.filetype import detect
from nlcrawl.content.html import read_html


def parse(body: bytes, url: str, content_type: str = "") -> Document:
    """Read a body of any type. Never raises: what cannot be read says why in `no_text`."""
    filetype = detect(body, content_type, url)
    try:
        if filetype == "html":
            return read_html(body, url, content_type)
        if filetype == "txt":
            return Document(filetype, text=decode(body, content_type)[0])
        if filetype == "pdf":
            import pypdfium2

            pages = pypdfium2.PdfDocument(body)
            return Document(
                filetype, text="\n".join(p.get_textpage().get_text_range() for p in pages)
            )
        if filetype in ("doc", "docx", "ppt", "pptx", "xls", "xlsx"):
            import office_oxide

            return Document(
                filetype, text=office_oxide.Document.from_bytes(body, filetype).plain_text()
            )
    except Exception as error:
        return Document(filetype, no_text=f"damaged: {error}")
    return Document(filetype, no_text=f"text is not read from {filetype} files")
