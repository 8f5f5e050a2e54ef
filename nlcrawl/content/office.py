"""Text of Microsoft Office and OpenDocument files."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import office_oxide

from nlcrawl.content.document import Document
from nlcrawl.content.encoding import codec_of
from nlcrawl.content.filetype import COMPOUND_FILE, open_compound_file
from nlcrawl.content.limits import MAX_UNPACKED_SIZE, MEGABYTE, PastLimit, Unreadable
from nlcrawl.content.xml import XmlText

_CODE_PAGE_PROPERTY, _TITLE_PROPERTY = 1, 2
_WIDE_STRING = 0x1F
_MACINTOSH_WORD_6 = re.compile(rb"\xdc\xa5.{18}\x00\x01", re.DOTALL)
"""It has its own character set, which office-oxide takes for that of Windows."""

_LARGEST_HELD_IN_MEMORY = 40 * MEGABYTE
"""Of XML. office-oxide needs up to twenty times that, so a larger document is read as a stream."""

_ADDED_LINE = re.compile(r"^(?:\[Notes\]|---)$", re.MULTILINE)
"""What office-oxide puts between the parts of a document."""

_TEXT_PARTS = {
    "docx": re.compile(r"word/(document|footnotes|endnotes)\d*\.xml"),
    "pptx": re.compile(r"ppt/(slides|notesSlides)/\w+\.xml"),
    "xlsx": re.compile(r"xl/sharedStrings\.xml"),
}
_OOXML_INLINE = frozenset({"r", "t", "hyperlink", "ins", "proofErr", "lastRenderedPageBreak"})
_OOXML_UNSHOWN = frozenset({"rPr", "instrText", "del", "Fallback", "rPh", "posOffset"})
_OPENDOCUMENT_INLINE = frozenset(
    {"span", "a", "bookmark", "bookmark-start", "bookmark-end", "soft-page-break"}
    | {"change", "change-start", "change-end"}
)
_OPENDOCUMENT_UNSHOWN = frozenset(
    {"tracked-changes", "binary-data", "automatic-styles", "styles", "scripts"}
)


def read_microsoft(body: bytes, filetype: str) -> Document:
    if filetype not in _TEXT_PARTS:
        return _read_binary(body, filetype)
    if body.startswith(COMPOUND_FILE):
        raise Unreadable("encrypted")  # the only reason to wrap one of these in a compound file
    with _open_archive(body) as archive:
        title = _title(archive, "docProps/core.xml")
        if _unpacked_size(archive) <= _LARGEST_HELD_IN_MEMORY:
            return Document(filetype, title, _native_text(body, filetype))
        text = XmlText(_OOXML_INLINE, _OOXML_UNSHOWN)
        for name in filter(_TEXT_PARTS[filetype].fullmatch, archive.namelist()):
            with archive.open(name) as part:
                text.read(part)
    partial = "large workbook: only its shared strings are read" if filetype == "xlsx" else None
    return Document(filetype, title, text.text, no_text=partial)


def _native_text(body: bytes, filetype: str) -> str:
    try:
        file = office_oxide.Document.from_bytes(body, cast(Any, filetype))
    except office_oxide.OfficeOxideError as error:
        if re.search("encrypt|password", str(error), re.IGNORECASE):
            raise Unreadable("encrypted") from error
        raise
    text = _ADDED_LINE.sub("", file.plain_text())
    if filetype == "ppt":
        text += "".join(
            _strings([slide.get("speaker_notes") for slide in file.to_ir()["sections"]])
        )
    return text


def _read_binary(body: bytes, filetype: str) -> Document:
    document = Document(filetype, text=_native_text(body, filetype))
    # olefile raises many kinds on damaged input, and none of this is worth the text.
    with suppress(Exception), open_compound_file(body) as file:
        if filetype == "doc" and _MACINTOSH_WORD_6.match(file.openstream("WordDocument").read(22)):
            document.text = document.text.encode("cp1252", "replace").decode("mac-roman")
        document.title = _summary_title(file.openstream("\x05SummaryInformation").read())
    return document


def _summary_title(stream: bytes) -> str:
    """Reads two properties by hand: olefile reads them all, and one damaged count hangs it."""
    section = stream[struct.unpack_from("<I", stream, 44)[0] :]
    (count,) = struct.unpack_from("<I", section, 4)
    offsets = dict(struct.iter_unpack("<II", section[8 : 8 + 8 * count]))
    (code_page,) = struct.unpack_from("<H", section, offsets[_CODE_PAGE_PROPERTY] + 4)
    kind, length = struct.unpack_from("<II", section, offsets[_TITLE_PROPERTY])
    value = section[offsets[_TITLE_PROPERTY] + 8 :]
    if kind == _WIDE_STRING:
        return value[: 2 * length].decode("utf-16-le", "replace").partition("\0")[0]
    return value[:length].decode(codec_of(code_page), "replace").partition("\0")[0]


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
    if _unpacked_size(archive) > MAX_UNPACKED_SIZE:
        raise PastLimit(MAX_UNPACKED_SIZE, "unpacked bytes")
    return archive


def _unpacked_size(archive: zipfile.ZipFile) -> int:
    parts = (
        part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))
    )
    return sum(part.file_size for part in parts)


def _title(archive: zipfile.ZipFile, name: str) -> str:
    properties = XmlText()
    try:
        with archive.open(name) as part:
            properties.read(part)
    except Exception:  # damaged properties must not cost the text
        return ""
    return properties.title
