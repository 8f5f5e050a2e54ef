"""The links between a run's records: degrees, PageRank and the bow-tie.

Every crawl ends with this, so it does without SciPy, whose import alone would take longer.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from nlcrawl.items import Record

DAMPING = 0.85

Mask = NDArray[np.bool_]


class Part(IntEnum):
    CORE = 0
    IN = 1
    OUT = 2
    TUBES = 3
    TENDRILS = 4
    ISLANDS = 5


class Numbering:
    """Numbers records in order, and finds the record that a link leads to."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.urls: list[str] = []
        self._numbers: dict[str, int] = {}
        for number, record in enumerate(records):
            self.urls.append(record.url)
            self._numbers[record.url] = number
            if record.final_url:
                self._numbers.setdefault(record.final_url, number)

    def __contains__(self, url: str) -> bool:
        return url in self._numbers

    def edges(self, url: str, targets: Iterable[str]) -> tuple[int, list[int]] | None:
        """A page's number and those of the other records that it links to, each once.

        None for a page that a run in progress committed after the numbering.
        """
        if (source := self._numbers.get(url)) is None:
            return None
        found = set(map(self._numbers.get, targets, repeat(source)))
        found.discard(source)
        return source, list(found)


class _Adjacency:
    """The edges in one direction, by node."""

    def __init__(self, size: int, sources: NDArray[np.int32], targets: NDArray[np.int32]) -> None:
        self._sources, self._targets = sources, targets
        # Sorting each edge as one number is several times faster than an argsort.
        edges = sources.astype(np.int64) << 32 | targets
        edges.sort()
        self._sorted = edges.astype(np.int32).data
        self._starts = [0, *np.bincount(sources, minlength=size).cumsum().tolist()]

    def of(self, node: int) -> Sequence[int]:
        return self._sorted[self._starts[node] : self._starts[node + 1]]

    def of_all(self, nodes: Mask) -> NDArray[np.int32]:
        return self._targets[nodes[self._sources]]


class LinkGraph:
    def __init__(self, numbering: Numbering, links: Iterable[tuple[str, list[str]]]) -> None:
        self.size = len(numbering.urls)
        self.links_seen = 0
        sources, targets = array("i"), array("i")
        for url, urls in links:
            if edges := numbering.edges(url, urls):
                source, numbers = edges
                self.links_seen += len(urls)
                sources += array("i", [source]) * len(numbers)
                targets.fromlist(numbers)
        self._sources = np.frombuffer(sources, dtype=np.int32)
        self._targets = np.frombuffer(targets, dtype=np.int32)
        self.edge_count = len(sources)
        self.out_degrees = np.bincount(self._sources, minlength=self.size)
        self.in_degrees = np.bincount(self._targets, minlength=self.size)

    def pagerank(self) -> NDArray[np.float64]:
        """Ranks that sum to 1. A page without links passes its rank to all pages."""
        ranks = np.ones(self.size) / max(self.size, 1)
        share_per_link = DAMPING / np.maximum(self.out_degrees, 1)
        change = float(self.edge_count > 0)
        while change > 1e-8:
            votes = (ranks * share_per_link)[self._sources]
            received = np.bincount(self._targets, weights=votes, minlength=self.size)
            updated = received + (1 - received.sum()) / self.size
            change, ranks = np.abs(updated - ranks).sum(), updated
        return ranks

    def bow_tie(self) -> NDArray[np.intp]:
        """Each page's `Part`. Of two equal candidates, the core has the earlier page."""
        forward = _Adjacency(self.size, self._sources, self._targets)
        backward = _Adjacency(self.size, self._targets, self._sources)
        components = self._strong_components(forward, backward)
        core = np.zeros(self.size, dtype=bool)
        core[max(components, key=lambda nodes: (len(nodes), -min(nodes)), default=[])] = True
        into, out = _beyond(core, core, backward), _beyond(core, core, forward)
        spine = core | into | out
        tubes = _beyond(into, spine, forward) & _beyond(out, spine, backward)
        attached = _beyond(spine, spine, forward, backward)
        return np.select([core, into, out, tubes, attached], list(Part)[:-1], Part.ISLANDS)

    def _strong_components(self, forward: _Adjacency, backward: _Adjacency) -> Iterator[list[int]]:
        """Kosaraju's algorithm, without recursion: a depth-first crawl can be one long path."""
        seen, finished = bytearray(self.size), []
        path: list[tuple[int, Iterator[int]]] = [(-1, iter(range(self.size)))]
        while path:
            for node in path[-1][1]:
                if not seen[node]:
                    seen[node] = True
                    path.append((node, iter(forward.of(node))))
                    break
            else:
                finished.append(path.pop()[0])
        seen = bytearray(self.size)
        for node in reversed(finished[:-1]):
            if not seen[node]:
                yield _spread([node], seen, [backward])


def _beyond(starts: Mask, walls: Mask, *ways: _Adjacency) -> Mask:
    """The nodes that `starts` reach without entering `walls`, which they lie within."""
    reached = np.zeros_like(starts)
    for way in ways:
        reached[way.of_all(starts)] = True
    neighbours = np.flatnonzero(reached & ~walls).tolist()
    reached[_spread(neighbours, bytearray(walls.tobytes()), ways)] = True
    return reached & ~walls


def _spread(starts: list[int], seen: bytearray, ways: Sequence[_Adjacency]) -> list[int]:
    """`starts`, then the unseen nodes that they reach. Marks all of these as seen."""
    reached = list(starts)
    for node in starts:
        seen[node] = True
    for node in reached:  # grows as we go
        for way in ways:
            for neighbour in way.of(node):
                if not seen[neighbour]:
                    seen[neighbour] = True
                    reached.append(neighbour)
    return reached
