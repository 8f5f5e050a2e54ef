"""A topic as word counts, whether it came as a query, as example pages or as both."""

import math
from collections import Counter
from functools import lru_cache

from nlcrawl.content.words import Bag, words
from nlcrawl.frontier.strategies.base import Topic

KEYWORDS = 20
"""How many words stand for the examples."""

_RARE = 1e-6  # the frequency at which wordfreq's short lists end
_LENGTH = 30  # of each half's vector, in counts: rounding then costs little


def topic_bag(topic: Topic) -> Bag:
    """The words that `relevance` compares a page with."""
    return Bag.of(" ".join(topic_words(topic).elements()))


@lru_cache(maxsize=4)
def topic_words(topic: Topic) -> Counter[str]:
    """A query's own word counts. Examples add their keywords, and then weigh as much as it."""
    query = Counter(words(topic.query))
    keywords = _keywords(topic.examples, topic.lang) if topic.examples else {}
    if not keywords:
        return query
    return _scaled(dict(query)) + _scaled(keywords)


def _keywords(texts: tuple[str, ...], lang: str) -> dict[str, float]:
    """The words that the texts use far more than the language does. Raw counts would be
    mostly "the" and "of", which every page shares."""
    everyday = word_frequencies(lang)
    strength: dict[str, float] = {}
    for text in texts:
        counts = Counter(word for word in words(text) if not word.isdigit())
        total = counts.total()
        for word, count in counts.items():
            expected = everyday.get(word, _RARE)
            excess = math.log(count / total / expected)
            if excess > 1:
                # The root favours a word in many of the texts over one that fills a single text.
                strength[word] = strength.get(word, 0.0) + math.sqrt(count / total * excess)
    strongest = sorted(strength, key=lambda word: (-strength[word], word))[:KEYWORDS]
    return {word: strength[word] ** 2 for word in strongest}


def word_frequencies(lang: str) -> dict[str, float]:
    """How often a language uses its commoner words. Empty for one that wordfreq lacks."""
    import wordfreq

    known = lang in wordfreq.available_languages("small")
    return wordfreq.get_frequency_dict(lang, "small") if known else {}


def _scaled(weights: dict[str, float]) -> Counter[str]:
    length = math.hypot(*weights.values())
    return Counter({word: math.ceil(_LENGTH * weight / length) for word, weight in weights.items()})
