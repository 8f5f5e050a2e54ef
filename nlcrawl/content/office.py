"""Text of Microsoft Office and OpenDocument files."""

import io
import zipfile
from typing import Any, cast

from nlcrawl.content.document import Document
from nlcrawl.content.filetype import COMPOUND_FILE
from nlcrawl.content.limits import MAX_UNPACKED_SIZE, PastLimit, Unreadable
from nlcrawl.content.xml import XmlText

_OPENDOCUMENT_INLINE = frozenset(
    {
        "span",
        "a",
        "bookmark",
        "bookmark-start",
        "bookmark-end",
        "soft-page-break",
        "change",
        "change-start",
        "change-end",
    }
)
_OPENDOCUMENT_UNSHOWN = frozenset(
    {"tracked-changes", "binary-data", "automatic-styles", "styles", "scripts"}
)


def read_microsoft(body: bytes, filetype: str) -> Document:
    import office_oxide

    title = ""
    if not body.startswith(COMPOUND_FILE):
        if filetype.endswith("x"):
            with _open_archive(body) as archive:
                title = _title(archive, "docProps/core.xml")
    elif filetype.endswith("x"):
        raise Unreadable("encrypted")  # the only reason to wrap these in a compound file
    try:
        with office_oxide.Document.from_bytes(body, cast(Any, filetype)) as file:
            return Document(filetype, title=title, text=file.plain_text())
    except office_oxide.OfficeOxideError as error:
        if "encrypt" in str(error).lower() or "password" in str(error).lower():
            raise Unreadable("encrypted") from error
        raise


def read_opendocument(body: bytes, filetype: str) -> Document:
    with _open_archive(body) as archive:
        names = archive.namelist()
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read(
            "META-INF/manifest.xml"
        ):
            raise Unreadable("encrypted")
        text = XmlText(_OPENDOCUMENT_INLINE, _OPENDOCUMENT_UNSHOWN)
        with archive.open("content.xml") as part:
            text.read(part)
        # Headers and footers. In slides and sheets, this part has only placeholders.
        if filetype == "odt" and "styles.xml" in names:
            with archive.open("styles.xml") as part:
                text.read(part)
        return Document(filetype, title=_title(archive, "meta.xml"), text=text.text)


def _open_archive(body: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(body))
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("encrypted")
    # `zipfile` stops at the declared size, so a false one gains nothing.
    parts = (
        member for member in members if member.filename.lower().endswith((".xml", ".rels", ".bin"))
    )
    if sum(member.file_size for member in parts) > MAX_UNPACKED_SIZE:
        raise PastLimit(MAX_UNPACKED_SIZE, "unpacked bytes")
    return archive


def _title(archive: zipfile.ZipFile, name: str) -> str:
    properties = XmlText()
    try:
        with archive.open(name) as part:
            properties.read(part)
    except Exception:  # damaged properties must not cost the text
        return ""
    return properties.title
