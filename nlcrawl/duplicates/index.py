"""The index that names each page's original."""

from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np

from nlcrawl.duplicates.config import DuplicateConfig
from nlcrawl.duplicates.signature import HASH, ROW_BYTES, ROWS, Sample, resemblance, split
from nlcrawl.duplicates.templates import share_only_a_template
from nlcrawl.errors import UsageError
from nlcrawl.state import State

_ID_BYTES = 8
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
        # Half a band's rows at a step, and more once it is plain that the pages are much alike.
        lengths = {round(config.rows * 1.4**step) * ROW_BYTES for step in range(8)}
        self._key_bytes = sorted({min(length, self._band_bytes) for length in lengths})

    def add(self, url: str, sha256: str, signature: bytes | None) -> str | None:
        """Index a page, and return the URL of its original, if it has one."""
        self._check_config()
        table = self._state.table("duplicates")
        page_id = _id_of(url)
        page_key, body_key = _page_key(page_id), f"s{sha256[:32]}"
        rows, sample = split(signature or b"")
        keys = self._bucket_keys(rows, 0) if signature else {}
        stored = table.get_many([page_key, body_key, *keys])
        if page_key in stored:
            return _decode(stored[page_key]).original
        if body_key in stored:
            twin = self._pages([stored[body_key]])[0]
            table.put(page_key, _encode(_Page(url, twin.original or twin.url)))
            return twin.original or twin.url

        page = _Page(url, None, sample)
        writes = {body_key: page_id}
        if signature:
            candidates, open_buckets = self._descend(rows, keys, stored)
            matches = self._verify(page.shingles, self._pages(candidates))
            page.original = self._choose(page.shingles, matches)
            if matches and matches[0].similarity >= _SAME:
                page.sample = b""
            else:
                writes |= {key: members + page_id for key, members in open_buckets.items()}
        writes[page_key] = _encode(page)
        table.put_many(writes)
        return page.original

    def _check_config(self) -> None:
        if self._config_checked:
            return
        table = self._state.table("duplicates")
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
        length, stride = self._key_bytes[level], self._band_bytes
        return {
            f"{band:02x}{rows[band * stride : band * stride + length].hex()}": band
            for band in bands or range(self._bands)
        }

    def _descend(
        self, rows: bytes, keys: dict[str, int], stored: dict[str, bytes]
    ) -> tuple[list[bytes], dict[str, bytes]]:
        """The likeliest pages in the buckets on the way, and each band's first bucket with room."""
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
            stored = self._state.table("duplicates").get_many(keys)
        return [page_id for page_id, _ in votes.most_common(_MAX_CANDIDATES)], open_buckets

    def _pages(self, ids: list[bytes]) -> list[_Page]:
        keys = [_page_key(page_id) for page_id in ids]
        stored = self._state.table("duplicates").get_many(keys) if keys else {}
        return [_decode(stored[key]) for key in keys]

    def _verify(self, sample: Sample, candidates: list[_Page]) -> list[_Match]:
        """The candidates that are near duplicates, the nearest first."""
        ranked = [_Match(resemblance(sample, page.shingles), page) for page in candidates]
        ranked.sort(key=lambda match: -match.similarity)
        return [
            match
            for match in ranked
            if match.similarity >= self._config.threshold
            and not any(
                share_only_a_template(sample, match.page.shingles, witness.page.shingles)
                for witness in ranked[:_MAX_WITNESSES]
                if witness is not match
            )
        ]

    def _choose(self, sample: Sample, matches: list[_Match]) -> str | None:
        if not matches:
            return None
        nearest = matches[0].page
        if nearest.original is None:
            return nearest.url
        (original,) = self._pages([_id_of(nearest.original)])
        close = resemblance(sample, original.shingles) >= self._config.threshold - _CHAIN_SLACK
        return original.url if close else nearest.url


def _id_of(url: str) -> bytes:
    return blake2b(url.encode(errors="surrogatepass"), digest_size=_ID_BYTES).digest()


def _page_key(page_id: bytes) -> str:
    return f"p{page_id.hex()}"
