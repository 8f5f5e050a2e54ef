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
        "constant": -2.46,
        "coverage": 2.94,
        "density": 0.12,
        "lead": 0.27,
        "length": -0.45,
        "means_topic": 2.55,
    },
    page={
        "constant": -2.35,
        "coverage": 2.49,
        "density": 0.19,
        "length": -0.27,
        "seed": 1.13,
        "means_topic": 1.52,
        "means_wanted_above_usual": 1.75,
        "shared_links": 2.18,
        "lead": 0.52,
        "means_seeds_above_usual": 0.79,
    },
    link={
        "topic_nearby": 0.23,
        "centroid_nearby": 0.11,
        "loneliness": 0.15,
        "earliness": 0.51,
        "capital": -0.14,
        "digit": -0.59,
        "beside": 1.28,
        "links": 0.51,
        "votes": 0.54,
        "votes_against": -0.91,
        "topic_in_url": 1.89,
        "words": 0.48,
        "rarity": 0.27,
        "rarest": 0.59,
        "rare_mentions": 0.11,
        "learnt_traits": 1.32,
        "learnt_urls": 1.0,
        "learnt_places": 1.29,
        "means_topic": 1.64,
        "means_good_anchors": -0.68,
        "learnt_anchors": 0.25,
        "stands_out": 2.65,
        "means_seeds": 0.67,
    },
)
