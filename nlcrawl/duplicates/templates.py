"""Tell articles in one template from edited copies, when no markup sets the template apart.

Two pages alone cannot show the difference. A third can: articles in a template share one common
part and nothing else, while of three edited copies any two keep something that the third lost.
"""

from collections.abc import Iterable

import numpy as np

from nlcrawl.duplicates.signature import Sample, comparable, count_shared

MIN_ARTICLE = 40
"""In shingles. A shorter passage is a date, a counter or an advertisement."""
_STRAY_SHARE = 0.15
_WITNESSES_TO_AN_EMPTY_TEMPLATE = 7
"""A few pages that each add a passage to one text are versions of it. Many are a site."""


def have_articles(first: Sample, second: Sample) -> list[bool]:
    """For each of the two, whether it has enough text that the other lacks to be an article."""
    pair, rate = comparable(first, second)
    shared = count_shared(*pair)
    return [len(sample) - shared >= MIN_ARTICLE * rate for sample in pair]


def share_only_a_template(first: Sample, second: Sample, witnesses: Iterable[Sample]) -> bool:
    """Whether the two and some witnesses are each one common part plus an article of its own.

    One of the two may be the template alone, as a home page or an error page is.
    """
    if not (filled := sum(have_articles(first, second))):
        return False
    needed = 1 if filled == 2 else _WITNESSES_TO_AN_EMPTY_TEMPLATE
    for witness in witnesses:
        trio, rate = comparable(first, second, witness)
        (*pair, third), shared_by_two = _own_parts(trio)
        shortest = min(third, sorted(pair)[-filled])
        needed -= shortest >= MIN_ARTICLE * rate and shared_by_two <= _STRAY_SHARE * shortest
        if not needed:
            return True
    return False


def _own_parts(samples: list[Sample]) -> tuple[list[int], int]:
    """How many shingles each sample has to itself, and how many are in exactly two."""
    _, places, holders = np.unique(np.concatenate(samples), return_inverse=True, return_counts=True)
    own = np.split(holders[places] == 1, np.cumsum([len(sample) for sample in samples[:-1]]))
    return [int(np.count_nonzero(part)) for part in own], int(np.count_nonzero(holders == 2))
