import struct

import pytest

from nlcrawl.content.filetype import COMPOUND_FILE, canonical_filetype, detect, media_type
from nlcrawl.errors import UsageError

from .files import FILES, archive


@pytest.mark.parametrize("filetype", FILES)
def test_the_bytes_decide(filetype):
    assert detect(FILES[filetype]) == filetype
    assert detect(FILES[filetype], "application/msword", "http://example.org/a.doc") == filetype
    if filetype != "txt":
        assert detect(FILES[filetype], "text/html", "http://example.org/a.html") == filetype


@pytest.mark.parametrize(
    ("body", "content_type", "filetype"),
    [
        (b"\xef\xbb\xbf\n<!-- hi --><!DOCTYPE html>Sign in", "application/pdf", "html"),
        (b'<?xml version="1.0"?><html xmlns="x">', "application/xml", "html"),
        ("<html>".encode("utf-16"), "", "html"),
        (b"<form>Sign in</form>", "application/msword", "html"),
        (b"Warning: no database<br><html><body>Sign in", "application/msword", "html"),
        (b"Hello <b>there</b>", "text/html", "html"),
        (b"<p> starts a paragraph", "text/plain", "txt"),
        (b"<html>A PDF starts with %PDF-1.4\n1 0 obj", "", "html"),
        (b"\r\nNotice\n" + FILES["pdf"], "text/html", "pdf"),
        (b"<rss><title>News</title></rss>", "", "xml"),
        (b'<?xml version="1.0"?><!DOCTYPE svg><svg/>', "", "svg"),
        (b"\x89PNG\r\n\x1a\n", "image/gif", "png"),
        (b"\xff\xd8\xff\xe0", "", "jpg"),
        (b"GIF89a", "", "gif"),
        (b"RIFF\0\0\0\0WEBP", "", "webp"),
        (archive({"notes.txt": "x", "inner/word/document.xml": "x"}), "application/msword", "zip"),
        (bytes(range(256)), "text/html", "bin"),
        (b"", "application/pdf", "txt"),
        (COMPOUND_FILE + bytes(600), "application/vnd.ms-excel", "xls"),
        (COMPOUND_FILE + bytes(600), "application/pdf", "bin"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_detect(body, content_type, filetype):
    assert detect(body, content_type) == filetype


def test_a_word_file_inside_a_workbook_does_not_make_it_one():
    body = FILES["doc"].replace(
        "WordDocument".encode("utf-16-le"), "Workbook\0\0\0\0".encode("utf-16-le")
    )
    name = body.index("Workbook".encode("utf-16-le"))
    body = body[: name + 64] + struct.pack("<H", 18) + body[name + 66 :]
    assert detect(body + "WordDocument\0".encode("utf-16-le").ljust(512, b"\0")) == "xls"


def test_a_header_that_promises_endless_sectors():
    body = bytearray(FILES["doc"])
    struct.pack_into("<I", body, 44, 109 + 127 * 30_000_000)
    struct.pack_into("<II", body, 68, 0, 30_000_000)
    body[512:1024] = bytes(512)  # each entry, and the link to the next sector, is this sector
    assert detect(bytes(body)) == "doc"


def test_names():
    names = [".DOC", "htm", " JPEG", "*.docx"]
    assert [canonical_filetype(name) for name in names] == ["doc", "html", "jpg", "docx"]
    assert media_type("doc") == "application/msword"
    with pytest.raises(UsageError, match="did you mean pdf"):
        canonical_filetype("pfd")
