"""Text of PDF files."""

from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from nlcrawl.content.document import Document
from nlcrawl.content.limits import MAX_TEXT_LENGTH, Unreadable

# PDFium joins the halves of a word that was split at a line's end, with one of these between.
_LINE_END_HYPHENS = ("\ufffe", "\x02")


def read_pdf(body: bytes) -> Document:
    try:
        file = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise Unreadable("encrypted") from error
        raise
    with closing(file):
        pages: list[str] = []
        length = failed = 0
        for number in range(len(file)):
            try:
                with closing(file[number]) as page, closing(page.get_textpage()) as characters:
                    pages.append(characters.get_text_range())
            except pypdfium2.PdfiumError:
                failed += 1
                continue
            length += len(pages[-1])
            if length > MAX_TEXT_LENGTH:
                break
        document = Document("pdf", title=_title(file), text="\n".join(pages))
    for hyphen in _LINE_END_HYPHENS:
        document.text = document.text.replace(hyphen, "")
    if failed:
        document.no_text = f"damaged: {failed} of {failed + len(pages)} pages cannot be read"
    elif not document.text.strip():
        document.no_text = "no text layer, as in a scan"
    return document


def _title(file: pypdfium2.PdfDocument) -> str:
    try:
        return str(file.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""
