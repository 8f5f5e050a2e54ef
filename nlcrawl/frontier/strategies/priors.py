"""How `learned` and `semantic` weigh their features. One set serves every topic and site.

`python -m benchmarks.fit_priors` fits these to the harvest benchmark's tuning topics.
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
    match={"constant": -1.7, "coverage": 3.2, "density": 1.8, "lead": 1.3, "length": -0.9},
    page={
        "constant": -2.0,
        "coverage": 3.0,
        "density": 1.7,
        "lead": 1.3,
        "length": -0.5,
        "usual_match": -0.2,
        "like_wanted": 1.0,
        "like_unwanted": -1.0,
        "shared_links": 4,
        "seed": 1.5,
    },
    link={
        "links": -1.3,
        "votes": 0.8,
        "topic_nearby": 0.57,
        "loneliness": 0.58,
        "words": 0.5,
        "rarest": 1.1,
        "name_in_centroid": 1.1,
        "beside": 1.5,
        "centroid_nearby": 1.5,
        "learnt_traits": 2.8,
        "named": 0.65,
        "one_link": -0.5,
        "rare_mentions": 0.6,
        "learnt_words": 3,
        "learnt_places": 3,
        "digit": -0.7,
    },
)
SEMANTIC = Prior(
    match={
        "constant": -2.8,
        "coverage": 2.7,
        "density": 0.6,
        "lead": 0.6,
        "length": -0.7,
        "means_topic": 3.4,
    },
    page={
        "constant": -3.3,
        "coverage": 2.3,
        "density": 0.6,
        "lead": 0.6,
        "usual_match": -0.2,
        "like_wanted": 0.6,
        "like_unwanted": -0.9,
        "shared_links": 2.5,
        "seed": 1.5,
        "means_topic": 2.5,
        "means_wanted": 1.2,
        "means_unwanted": -0.3,
    },
    link={
        "links": -1.0,
        "votes": 0.8,
        "topic_nearby": 0.3,
        "words": 0.5,
        "rarest": 0.7,
        "name_in_centroid": 0.4,
        "beside": 1.5,
        "centroid_nearby": 1.0,
        "learnt_traits": 1.5,
        "named": 0.4,
        "one_link": -0.4,
        "rare_mentions": 0.3,
        "learnt_words": 2,
        "learnt_places": 3,
        "digit": -0.7,
        "means_topic": 1.5,
        "means_wanted": 0.6,
        "means_good_anchors": 1.4,
        "learnt_anchors": 1.1,
        "learnt_pages": 0.7,
    },
)
