"""Writes Word 97 files. The names of structures are those of [MS-DOC]."""

from itertools import accumulate
from struct import pack
from uuid import UUID

from nlcrawl.demo.make.compound import SECTOR, compound_file, pad
from nlcrawl.demo.make.prose import Text

_WORD = UUID("00020906-0000-0000-c000-000000000046")
_TEXT_START = 1024
_PARAGRAPHS_PER_PAGE = 29
_ENGLISH = 0x409
# Places in FibRgFcLcb97, the list of where each table lies.
_STSHF, _PLCF_SED, _PLCF_BTE_CHPX, _PLCF_BTE_PAPX, _STTBF_FFN, _DOP, _CLX = 1, 6, 12, 13, 15, 31, 33
_FIB_PLACES = 93


def doc(text: Text) -> bytes:
    paragraphs = [f"{paragraph}\r".encode() for paragraph in (text.title, *text.paragraphs)]
    bounds = list(accumulate(map(len, paragraphs), initial=_TEXT_START))
    length = bounds[-1] - _TEXT_START
    body = pad(b"".join(paragraphs), SECTOR)

    starts = range(0, len(paragraphs), _PARAGRAPHS_PER_PAGE)
    character_page = (_TEXT_START + len(body)) // SECTOR
    paragraph_pages = range(character_page + 1, character_page + 1 + len(starts))
    body += _chpx_fkp(bounds[1], bounds[-1])
    body += b"".join(_papx_fkp(bounds[i : i + _PARAGRAPHS_PER_PAGE + 1]) for i in starts)

    one_byte_characters = 0x40000000
    tables = {
        _STSHF: _style_sheet(),
        _PLCF_SED: _longs(0, length) + pack("<hihi", 0, -1, 0, -1),
        _PLCF_BTE_CHPX: _longs(_TEXT_START, bounds[-1], character_page),
        _PLCF_BTE_PAPX: _longs(*(bounds[i] for i in starts), bounds[-1], *paragraph_pages),
        _STTBF_FFN: _font_table("Times New Roman"),
        _DOP: pack("<10xH", 720).ljust(500, b"\0"),  # defaults, and half-inch tabs
        _CLX: pack("<B3IHIH", 2, 16, 0, length, 0, 2 * _TEXT_START | one_byte_characters, 0),
    }
    fib = _fib(length, _TEXT_START + len(body), tables)
    streams = {"WordDocument": pad(fib, _TEXT_START) + body, "1Table": b"".join(tables.values())}
    return compound_file(_WORD, text.title, streams)


def _longs(*values: int) -> bytes:
    return pack(f"<{len(values)}I", *values)


def _fib(characters: int, stream_size: int, tables: dict[int, bytes]) -> bytes:
    places, offset = [bytes(8)] * _FIB_PLACES, 0
    for place, table in tables.items():
        places[place] = _longs(offset, len(table))
        offset += len(table)
    uses_1table_and_unicode = 0x1200
    return (
        pack("<7H10x", 0xA5EC, 0xC1, 0, _ENGLISH, 0, uses_1table_and_unicode, 0xBF)
        + _longs(_TEXT_START, _TEXT_START + characters)
        + pack("<H26xH", 14, _ENGLISH)
        + pack("<HI8xI72x", 22, stream_size, characters)
        + pack("<H", _FIB_PLACES)
        + b"".join(places)
    )


def _chpx_fkp(title_end: int, text_end: int) -> bytes:
    """Two runs of characters: the title, bold in 16 points, and the rest."""
    title_format, at = pack("<BHBHH", 7, 0x0835, 1, 0x4A43, 32), 502
    runs = _longs(_TEXT_START, title_end, text_end) + bytes([at // 2, 0])
    return pack(f"<{at}s9sB", runs, title_format, 2)


def _papx_fkp(bounds: list[int]) -> bytes:
    """Paragraphs in the Normal style, with 8 points of space after each."""
    count = len(bounds) - 1
    paragraph_format, at = pack("<BBHHH", 0, 3, 0, 0xA414, 160), 502
    runs = _longs(*bounds) + pack("<B12x", at // 2) * count
    return pack(f"<{at}s9sB", runs, paragraph_format, count)


def _style_sheet() -> bytes:
    styles = [b""] * 15
    styles[0] = _style("Normal", 0, kind=1, place=0, formats=[pack("<H", 0), b""])
    styles[10] = _style("Default Paragraph Font", 65, kind=2, place=10, formats=[b""])
    header = pack("<6H6x", len(styles), 10, 1, 91, 15, 0)
    return b"".join(map(_sized, [header, *styles]))


def _style(name: str, built_in: int, kind: int, place: int, formats: list[bytes]) -> bytes:
    rest = pack("<H", len(name)) + f"{name}\0".encode("utf-16-le") + b"".join(map(_sized, formats))
    no_base = 0xFFF0
    return (
        pack("<5H", built_in, no_base | kind, place << 4 | len(formats), 10 + len(rest), 0) + rest
    )


def _font_table(name: str) -> bytes:
    roman_true_type, normal_weight = 0x16, 400
    font = pack("<BH36x", roman_true_type, normal_weight) + f"{name}\0".encode("utf-16-le")
    return pack("<HHB", 1, 0, len(font)) + font


def _sized(data: bytes) -> bytes:
    return pack("<H", len(data)) + data
