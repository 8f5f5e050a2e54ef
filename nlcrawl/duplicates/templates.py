"""Tell articles in one template from edited copies, when no markup sets the template apart.

Two pages alone cannot show the difference. A third can: articles in a template share one common
part and nothing else, while of three edited copies any two keep something that the third lost.
"""

import numpy as np

from nlcrawl.duplicates.signature import Sample, comparable

MIN_ARTICLE = 40
"""In shingles. A shorter passage is a date, a counter or an advertisement."""
_STRAY_SHARE = 0.15


def share_only_a_template(first: Sample, second: Sample, witness: Sample) -> bool:
    """Whether each of the three is the same common part plus an article of its own."""
    samples, rate = comparable(first, second, witness)
    _, holders, counts = np.unique(np.concatenate(samples), return_inverse=True, return_counts=True)
    own = np.split(counts[holders] == 1, np.cumsum([len(sample) for sample in samples[:2]]))
    shortest = min(np.count_nonzero(part) for part in own)
    stray = np.count_nonzero(counts == 2)
    return bool(shortest >= MIN_ARTICLE * rate and stray <= _STRAY_SHARE * shortest)
