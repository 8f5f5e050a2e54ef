"""Writes PowerPoint 97 files. The names of records are those of [MS-PPT] and [MS-ODRAW]."""

from enum import IntEnum
from itertools import accumulate
from struct import pack
from uuid import UUID

from nlcrawl.demo.make.compound import compound_file
from nlcrawl.demo.make.prose import Text

_POWERPOINT = UUID("64818d10-4f9b-11cf-86ea-00aa00b929e8")
_MASTER_ID = 0x80000000
_TITLE, _BODY, _NOTES, _OTHER = 0, 1, 2, 4
_BOXES = {_TITLE: (170, 290, 5470, 890), _BODY: (1010, 290, 5470, 3860)}  # top, left, right, bottom
_SHAPES_PER_DRAWING = 1024


class _Type(IntEnum):
    DOCUMENT = 0x03E8
    DOCUMENT_ATOM = 0x03E9
    END_DOCUMENT = 0x03EA
    SLIDE = 0x03EE
    SLIDE_ATOM = 0x03EF
    ENVIRONMENT = 0x03F2
    SLIDE_PERSIST = 0x03F3
    MAIN_MASTER = 0x03F8
    DRAWING_GROUP = 0x040B
    DRAWING = 0x040C
    FONT_COLLECTION = 0x07D5
    COLOR_SCHEME = 0x07F0
    PLACEHOLDER = 0x0BC3
    OUTLINE_TEXT_REF = 0x0F9E
    TEXT_HEADER = 0x0F9F
    TEXT_MASTER_STYLE = 0x0FA3
    TEXT_BYTES = 0x0FA8
    TEXT_SPECIAL_INFO_DEFAULT = 0x0FA9
    FONT_ENTITY = 0x0FB7
    SLIDE_LIST_WITH_TEXT = 0x0FF0
    USER_EDIT = 0x0FF5
    CURRENT_USER = 0x0FF6
    PERSIST_DIRECTORY = 0x1772
    DGG_CONTAINER = 0xF000
    DG_CONTAINER = 0xF002
    SPGR_CONTAINER = 0xF003
    SP_CONTAINER = 0xF004
    FDGG = 0xF006
    FDG = 0xF008
    FSPGR = 0xF009
    FSP = 0xF00A
    FOPT = 0xF00B
    CLIENT_TEXTBOX = 0xF00D
    CLIENT_ANCHOR = 0xF010
    CLIENT_DATA = 0xF011


def ppt(text: Text) -> bytes:
    """A slide for each paragraph, and a line on it for each sentence."""
    slides = [
        (text.title if number == 1 else f"Part {number}", paragraph.replace(". ", ".\r"))
        for number, paragraph in enumerate(text.paragraphs, 1)
    ]
    # Persist ids count from 1 in this order, and drawing ids from 1 at the master.
    objects = [_document(slides), _master(), *(_slide(2 + i) for i in range(len(slides)))]
    *offsets, directory_offset = accumulate(map(len, objects), initial=0)
    count = len(objects)
    stream = b"".join(objects)
    stream += _atom(_Type.PERSIST_DIRECTORY, pack(f"<{count + 1}I", count << 20 | 1, *offsets))
    user = pack("<IIIHHBB2xI", 20, 0xE391C05F, len(stream), 0, 0x03F4, 3, 0, 8)
    edit = pack("<IHBB4IH2x", 256, 0, 0, 3, 0, directory_offset, 1, count + 1, 1)
    streams = {
        "PowerPoint Document": stream + _atom(_Type.USER_EDIT, edit),
        "Current User": _atom(_Type.CURRENT_USER, user),
    }
    return compound_file(_POWERPOINT, text.title, streams)


def _atom(kind: _Type, data: bytes = b"", instance: int = 0, version: int = 0) -> bytes:
    return pack("<HHI", instance << 4 | version, kind, len(data)) + data


def _container(kind: _Type, *children: bytes, instance: int = 0) -> bytes:
    return _atom(kind, b"".join(children), instance, version=0xF)


def _document(slides: list[tuple[str, str]]) -> bytes:
    sizes = pack("<6i8xHH3xB", 5760, 4320, 4320, 5760, 1, 2, 1, 0, 1)
    font = pack("<64s2xBB", "Arial".encode("utf-16-le"), 4, 0x22)
    drawings = range(1, len(slides) + 2)
    last_shape = drawings[-1] * _SHAPES_PER_DRAWING + 3
    clusters = pack("<4I", last_shape, len(drawings) + 1, 3 * len(drawings), len(drawings))
    clusters += b"".join(pack("<II", drawing, 3) for drawing in drawings)
    outline = [
        _atom(_Type.SLIDE_PERSIST, pack("<4I4x", 3 + i, 0, 2, 256 + i))
        + _text(_TITLE, title)
        + _text(_BODY, body)
        for i, (title, body) in enumerate(slides)
    ]
    master = _atom(_Type.SLIDE_PERSIST, pack("<4I4x", 2, 0, 0, _MASTER_ID))
    return _container(
        _Type.DOCUMENT,
        _atom(_Type.DOCUMENT_ATOM, sizes, version=1),
        _container(
            _Type.ENVIRONMENT,
            _container(_Type.FONT_COLLECTION, _atom(_Type.FONT_ENTITY, font)),
            _atom(_Type.TEXT_SPECIAL_INFO_DEFAULT, pack("<I", 0)),
            _text_style(_OTHER, points=18),
        ),
        _container(
            _Type.DRAWING_GROUP, _container(_Type.DGG_CONTAINER, _atom(_Type.FDGG, clusters))
        ),
        _container(_Type.SLIDE_LIST_WITH_TEXT, master, instance=1),
        _container(_Type.SLIDE_LIST_WITH_TEXT, *outline),
        _atom(_Type.END_DOCUMENT),
    )


def _text(role: int, text: str) -> bytes:
    """A slide has its title, then its body, so the role is also the place that a shape names."""
    header = _atom(_Type.TEXT_HEADER, pack("<I", role), instance=role)
    return header + _atom(_Type.TEXT_BYTES, text.encode())


def _text_style(role: int, points: int) -> bytes:
    has_size = 0x20000
    return _atom(_Type.TEXT_MASTER_STYLE, pack("<HIIH", 1, 0, has_size, points), instance=role)


def _master() -> bytes:
    return _container(
        _Type.MAIN_MASTER,
        _atom(_Type.SLIDE_ATOM, pack("<I2B6x12x", 1, 1, 2), version=2),
        _text_style(_TITLE, points=32),
        _text_style(_BODY, points=18),
        _text_style(_NOTES, points=12),
        _drawing(1, []),
        _color_scheme(),
    )


def _slide(drawing: int) -> bytes:
    placeholders = {_TITLE: 13, _BODY: 14}
    layout = pack("<I2B6xIIH2x", 1, *placeholders.values(), _MASTER_ID, 0, 7)
    no_fill_no_line = pack("<HIHI", 0x1BF, 0x100000, 0x1FF, 0x80000)
    shapes = [
        _container(
            _Type.SP_CONTAINER,
            _shape(drawing * _SHAPES_PER_DRAWING + 1 + role, outline=1, flags=0xA00),
            _atom(_Type.FOPT, no_fill_no_line, instance=2, version=3),
            _atom(_Type.CLIENT_ANCHOR, pack("<4h", *_BOXES[role])),
            _container(_Type.CLIENT_DATA, _atom(_Type.PLACEHOLDER, pack("<IB3x", role, kind))),
            _container(_Type.CLIENT_TEXTBOX, _atom(_Type.OUTLINE_TEXT_REF, pack("<I", role))),
        )
        for role, kind in placeholders.items()
    ]
    return _container(
        _Type.SLIDE,
        _atom(_Type.SLIDE_ATOM, layout, version=2),
        _drawing(drawing, shapes),
        _color_scheme(),
    )


def _drawing(number: int, shapes: list[bytes]) -> bytes:
    first = number * _SHAPES_PER_DRAWING
    group = _container(
        _Type.SP_CONTAINER,
        _atom(_Type.FSPGR, bytes(16), version=1),
        _shape(first, outline=0, flags=5),
    )
    counts = _atom(_Type.FDG, pack("<II", len(shapes) + 1, first + len(shapes)), instance=number)
    return _container(
        _Type.DRAWING,
        _container(_Type.DG_CONTAINER, counts, _container(_Type.SPGR_CONTAINER, group, *shapes)),
    )


def _shape(shape_id: int, outline: int, flags: int) -> bytes:
    return _atom(_Type.FSP, pack("<II", shape_id, flags), instance=outline, version=2)


def _color_scheme() -> bytes:
    colors = (0xFFFFFF, 0, 0x808080, 0, 0xE3E0BB, 0x993333, 0x999900, 0x00CC99)
    return _atom(_Type.COLOR_SCHEME, pack("<8I", *colors), instance=1)
