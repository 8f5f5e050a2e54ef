"""Writes the container of Office 97 files ([MS-CFB]) and their title ([MS-OLEPS])."""

from struct import pack
from uuid import UUID

SECTOR = 512
_MINI_STREAM_CUTOFF = 4096
_FAT_SECTOR, _END_OF_CHAIN, _NONE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_STREAM, _ROOT = 2, 5
_FAT_ENTRIES = SECTOR // 4
_HEADER_FAT_SLOTS = 109


def pad(data: bytes, multiple: int, filler: bytes = b"\0") -> bytes:
    return data + filler * (-len(data) % multiple)


def compound_file(application: UUID, title: str, streams: dict[str, bytes]) -> bytes:
    """A file of two streams and their summary, which fill one directory sector."""
    streams = {**streams, "\x05SummaryInformation": _summary(title)}
    body, fat, entries = b"", list[int](), []
    for place, name in enumerate(sorted(streams, key=lambda name: (len(name), name.upper()))):
        # Padded past the cutoff, as Word does, no stream needs the mini stream.
        data = pad(streams[name].ljust(_MINI_STREAM_CUTOFF, b"\0"), SECTOR)
        siblings = (1, 3) if place == 1 else (_NONE, _NONE)
        entries.append(_entry(name, _STREAM, (*siblings, _NONE), UUID(int=0), len(fat), len(data)))
        fat += [*range(len(fat) + 1, len(fat) + len(data) // SECTOR), _END_OF_CHAIN]
        body += data

    directory_sector = len(fat)
    root = _entry("Root Entry", _ROOT, (_NONE, _NONE, 2), application, _END_OF_CHAIN, 0)
    body += root + b"".join(entries)
    fat.append(_END_OF_CHAIN)

    fat_sectors = range(len(fat), len(fat) - (-len(fat) // (_FAT_ENTRIES - 1)))
    fat += [_FAT_SECTOR] * len(fat_sectors)
    header = (
        bytes.fromhex("d0cf11e0a1b11ae1")
        + pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)  # version 3, little-endian, sector sizes
        + pack("<5I", 0, len(fat_sectors), directory_sector, 0, _MINI_STREAM_CUTOFF)
        + pack("<4I", _END_OF_CHAIN, 0, _END_OF_CHAIN, 0)  # no mini FAT, no DIFAT sectors
        + pad(pack(f"<{len(fat_sectors)}I", *fat_sectors), 4 * _HEADER_FAT_SLOTS, b"\xff")
    )
    return header + body + pad(pack(f"<{len(fat)}I", *fat), SECTOR, b"\xff")


def _entry(
    name: str, kind: int, left_right_child: tuple[int, int, int], clsid: UUID, start: int, size: int
) -> bytes:
    encoded = f"{name}\0".encode("utf-16-le")
    black = 1
    head = pack("<64sHBB3I", encoded, len(encoded), kind, black, *left_right_child)
    return head + pack("<16s20xIQ", clsid.bytes_le, start, size)


def _summary(title: str) -> bytes:
    code_page = pack("<IH2x", 2, 1252)
    text = pad(f"{title}\0".encode("cp1252"), 4)
    values = code_page + pack("<II", 30, len(text)) + text
    section = pack("<6I", 24 + len(values), 2, 1, 24, 2, 24 + len(code_page)) + values
    summary_format = UUID("f29f85e0-4ff9-1068-ab91-08002b27b3d9")
    return pack("<HHI16xI16sI", 0xFFFE, 0, 0x20005, 1, summary_format.bytes_le, 48) + section
