"""Numbers kept in an entry's notes."""

import struct
from collections.abc import Sequence

from nlcrawl.frontier.protocol import Entry


def numbers(entry: Entry, default: tuple[float, ...]) -> tuple[float, ...]:
    """What `set_numbers` left on the entry, or else `default`."""
    if not entry.notes:
        return default
    return struct.unpack(f"<{len(entry.notes) // 8}d", entry.notes)


def set_numbers(entry: Entry, values: Sequence[float]) -> None:
    entry.notes = struct.pack(f"<{len(values)}d", *values)
