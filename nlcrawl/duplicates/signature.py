"""A text's signature: MinHash rows to find candidates, and a sample of shingles to verify them.

The rows come from one-permutation hashing (Li, Owen and Zhang, 2012), which hashes each shingle
once instead of once per row. The sample is Broder's: the smallest hashes. It holds all shingles
of a text of up to about a thousand words, and for a longer one the similarity that it gives has a
standard error of at most 0.0125 at 0.8, where 128 MinHash values have 0.035.

Runs store signatures, so the constants here never change.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nlcrawl.duplicates.config import DuplicateConfig

if TYPE_CHECKING:
    from datasketch import LeanMinHash

ROWS = 384
SAMPLE_SIZE = 1024
MIN_SHINGLES = 8
"""Less than this is a caption or a scanner's stamp, which says nothing about the document."""

Sample = NDArray[np.uint32]
"""Shingle hashes, distinct and ascending."""

HASH = np.dtype("<u4")
_ROW = np.dtype("<u2")
ROW_BYTES = _ROW.itemsize
_LARGEST = 2**32 - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """The upper half of SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (values >> np.uint64(32)).astype(HASH)


_MULTIPLIERS = _mix(np.arange(1, ROWS + 1, dtype=np.uint64) * _GOLDEN) | np.uint32(1)


def shingle_hashes(word_hashes: NDArray[np.uint64], size: int) -> Sample:
    """One hash for each distinct run of `size` words."""
    count = len(word_hashes) - size + 1
    if count < 1:
        return np.empty(0, HASH)
    rolled = word_hashes[:count] * _GOLDEN
    for offset in range(1, size):
        rolled += word_hashes[offset : offset + count]
        rolled *= _GOLDEN
    hashes = _mix(rolled)
    hashes.sort()
    return hashes[np.concatenate(([True], hashes[1:] != hashes[:-1]))]


def sign(word_hashes: NDArray[np.uint64], config: DuplicateConfig) -> bytes | None:
    """The signature of a text, or None if it is too short to be compared."""
    shingles = shingle_hashes(word_hashes, config.shingle_size)
    if len(shingles) < MIN_SHINGLES:
        return None
    sample = shingles[:SAMPLE_SIZE]
    least = np.full(ROWS, _LARGEST, HASH)
    np.minimum.at(least, shingles % np.uint32(ROWS), shingles)
    # A row that no shingle fell into takes a MinHash of its own over the other rows.
    empty = least == _LARGEST
    least[empty] = (least[~empty, None] * _MULTIPLIERS[empty]).min(axis=0)
    rows = (least >> np.uint32(7)).astype(_ROW)  # the lowest bits only repeat the row's number
    return rows.tobytes() + sample.tobytes()


def split(signature: bytes) -> tuple[bytes, bytes]:
    """The bytes of the rows, and those of the sample."""
    return signature[: ROWS * ROW_BYTES], signature[ROWS * ROW_BYTES :]


def comparable(*samples: Sample) -> tuple[list[Sample], float]:
    """The samples cut to the range of hashes in which all are complete, and its share of all."""
    ceiling = min((s[-1] for s in samples if len(s) == SAMPLE_SIZE), default=None)
    if ceiling is None:
        return list(samples), 1.0
    return [s[: s.searchsorted(ceiling, "right")] for s in samples], int(ceiling) / _LARGEST


def count_shared(first: Sample, second: Sample) -> int:
    both = np.concatenate((first, second))
    both.sort()
    return int(np.count_nonzero(both[1:] == both[:-1]))


def resemblance(first: Sample, second: Sample) -> float:
    """The Jaccard similarity of the texts that two samples came from."""
    (first, second), _ = comparable(first, second)
    shared = count_shared(first, second)
    return shared / (len(first) + len(second) - shared)


def similarity(first: bytes, second: bytes) -> float:
    """The Jaccard similarity of the texts that two signatures came from."""
    return resemblance(np.frombuffer(split(first)[1], HASH), np.frombuffer(split(second)[1], HASH))


def to_minhash(signature: bytes) -> "LeanMinHash":
    """The signature's rows for datasketch's indexes, to be compared only with others from here."""
    from datasketch import LeanMinHash  # takes half a second

    rows = np.frombuffer(split(signature)[0], _ROW).astype(np.uint32)
    return LeanMinHash(seed=1, hashvalues=rows, scheme="affine32")
