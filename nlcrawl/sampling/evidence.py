"""The captures, boiled down to a small table for each candidate.

Whether a query lists a document that it matches depends mostly on two numbers: how many documents
match the query, and how many of them outrank this one. Both are estimated from the weighted
candidates, for every query of the pool, asked or not. A cell is a range of the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nlcrawl.sampling.harvest import Find, Harvest
from nlcrawl.sampling.matches import Block, Matches

Floats = NDArray[np.float64]

# In doublings of the length of a full list.
_AHEAD_EDGES = np.array([-4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6])
_RIVALS_EDGES = np.array([-3, -1.5, -0.5, 0.5, 1.5, 3, 5])
_COHORTS = 8


def _middles(edges: Floats) -> Floats:
    return np.concatenate([[edges[0] - 1], (edges[1:] + edges[:-1]) / 2, [edges[-1] + 1]])


_POSSIBLE = np.append(-np.inf, _AHEAD_EDGES)[:, None] < np.append(_RIVALS_EDGES, np.inf)
_CELL = _POSSIBLE.cumsum().reshape(_POSSIBLE.shape) - 1
AHEAD = _middles(_AHEAD_EDGES)[_POSSIBLE.nonzero()[0]]
"""For each cell, log2 of the documents that outrank this one over the length of a full list."""
RIVALS = _middles(_RIVALS_EDGES)[_POSSIBLE.nonzero()[1]]
"""The same for all the other documents that match the query."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """Candidates by cells. The last cell is for queries that the text does not match.

    Engines do list such documents, for words in links to them or in parts that we cannot read.
    """

    listed: Floats
    """Asked queries that listed the document."""
    passed_over: Floats
    """Asked queries that did not."""
    pool: Floats
    """All queries of the pool."""
    chance: Floats
    """The sum of their chances f of being asked."""
    surplus: Floats
    """The sum of -log(1 - f) - f, which matters where most of a band was asked."""


@dataclass(frozen=True, slots=True)
class Cohorts:
    """The share of URLs that were downloaded, by when they were first listed.

    One cohort, unless a top-up found more URLs than the cap on downloads had room for.
    """

    ends: Floats
    """As shares of the answers."""
    rates: Floats

    @classmethod
    def of(cls, harvest: Harvest) -> "Cohorts":
        firsts = np.array([places[0] for places in harvest.captures.values()])
        tried = np.array([url in harvest.tried for url in harvest.captures])
        groups: list[tuple[int, int, int]] = []
        for part in np.array_split(np.arange(len(firsts)), min(_COHORTS, len(firsts))):
            size, done = len(part), int(tried[part].sum())
            if groups and _alike(*groups[-1][:2], size, done):
                earlier_size, earlier_done, _ = groups.pop()
                size, done = size + earlier_size, done + earlier_done
            groups.append((size, done, firsts[part[-1]] + 1))
        sizes, dones, ends = np.array(groups).T
        return cls(np.append(ends[:-1] / len(harvest.answers), 1.0), dones / sizes)

    def rate_at(self, times: Floats) -> Floats:
        """Zero for a time past the last answer."""
        return np.append(self.rates, 0.0)[self.ends.searchsorted(times, side="right")]


def _alike(size: int, done: int, other_size: int, other_done: int) -> bool:
    rate = (done + other_done) / (size + other_size)
    variance = rate * (1 - rate) * (1 / size + 1 / other_size)
    return (done / size - other_done / other_size) ** 2 <= 9 * variance


class Tabulator:
    def __init__(
        self, harvest: Harvest, finds: Sequence[Find], matches: Matches, cohorts: Cohorts
    ) -> None:
        self._blocks = matches.blocks
        self._size = len(finds)
        self._full_list = max(len(answer.urls) for answer in harvest.answers)
        numbers = [answer.number for answer in harvest.answers]
        term_at = matches.term_of[numbers]
        missed = np.log1p(-harvest.pool.chances(numbers).clip(max=1 - 1e-9))
        self._chance = -np.expm1(np.bincount(matches.term_of, missed))
        capped = self._chance.clip(max=0.95)
        self._surplus = -np.log1p(-capped) - capped
        self._asked = np.isin(np.arange(len(self._chance)), term_at)

        captures, firsts, second_times = [], [], []
        for document, find in enumerate(finds):
            first_place: dict[int, int] = {}
            for place in harvest.places(find):
                first_place.setdefault(int(term_at[place]), place)
            captures += [term * self._size + document for term in first_place]
            firsts.append(next(iter(first_place.items())))
            second_times.append([*first_place.values(), len(numbers)][1] / len(numbers))
        self._captures = np.array(captures)
        self.times_listed = np.bincount(self._captures % self._size)
        self._first_term, first_places = np.array(firsts).T
        first_rates = cohorts.rate_at(first_places / len(numbers)).clip(min=1e-9)
        self._without_first = (cohorts.rate_at(np.array(second_times)) / first_rates).clip(max=1)
        """How likely each document is to be a candidate had its first query not been asked."""

    def tabulate(self, weights: Floats) -> Evidence:
        tables = np.zeros((5, self._size, len(AHEAD) + 1))
        for block in self._blocks:
            terms = np.repeat(block.terms, block.sizes)
            slots = block.documents * (len(AHEAD) + 1) + self._cells(block, terms, weights)
            asked = np.flatnonzero(self._asked[terms])
            hit = np.isin(terms[asked] * self._size + block.documents[asked], self._captures)
            chance = self._chance[terms]
            parts = (
                (slots[asked[hit]], None),
                (slots[asked[~hit]], None),
                (slots, chance > 0),
                (slots, chance),
                (slots, self._surplus[terms]),
            )
            for table, (where, values) in zip(tables, parts, strict=True):
                table += np.bincount(where, values, minlength=table.size).reshape(table.shape)
        self._add_unmatched(Evidence(*tables))
        return Evidence(*tables)

    def _cells(self, block: Block, terms: NDArray[np.intp], weights: Floats) -> NDArray[np.intp]:
        # An asked query must look as it would had it not been asked, or the model would learn
        # from features that the other queries lack: so its own finds do not count as its rivals.
        own = self._first_term[block.documents] == terms
        counted = weights[block.documents]
        counted[own] *= self._without_first[block.documents[own]]
        running = np.concatenate([[0.0], counted.cumsum() / self._full_list])
        ends = block.sizes.cumsum()
        start = np.repeat(running[ends - block.sizes], block.sizes)
        ahead = running[:-1] - start
        rivals = ahead + np.repeat(running[ends], block.sizes) - running[1:]
        rows = (2.0**_AHEAD_EDGES).searchsorted(ahead)
        return _CELL[rows, (2.0**_RIVALS_EDGES).searchsorted(np.maximum(rivals, ahead))]

    def _add_unmatched(self, evidence: Evidence) -> None:
        """Half of such captures are taken to grow with the text, and half to befall any page."""
        matched = evidence.chance.sum(axis=1) + 1e-9
        exposure = (1 + matched / matched.mean()) / 2
        evidence.listed[:, -1] = self.times_listed - evidence.listed.sum(axis=1)
        evidence.chance[:, -1] = exposure * self._chance.sum()
        evidence.passed_over[:, -1] = (evidence.chance[:, -1] - evidence.listed[:, -1]).clip(min=0)
        evidence.pool[:, -1] = exposure * np.count_nonzero(self._chance)
