"""Where each candidate would stand in the results of each query that it matches.

Whether a query lists a document depends mostly on two numbers: its rivals, the other documents
that match, and how many of them are ahead of it. Both are estimated from the weighted candidates,
for every query of the pool, asked or not. A cell is a range of the two.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nlcrawl.sampling.captures import Captures
from nlcrawl.sampling.estimates import Floats
from nlcrawl.sampling.matches import SCORE_LEVELS, Block, Ints

# In doublings of the length of a full list.
_AHEAD_EDGES = np.array([-4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6])
_RIVALS_EDGES = np.array([-3, -1.5, -0.5, 0.5, 1.5, 3, 5])


def _middles(edges: Floats) -> Floats:
    return np.concatenate([[edges[0] - 1], (edges[1:] + edges[:-1]) / 2, [edges[-1] + 1]])


_POSSIBLE = np.append(-np.inf, _AHEAD_EDGES)[:, None] < np.append(_RIVALS_EDGES, np.inf)
_CELL = _POSSIBLE.cumsum().reshape(_POSSIBLE.shape) - 1
AHEAD = _middles(_AHEAD_EDGES)[_POSSIBLE.nonzero()[0]]
"""For each cell, log2 of the documents ahead over the length of a full list."""
RIVALS = _middles(_RIVALS_EDGES)[_POSSIBLE.nonzero()[1]]
"""The same for all rivals."""


class Ranks:
    """A candidate's cell must not depend on what was asked, or the model would learn from the
    asked queries what is not true of the others. So two kinds of candidate are no rivals: those
    that only this query found, and those that only the query that found this candidate found.
    """

    def __init__(self, blocks: Sequence[Block], captures: Captures) -> None:
        self._blocks, self._captures = blocks, captures
        self._companions = [self._group_by_first_term(block) for block in blocks]

    def cells(self, weights: Floats) -> Iterator[tuple[Ints, Ints, Ints]]:
        """The term, the document and the cell of each match, a block at a time."""
        captures = self._captures
        lists = weights / captures.full_list
        unseen_ahead, unseen_rivals = self._unseen(weights)
        for block, (order, starts) in zip(self._blocks, self._companions, strict=True):
            terms, documents = block.terms.repeat(block.sizes), block.documents.astype(np.intp)
            counted, owed = lists[documents], (lists * captures.owed_to_first)[documents]
            own = captures.first_term[documents] == terms
            counted[own] -= owed[own]
            owed[own] = 0
            ahead, rivals = _sums_of_others(counted, block.sizes)
            group_sizes = np.diff(np.flatnonzero(starts), append=len(starts))
            companions_ahead, companions = _sums_of_others(owed[order], group_sizes)
            ahead[order] -= companions_ahead
            rivals[order] -= companions
            levels = self._levels(block)
            ahead += unseen_ahead[levels]
            rivals = np.maximum(rivals + unseen_rivals[levels], ahead)
            rows = _range_of(ahead, _AHEAD_EDGES)
            yield terms, documents, _CELL[rows, _range_of(rivals, _RIVALS_EDGES)]

    def _levels(self, block: Block) -> Ints:
        return (self._captures.band[block.terms] * SCORE_LEVELS).repeat(block.sizes) + block.levels

    def _unseen(self, weights: Floats) -> tuple[Floats, Floats]:
        """By band and score: the documents ahead, and the rivals, that the candidates miss.

        Where each candidate stands for many documents, a word that no other candidate holds may
        still have many matches. It is given those of its band's mean word, up to one candidate's
        worth.
        """
        terms = np.bincount(self._captures.band).clip(min=1)[:, None]
        size = len(terms) * SCORE_LEVELS
        totals = sum(np.bincount(self._levels(b), weights[b.documents], size) for b in self._blocks)
        per_word = np.reshape(totals, (-1, SCORE_LEVELS)) / terms + 1e-12
        matches = per_word.sum(axis=1, keepdims=True)
        above = 1 - (per_word.cumsum(axis=1) - per_word / 2) / matches
        worth = np.median(weights) - 1
        rivals = worth * matches / (worth + matches) / self._captures.full_list
        return (rivals * above).ravel(), rivals.repeat(SCORE_LEVELS)

    def _group_by_first_term(self, block: Block) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """An order of the matches by term and first term, best first, and where groups start."""
        first_terms = self._captures.first_term[block.documents]
        keys = block.terms.repeat(block.sizes) * len(self._captures.chance) + first_terms
        order = keys.argsort(kind="stable")
        return order.astype(np.int32), np.diff(keys[order], prepend=-1) != 0


def _sums_of_others(values: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """Within each run of these sizes: the sum of the values before each, and of all but it."""
    running = np.concatenate([[0.0], values.cumsum()])
    ends = sizes.cumsum()
    start = running[ends - sizes]
    return running[:-1] - start.repeat(sizes), (running[ends] - start).repeat(sizes) - values


def _range_of(values: Floats, edges: Floats) -> NDArray[np.uint8]:
    ranges = np.zeros(len(values), dtype=np.uint8)
    for edge in 2.0**edges:  # several times faster than a binary search
        ranges += values > edge
    return ranges
