"""Text of Microsoft Office and OpenDocument files."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any, cast

import office_oxide

from nlcrawl.content.document import Document
from nlcrawl.content.filetype import COMPOUND_FILE
from nlcrawl.content.limits import MAX_UNPACKED_SIZE, PastLimit, Unreadable
from nlcrawl.content.xml import XmlText

_SECTOR = 512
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
    title = ""
    if not body.startswith(COMPOUND_FILE):
        if filetype.endswith("x"):
            with _open_archive(body) as archive:
                title = _title(archive, "docProps/core.xml")
    elif filetype.endswith("x"):
        raise Unreadable("encrypted")  # the only reason to wrap these in a compound file
    try:
        with office_oxide.Document.from_bytes(body, cast(Any, filetype)) as file:
            text = file.plain_text()
            if filetype == "doc" and _is_from_old_macintosh(body):
                text = text.encode("cp1252", "replace").decode("mac-roman")
            if filetype in ("ppt", "pptx"):
                notes = [slide.get("speaker_notes") for slide in file.to_ir()["sections"]]
                text += "".join(_strings(notes))
            return Document(filetype, title=title, text=text)
    except office_oxide.OfficeOxideError as error:
        if "encrypt" in str(error).lower() or "password" in str(error).lower():
            raise Unreadable("encrypted") from error
        raise


def _is_from_old_macintosh(body: bytes) -> bool:
    """Word 6 for the Macintosh wrote its own character set, which office-oxide takes for Windows'."""
    # The document's header starts a sector: its magic number, and 20 bytes on the character set.
    return any(
        body.startswith(b"\xdc\xa5", start) and body.startswith(b"\x00\x01", start + 20)
        for start in range(_SECTOR, len(body), _SECTOR)
        if body[start + 2 : start + 4] in (b"\x65\x00", b"\x68\x00")
    )


def _strings(element: Any) -> Iterator[str]:
    """The text of a piece of office-oxide's document tree."""
    if isinstance(element, list):
        for child in element:
            yield from _strings(child)
    elif isinstance(element, dict):
        if element.get("type") == "text":
            yield element["text"]
        else:
            yield "\n"
            yield from _strings(list(element.values()))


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
