"""Synthetic text whose made-up words follow Zipf's law, as real ones do."""

import random
from functools import cache
from itertools import accumulate, product

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
VOCABULARY = [
    "".join(parts) for parts in product(_SYLLABLES[:30], _SYLLABLES[20:50], _SYLLABLES[35:])
]
random.Random(0).shuffle(VOCABULARY)
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


@cache
def prose(seed, length=120):
    return " ".join(random.Random(str(seed)).choices(VOCABULARY, cum_weights=_WEIGHTS, k=length))


def edited(text, rng, changes):
    """The text with that many of its words replaced."""
    words = text.split()
    for place in rng.sample(range(len(words)), changes):
        words[place] = rng.choice(VOCABULARY)
    return " ".join(words)
