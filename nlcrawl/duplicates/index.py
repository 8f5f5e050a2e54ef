"""The index that names each page's original."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np

from nlcrawl.duplicates.config import DuplicateConfig
from nlcrawl.duplicates.signature import HASH, ROW_BYTES, ROWS, Sample, resemblance, split
from nlcrawl.duplicates.templates import share_only_a_template
from nlcrawl.errors import UsageError
from nlcrawl.state import State

# Two tables, because long values slow down the search for short ones.
_KEYS, _PAGES = "duplicate_keys", "duplicate_pages"
_ID_BYTES = 8
_BAND_NAMES = [f"{band:02x}" for band in range(256)]
_BUCKET_SIZE = 3
_MAX_CANDIDATES = 16
_MAX_WITNESSES = 4
_SAME = 0.99
"""A page this like an indexed one would find nothing that the other does not."""
_CHAIN_SLACK = 0.02
"""How far under the threshold a page may be from the original of its near duplicate."""


class _Page(msgspec.Struct, array_like=True, gc=False):
    url: str
    original: str | None = None
    sample: bytes = b""

    @property
    def shingles(self) -> Sample:
        return np.frombuffer(self.sample, HASH)


class _Match(NamedTuple):
    similarity: float
    page: _Page


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Page).decode


class DuplicateIndex:
    """Pages in the order added. Each is compared with earlier ones, and its answer is final.

    The work for a page is bounded, however many pages are like it. A bucket keeps its first few
    pages; later ones go on to a bucket whose key has more rows of the same band, as in an LSH
    forest (Bawa, Condie and Ganesan, 2005). So pages that a template throws together part at the
    first row that comes from their own text.

    Every answer is verified against the page that it names. So where A is like B, B is like C and
    C is unlike A, C names B, although B is a duplicate itself.
    """

    def __init__(self, state: State, config: DuplicateConfig | None = None) -> None:
        self._state = state
        self._config = config = config or DuplicateConfig()
        self._config_checked = False
        self._bands = config.bands
        self._band_bytes = ROWS // config.bands * ROW_BYTES
        # Keys grow slowly at first, because each added row can part a true pair.
        lengths = {round(config.rows * 1.4**step) * ROW_BYTES for step in range(8)}
        self._key_bytes = sorted({min(length, self._band_bytes) for length in lengths})

    def add(
        self, url: str, sha256: str, signature: bytes | None, witnesses: Sequence[Sample] = ()
    ) -> str | None:
        """Index a page, and return the URL of its original, if it has one.

        `witnesses` are further texts that may show a likeness to be only a template.
        """
        self._check_config()
        table = self._state.table(_KEYS)
        page_id = _id_of(url)
        page_key, body_key = page_id.hex(), f"s{sha256[:32]}"
        if (known := self._state.table(_PAGES).get(page_key)) is not None:
            return _decode(known).original
        rows, sample = split(signature or b"")
        keys = self._bucket_keys(rows, 0) if signature else {}
        stored = table.get_many([body_key, *keys])
        if body_key in stored:
            (twin,) = self._pages([stored[body_key]])
            page = _Page(url, twin.original or twin.url)
            self._state.table(_PAGES).put(page_key, _encode(page))
            return page.original

        page = _Page(url, None, sample)
        writes = {body_key: page_id}
        if signature:
            candidates, open_buckets = self._descend(rows, keys, stored)
            match = self._verify(page.shingles, self._pages(candidates), witnesses)
            page.original = self._name(page.shingles, match.page) if match else None
            if match and match.similarity >= _SAME:
                page.sample = b""
            else:
                writes |= {key: members + page_id for key, members in open_buckets.items()}
        table.put_many(writes)
        self._state.table(_PAGES).put(page_key, _encode(page))
        return page.original

    def neighbours(self, signature: bytes) -> list[Sample]:
        """The shingles of a few indexed pages that are like this one."""
        rows = split(signature)[0]
        keys = self._bucket_keys(rows, 0)
        candidates, _ = self._descend(rows, keys, self._state.table(_KEYS).get_many(keys))
        return [page.shingles for page in self._pages(candidates[: 2 * _MAX_WITNESSES])]

    def _check_config(self) -> None:
        if self._config_checked:
            return
        table = self._state.table(_KEYS)
        wanted = [self._config.threshold, self._config.shingle_size]
        if (found := table.load("config")) is None:
            table.save("config", wanted)
        elif found != wanted:
            raise UsageError(
                f"This run began with DUPLICATE_THRESHOLD={found[0]} and DUPLICATE_SHINGLE_SIZE="
                f"{found[1]}: resume it with those, or start a new run."
            )
        self._config_checked = True

    def _bucket_keys(
        self, rows: bytes, level: int, bands: list[int] | None = None
    ) -> dict[str, int]:
        """Each band's key at that level, with the band's number."""
        length, stride, digits = 2 * self._key_bytes[level], 2 * self._band_bytes, rows.hex()
        return {
            _BAND_NAMES[band] + digits[band * stride : band * stride + length]: band
            for band in bands or range(self._bands)
        }

    def _descend(
        self, rows: bytes, keys: dict[str, int], stored: dict[str, bytes]
    ) -> tuple[list[bytes], dict[str, bytes]]:
        """The likeliest pages in the buckets on the way, and each band's first bucket with room."""
        if not stored:
            return [], dict.fromkeys(keys, b"")
        votes: Counter[bytes] = Counter()
        open_buckets = {}
        for level in range(1, len(self._key_bytes) + 1):
            full = []
            for key, band in keys.items():
                members = stored.get(key, b"")
                has_room = len(members) < _BUCKET_SIZE * _ID_BYTES
                for start in range(0, len(members), _ID_BYTES):
                    # To meet where few others do says more.
                    votes[members[start : start + _ID_BYTES]] += 4 if has_room else 1
                if has_room:
                    open_buckets[key] = members
                else:
                    full.append(band)
            if not full or level == len(self._key_bytes):
                break
            keys = self._bucket_keys(rows, level, full)
            stored = self._state.table(_KEYS).get_many(keys)
        return [page_id for page_id, _ in votes.most_common(_MAX_CANDIDATES)], open_buckets

    def _pages(self, ids: list[bytes]) -> list[_Page]:
        keys = [page_id.hex() for page_id in ids]
        stored = self._state.table(_PAGES).get_many(keys) if keys else {}
        return [_decode(stored[key]) for key in keys]

    def _verify(
        self, sample: Sample, candidates: list[_Page], witnesses: Sequence[Sample]
    ) -> _Match | None:
        """The nearest candidate that is a near duplicate."""
        ranked = [_Match(resemblance(sample, page.shingles), page) for page in candidates]
        ranked.sort(key=lambda match: -match.similarity)
        witnesses = [*witnesses, *(match.page.shingles for match in ranked[:_MAX_WITNESSES])]
        for match in ranked:
            if match.similarity < self._config.threshold:
                break
            if not share_only_a_template(sample, match.page.shingles, witnesses):
                return match
        return None

    def _name(self, sample: Sample, nearest: _Page) -> str:
        """The nearest page's original if that is near enough, or else that page."""
        if nearest.original is None:
            return nearest.url
        (original,) = self._pages([_id_of(nearest.original)])
        close = resemblance(sample, original.shingles) >= self._config.threshold - _CHAIN_SLACK
        return original.url if close else nearest.url


def _id_of(url: str) -> bytes:
    return blake2b(url.encode(errors="surrogatepass"), digest_size=_ID_BYTES).digest()
