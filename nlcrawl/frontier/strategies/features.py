"""From the evidence of a URL's links to the numbers that a model takes."""

import math
from typing import Any

import numpy as np

from nlcrawl.frontier.strategies.evidence import AVERAGED, Evidence
from nlcrawl.frontier.strategies.models import Vector
from nlcrawl.frontier.strategies.vocabulary import Vocabulary

Features = dict[str, Any]
"""By name. Each is scaled to vary by about 1, so that one penalty suits them all."""

TRAITS = (
    "links",
    "mean_vote",
    "rarity",
    "capital",
    "words",
    "earliness",
    "loneliness",
    "topic_nearby",
)
"""The features whose meaning depends on the topic, and is learnt during the crawl."""


def describe(evidence: Evidence, vocabulary: Vocabulary) -> Features:
    """The features that need no model: an array for each."""
    links, votes = np.maximum(evidence["links"], 1), evidence["votes"]
    rarities = vocabulary.rarity[evidence["name"]]
    words = np.count_nonzero(evidence["name"], axis=1)
    features = dict(zip(AVERAGED, evidence["sums"].T / links, strict=True))
    features["capital"] = 1.5 * (features["capital"] - 0.5) * (words > 0)
    return features | {
        "links": np.log(links) / 2,
        "one_link": links == 1,
        "votes": np.log(votes + 0.1),
        "votes_against": np.log1p(np.maximum(links - votes, 0)),
        "mean_vote": 2 * votes / links - 1,
        "topic_in_anchor": evidence["topic_in_anchor"],
        "topic_in_url": evidence["topic_in_url"],
        "words": np.log(np.maximum(words, 1)),
        "rarity": rarities.sum(1) / np.maximum(words, 1) / 3 - 1,
        "rarest": np.minimum(rarities.max(1), 6.5) / 5,
    }


def traits(features: Features) -> Vector:
    """A row for each URL: a constant, then its `TRAITS`."""
    rows = [features[name] for name in TRAITS]
    return np.array([np.ones(len(rows[0])), *rows], np.float32).T


def place_tokens(evidence: Evidence) -> np.ndarray:
    tokens = evidence["place_tokens"]
    return tokens.reshape(len(tokens), math.prod(tokens.shape[1:]))
