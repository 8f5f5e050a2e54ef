"""Which pool queries each candidate matches, and in what order the engine would rank them.

The engine is a black box, so its habits are read from its answers: whether it stems, how much it
discounts long documents, and how much it values a word in the title.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import Stemmer
from numpy.typing import NDArray
from scipy import sparse

from nlcrawl.sampling.harvest import Find, Harvest
from nlcrawl.sampling.vocabulary import Counts

_LENGTH_DISCOUNTS = (0.75, 0.0, 0.25, 0.5, 0.9, 1.0)
"""BM25's b. The first of each list is the choice when the answers do not tell."""
_TITLE_WORTHS = (1, 4, 16)
_STEMMING_EVIDENCE = 0.02
"""The share of captures that only a stem explains, above which the engine is taken to stem."""
SCORE_LEVELS = 64
_BLOCK = 500_000
"""Matches worked on at once, which bounds the memory used."""

Ints = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Habits:
    stems: bool
    length_discount: float
    title_worth: int


@dataclass(frozen=True, slots=True)
class Block:
    """For each of some terms, the documents that match it, best first."""

    terms: Ints
    sizes: Ints
    documents: NDArray[np.unsignedinteger]
    levels: NDArray[np.uint8]
    """Each match's score on a log scale, below SCORE_LEVELS."""


class Matches:
    """A term is a set of pool queries that are one and the same to the engine."""

    def __init__(self, harvest: Harvest, finds: Sequence[Find]) -> None:
        self._harvest = harvest
        self._text = _matrix([find.text for find in finds], len(harvest.pool.entries))
        self._title = _matrix([find.title for find in finds], len(harvest.pool.entries))
        self.lengths = np.array([find.text.length if find.text else 0 for find in finds])
        self._lists = _lists(harvest, finds)
        self._asked = np.array([answer.number for answer in harvest.answers])

        spellings = harvest.vocabulary.words
        self._group(spellings)
        stems = False
        if stem := _stemmer(harvest.plan.scope.lang):
            literally = self._explained()
            self._group([tuple(stem(words)) for words in spellings])
            stems = self._explained() - literally > _STEMMING_EVIDENCE
            if not stems:
                self._group(spellings)
        self.habits = Habits(stems, *self._ranking())

    def blocks(self) -> list[Block]:
        return [self._block(terms) for terms in self._split()]

    def _group(self, spellings: Sequence[tuple[str, ...]]) -> None:
        """Take entries that are spelt alike as one word."""
        numbers: dict[tuple[str, ...], int] = {}
        word = np.array([numbers.setdefault(spelling, len(numbers)) for spelling in spellings])
        ones = np.ones(len(word), dtype=np.float32)
        self._entries_of = sparse.csc_array((ones, (np.arange(len(word)), word)))
        queries = np.sort(word[self._harvest.pool.members], axis=1)
        if queries.shape[1] == 1:
            self._words_of, self.term_of = np.arange(len(numbers))[:, None], queries[:, 0]
        else:
            self._words_of, self.term_of = np.unique(queries, axis=0, return_inverse=True)

    def _counts(self, matrix: sparse.csr_array, terms: Ints) -> sparse.csc_array:
        """Documents by terms. A term of several words counts as its rarest."""
        parts = (
            (matrix[:, used] @ entries[used]).tocsc()
            for entries in (self._entries_of[:, words].tocsr() for words in self._words_of[terms].T)
            for used in [np.flatnonzero(np.diff(entries.indptr))]
        )
        return reduce(sparse.csc_array.minimum, parts)

    def _listed_counts(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The query's count in the text and in the title of each listed document."""
        terms = self.term_of[self._asked]
        places, documents = self._lists
        text, title = (
            self._counts(matrix, terms)[documents, places] for matrix in (self._text, self._title)
        )
        return text, title

    def _explained(self) -> float:
        return float(np.mean(np.add(*self._listed_counts()) > 0))

    def _norms(self, discount: float) -> NDArray[np.float64]:
        return 1 - discount + discount * (self.lengths + 1) / (self.lengths.mean() + 1)

    def _ranking(self) -> tuple[float, int]:
        """The scoring that agrees best with the order of the lists."""
        text, title = self._listed_counts()
        places, documents = self._lists

        def agreement(habit: tuple[float, int]) -> float:
            scores = (text + habit[1] * title) / self._norms(habit[0])[documents]
            return sum(
                float(np.sign(scores[:-gap] - scores[gap:]) @ (places[:-gap] == places[gap:]))
                for gap in (1, 2, 4, 8)
            )

        return max(itertools.product(_LENGTH_DISCOUNTS, _TITLE_WORTHS), key=agreement)

    def _split(self) -> list[Ints]:
        per_entry = np.bincount(self._text.indices, minlength=self._text.shape[1])
        per_term = (per_entry @ self._entries_of)[self._words_of].sum(axis=1)
        block = per_term.cumsum() // _BLOCK
        return np.split(np.arange(len(block)), np.flatnonzero(np.diff(block)) + 1)

    def _block(self, terms: Ints) -> Block:
        title = self.habits.title_worth * self._counts(self._title, terms)
        counts = self._counts(self._text, terms) + title
        sizes = np.diff(counts.indptr).astype(np.intp)
        scores = counts.data / self._norms(self.habits.length_discount)[counts.indices]
        # One sort orders by term and then by falling score, since 1 / (1 + score) is below 1.
        order = (np.repeat(np.arange(len(terms)), sizes) + 1 / (1 + scores)).argsort(kind="stable")
        documents = counts.indices[order].astype(np.min_scalar_type(len(self.lengths)))
        levels = (4 * np.log2(scores[order]) + SCORE_LEVELS / 2).clip(0, SCORE_LEVELS - 1)
        return Block(terms, sizes, documents, levels.astype(np.uint8))


def _matrix(rows: Sequence[Counts | None], width: int) -> sparse.csr_array:
    known = [row for row in rows if row]
    ends = np.cumsum([0, *(len(row.entries) if row else 0 for row in rows)], dtype=np.int32)
    counts = np.concatenate([np.zeros(0, np.uint8), *(row.counts for row in known)])
    entries = np.concatenate([np.zeros(0, np.int32), *(row.entries for row in known)])
    return sparse.csr_array((counts, entries, ends), shape=(len(rows), width))


def _lists(harvest: Harvest, finds: Sequence[Find]) -> tuple[Ints, Ints]:
    """Each capture as an answer's place and a document's number, in the order listed."""
    number = {url: index for index, find in enumerate(finds) for url in find.urls}
    pairs = [
        (place, number[url])
        for place, answer in enumerate(harvest.answers)
        for url in answer.urls
        if url in number
    ]
    places, documents = np.array(pairs).T
    return places, documents


def _stemmer(lang: str) -> Callable[[Sequence[str]], list[str]] | None:
    code = lang.replace("_", "-").partition("-")[0]
    try:
        stem: Callable[[Sequence[str]], list[str]] = Stemmer.Stemmer(code, 0).stemWords
    except KeyError:
        return None
    return stem
