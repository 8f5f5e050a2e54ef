"""How `learned` and `semantic` weigh their features. One set serves every topic and site.

`python -m benchmarks.fit_priors` fits them further, to the harvest benchmark's tuning topics.
"""

from typing import NamedTuple


class Prior(NamedTuple):
    match: dict[str, float]
    """Log-odds that a page is wanted, from the user's topic alone."""
    page: dict[str, float]
    """The same, with what the crawl has learnt."""
    link: dict[str, float]
    """A waiting URL's score."""


LEARNED = Prior(
    match={"constant": -1.23, "coverage": 3.19, "density": 1.24, "lead": 0.99, "length": -0.77},
    page={
        "constant": -1.75,
        "coverage": 2.75,
        "density": 1.25,
        "lead": 0.98,
        "length": -0.45,
        "seed": 1.4,
        "like_wanted_above_usual": 1.17,
        "shared_links": 2.44,
    },
    link={
        "topic_nearby": 0.3,
        "centroid_nearby": 0.67,
        "loneliness": 0.33,
        "earliness": 0.03,
        "capital": -0.24,
        "digit": -1.27,
        "beside": 2.22,
        "links": -1.14,
        "one_link": -0.32,
        "votes": 1.04,
        "votes_against": -0.49,
        "mean_vote": 0.21,
        "topic_in_anchor": 1.11,
        "topic_in_url": 1.67,
        "words": 0.36,
        "rarity": 0.22,
        "rarest": 0.69,
        "name_in_centroid": 1.09,
        "rare_mentions": 0.27,
        "learnt_traits": 3.2,
        "learnt_words": 1.52,
        "learnt_urls": 2.06,
        "learnt_places": 1.45,
    },
)
SEMANTIC = Prior(
    match={
        "constant": -2.54,
        "coverage": 2.72,
        "density": 0.25,
        "lead": 0.23,
        "length": -0.51,
        "means_topic": 2.89,
    },
    page={
        "constant": -2.71,
        "coverage": 2.65,
        "density": 0.34,
        "length": -0.3,
        "seed": 1.28,
        "means_topic": 2.12,
        "means_wanted_above_usual": 1.56,
        "shared_links": 2.21,
    },
    link={
        "topic_nearby": 0.27,
        "centroid_nearby": 0.13,
        "loneliness": 0.15,
        "earliness": 0.39,
        "capital": -0.26,
        "digit": -0.72,
        "beside": 1.69,
        "links": 0.4,
        "votes": 0.58,
        "votes_against": -0.97,
        "mean_vote": -0.01,
        "topic_in_url": 1.91,
        "words": 0.71,
        "rarity": 0.31,
        "rarest": 0.74,
        "rare_mentions": 0.14,
        "learnt_traits": 1.13,
        "learnt_urls": 2.0,
        "learnt_places": 1.21,
        "means_topic": 2.54,
        "means_good_anchors": 1.43,
        "learnt_anchors": 1.16,
    },
)
