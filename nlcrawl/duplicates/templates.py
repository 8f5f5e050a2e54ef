"""Tell articles in one template from edited copies, when no markup sets the template apart.

Two pages alone cannot show the difference. A third can: articles in a template share one common
part and nothing else, while of three edited copies any two keep something that the third lost.
"""

from collections.abc import Iterable

import numpy as np

from nlcrawl.duplicates.signature import Sample, comparable

MIN_ARTICLE = 40
"""In shingles. A shorter passage is a date, a counter or an advertisement."""
_STRAY_SHARE = 0.15


def share_only_a_template(first: Sample, second: Sample, witnesses: Iterable[Sample]) -> bool:
    """Whether the two and some witness are each one common part plus an article of its own."""
    pair, rate = comparable(first, second)
    if _shortest_own_part(pair)[0] < MIN_ARTICLE * rate:
        return False
    for witness in witnesses:
        trio, rate = comparable(first, second, witness)
        shortest, shared_by_two = _shortest_own_part(trio)
        if shortest >= MIN_ARTICLE * rate and shared_by_two <= _STRAY_SHARE * shortest:
            return True
    return False


def _shortest_own_part(samples: list[Sample]) -> tuple[int, int]:
    """The fewest shingles that any sample has to itself, and how many are in exactly two."""
    _, places, holders = np.unique(np.concatenate(samples), return_inverse=True, return_counts=True)
    own = np.split(holders[places] == 1, np.cumsum([len(sample) for sample in samples[:-1]]))
    return int(min(map(np.count_nonzero, own))), int(np.count_nonzero(holders == 2))
