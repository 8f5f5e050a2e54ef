import struct

import pytest

from nlcrawl.content import office
from nlcrawl.content.parse import parse
from nlcrawl.content.rtf import read_rtf
from nlcrawl.content.words import words
from nlcrawl.demo.make import formats

from .files import FILES, TEXT, opendocument

URL = "http://example.org/file"
STORY = " ".join([TEXT.title, *TEXT.paragraphs])


@pytest.mark.parametrize("filetype", FILES)
def test_text(filetype):
    document = parse(FILES[filetype], URL)
    assert (document.filetype, document.no_text) == (filetype, None)
    assert set(TEXT.paragraphs) <= set(document.text.split("\n"))


@pytest.mark.parametrize("filetype", ["html", "pdf", "doc", "docx", "odt", "rtf", "txt"])
def test_the_same_text_has_the_same_words(filetype):
    assert words(parse(FILES[filetype], URL).content) == words(STORY)


@pytest.mark.parametrize("filetype", ["pdf", "doc", "ppt"])
def test_title(filetype):
    assert parse(FILES[filetype], URL).title == TEXT.title


def test_speaker_notes():
    assert parse(FILES["pptx"], URL).text.endswith("\nSpeak slowly.")


def test_a_word_split_at_the_end_of_a_line_is_joined():
    line = "x" * 60
    body = formats.pdf(formats.Text("Title", [f"{line} unex-pectedly so"]))
    assert b"unex-)" in body
    assert words(parse(body, URL).text) == ["title", line, "unexpectedly", "so"]


def test_ligatures_are_spelt_out():
    assert parse("oﬃce ﬁle".encode(), URL).text == "office file"


def test_a_pdf_without_text_says_so():
    assert "scan" in parse(formats.pdf(formats.Text(" ", [])), URL).no_text


@pytest.mark.parametrize("filetype", ["pdf", "doc", "ppt", "docx", "xlsx", "pptx", "odt", "rtf"])
def test_a_file_cut_short_keeps_its_type_and_says_why(filetype):
    body = FILES[filetype]
    document = parse(
        body[: len(body) // 2 if filetype in ("pdf", "doc", "ppt") else -30], f"{URL}.{filetype}"
    )
    assert document.filetype == filetype
    assert document.no_text.startswith("damaged")


def encrypted_doc():
    body = bytearray(FILES["doc"])
    body[body.index(b"\xec\xa5") + 11] |= 1
    return bytes(body)


def encrypted_docx():
    body = bytearray(FILES["doc"])
    entry = body.index("WordDocument".encode("utf-16-le"))
    struct.pack_into("<64sH", body, entry, "EncryptedPackage".encode("utf-16-le"), 34)
    return bytes(body)


def encrypted_pdf():
    key = b"(" + b"x" * 32 + b")"
    encrypt = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>/Root" % (key, key)
    return FILES["pdf"].replace(b"/Root", encrypt)


def encrypted_odt():
    return opendocument("odt", "\x01", {"META-INF/manifest.xml": "<manifest:encryption-data/>"})


@pytest.mark.parametrize("make", [encrypted_doc, encrypted_docx, encrypted_pdf, encrypted_odt])
def test_a_file_marked_as_encrypted(make):
    filetype = make.__name__.removeprefix("encrypted_")
    document = parse(make(), f"{URL}.{filetype}")
    assert (document.filetype, document.text, document.no_text) == (filetype, "", "encrypted")


def test_a_damaged_summary_costs_only_the_title():
    """Found by fuzzing: a property that claims to be a list of four billion values."""
    body = bytearray(FILES["doc"])
    title = body.index(b"\x1e\0\0\0", body.index(b"\xe0\x85\x9f\xf2"))
    struct.pack_into("<II", body, title, 0x1FFF, 0xFFFFFFFF)
    assert words(parse(bytes(body), URL).text) == words(STORY)


@pytest.mark.parametrize("filetype", ["docx", "pptx"])
def test_a_large_file_read_as_a_stream_has_the_same_text(filetype, monkeypatch):
    whole = parse(FILES[filetype], URL)
    monkeypatch.setattr(office, "_LARGEST_HELD_IN_MEMORY", 0)
    assert parse(FILES[filetype], URL) == whole


def test_opendocument_markup():
    content = (
        "<t:tracked-changes><t:p>deleted</t:p></t:tracked-changes>"
        "<t:p>un<t:span>broken</t:span><t:s/>word</t:p><t:p>next</t:p>"
    )
    parts = {"meta.xml": "<m><dc:title>Name</dc:title></m>"}
    document = parse(opendocument("odt", content, parts), URL)
    assert (document.title, document.text) == ("Name", "unbroken word\nnext")


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (rb"\ansicpg1251 \'e4\'e0", "да"),
        (rb"{\fonttbl{\f1\fcharset128 Mincho;}}\f1\'82\'a0", "あ"),
        (rb"\u233\'65t\u233?\uc0\u-10179\u-8704", "été😀"),
        (rb"a{\*\unknown b}{\pict\bin2 }{}\{c\}", "a{c}"),
        (rb"{\header top\par}un{\b bro}ken{\footnote note}", "top\nunbroken\nnote"),
        (rb'{\field{\*\fldinst{HYPERLINK "u"}}{\fldrslt{ a}}} b' * 2, "a b a b"),
    ],
)
def test_rtf(rtf, text):
    assert parse(rb"{\rtf1 " + rtf + b"}", URL).text == text


def test_rtf_that_closes_a_group_it_never_opened():
    assert read_rtf(b"a} 1").text == "a"


def test_xml_keeps_what_precedes_an_error():
    body = '<?xml version="1.0" encoding="shift_jis"?><r><title>東京</title>a&nbsp;b<c></r>'
    document = parse(body.encode("shift_jis"), URL)
    assert (document.title, document.text) == ("東京", "東京\na b")
    assert document.no_text.startswith("damaged")


def test_xml_loads_no_external_entity(tmp_path):
    (tmp_path / "private").write_text("private")
    entity = f'<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">'
    assert (
        parse(f'<?xml version="1.0"?><!DOCTYPE r [{entity}]><r>a&e;</r>'.encode(), URL).text == "a"
    )


def test_other_types_say_that_they_have_no_text():
    assert parse(b"GIF89a", URL).no_text == "text is not read from gif files"
