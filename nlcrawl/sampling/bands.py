"""The pool of queries that `uniform` draws from, in bands of word frequency.

Within a band, queries are drawn at random without replacement, so each query's chance of having
been asked is known: the share of its band that was asked. Bands that keep finding new documents
are asked more. That takes the place of a pilot, and every query counts towards the sample.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nlcrawl.sampling.randomizer import shuffled

_FIRST_BAND = 128
"""Words in the most frequent band. Each later band is as large as all before it."""
_PRIOR_QUERIES = 1
_NEIGHBOUR = 0.15
"""How much a query says about the next band, against what it says about its own."""
_GREED = 2.0
"""A band that yields twice as much has 2 ** _GREED times the share of its queries asked."""


class QueryPool:
    """As many queries as there are entries, each of `words` entries from one band."""

    def __init__(self, entries: Sequence[str], words: int, seed: int) -> None:
        self.entries = entries
        doublings = (_FIRST_BAND << power for power in range(len(entries).bit_length()))
        edges = [0, *(edge for edge in doublings if edge * 1.25 < len(entries))]
        self._starts = np.array(edges)
        self._sizes = np.diff([*edges, len(entries)])
        self.band = np.repeat(np.arange(len(edges)), self._sizes)
        self.members = self._combine(words, seed)
        """The entries of each query, a row for each."""
        self._orders = [
            shuffled(size, seed, "band", band) for band, size in enumerate(self._sizes.tolist())
        ]
        self._drawn = np.zeros(len(edges), dtype=int)

    def words(self, query: int) -> tuple[str, ...]:
        return tuple(self.entries[entry] for entry in self.members[query])

    def draw(self, count: int, asked: Sequence[int], yields: Sequence[float]) -> list[int]:
        """Up to `count` new queries, given what each of the earlier ones yielded."""
        priority = self._sizes * self._band_yields(asked, yields) ** _GREED
        queries = []
        for _ in range(min(count, len(self.entries) - int(self._drawn.sum()))):
            fullness = np.where(self._drawn < self._sizes, (self._drawn + 0.5) / priority, np.inf)
            band = int(fullness.argmin())
            self._drawn[band] += 1
            queries.append(int(self._starts[band]) + next(self._orders[band]))
        return queries

    def chances(self, answered: Sequence[int]) -> NDArray[np.float64]:
        """Each query's chance of being among those answered."""
        counts = np.bincount(self.band[list(answered)], minlength=len(self._sizes))
        return (counts / self._sizes)[self.band]

    def _band_yields(self, asked: Sequence[int], yields: Sequence[float]) -> NDArray[np.float64]:
        """Smoothed, so that a few unlucky queries do not starve a band."""
        bands = np.arange(len(self._sizes))
        # Until answers say otherwise, every band gets as many queries.
        prior = (self._sizes / self._sizes[0]) ** (-1 / _GREED)
        asked_in = self.band[list(asked)]
        expected = prior[asked_in]
        typical = (sum(yields) + 1) / (expected.sum() + 1)
        say = _NEIGHBOUR ** ((bands[:, None] - asked_in) ** 2)
        found = say @ np.array(yields) + _PRIOR_QUERIES * typical * prior
        return prior * found / (say @ expected + _PRIOR_QUERIES * prior)

    def _combine(self, words: int, seed: int) -> NDArray[np.intp]:
        """Neighbours in a random circle, so that each entry is in `words` queries."""
        if words == 1:
            return np.arange(len(self.entries))[:, None]
        rows = []
        for start, size in zip(self._starts.tolist(), self._sizes.tolist(), strict=True):
            circle = start + np.fromiter(shuffled(size, seed, "circle", start), dtype=np.intp)
            rows.append(np.column_stack([np.roll(circle, shift) for shift in range(words)]))
        return np.concatenate(rows)
