"""Words, as every part of the project counts them."""

import re
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_WORD = re.compile(r"[^\W_]+")


def words(text: str) -> list[str]:
    """The lower-cased, unstemmed words of a text, in order."""
    return _WORD.findall(text.lower())


def word_hashes(text: str) -> NDArray[np.uint64]:
    """One hash for each of `words(text)`. Runs store these, so they never change."""
    return np.array([zlib.crc32(word.encode()) for word in words(text)], dtype=np.uint64)


@dataclass(frozen=True, slots=True)
class Bag:
    """Word counts, by word hash."""

    hashes: NDArray[np.uint64]
    """Distinct and ascending."""
    counts: NDArray[np.uint32]

    @classmethod
    def of(cls, text: str) -> "Bag":
        return cls.of_hashes(word_hashes(text))

    @classmethod
    def of_hashes(cls, hashes: NDArray[np.uint64]) -> "Bag":
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(distinct, counts.astype(np.uint32))

    def counts_of(self, hashes: NDArray[np.uint64]) -> NDArray[np.uint32]:
        """This bag's count of each of these words."""
        if not len(self.hashes):
            return np.zeros(len(hashes), dtype=np.uint32)
        places = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        return self.counts[places] * (self.hashes[places] == hashes)

    def cosine(self, other: "Bag") -> float:
        mine, theirs = self.counts.astype(float), other.counts.astype(float)
        shared = float(self.counts_of(other.hashes) @ theirs)
        return shared / float(np.sqrt((mine @ mine) * (theirs @ theirs))) if shared else 0.0
