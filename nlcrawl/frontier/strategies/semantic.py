"""`learned`, with the meaning of pages and anchors beside their words."""

from collections.abc import Sequence

import numpy as np

from nlcrawl.frontier.strategies import priors
from nlcrawl.frontier.strategies.base import Context, Visit
from nlcrawl.frontier.strategies.embedding import DIMENSIONS, shared_embedder
from nlcrawl.frontier.strategies.evidence import FIELDS, Evidence, Sighting
from nlcrawl.frontier.strategies.learned import Features, Learned, Lesson
from nlcrawl.frontier.strategies.models import Centroids, Model, Ridge, Vector
from nlcrawl.frontier.strategies.text import anchor_of

_LEAD = 600  # characters of a page that stand for it
_SCALE = 400  # stores a unit vector's components, which seldom pass 0.3, in a byte each
_ALL = slice(None)


class Semantic(Learned):
    PRIOR = priors.SEMANTIC
    EVIDENCE = np.dtype([*FIELDS, ("meaning", "i1", DIMENSIONS)])
    RELATIVE = (*Learned.RELATIVE, "means_wanted")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._embed = shared_embedder().embed
        query, *examples = self._embed(
            [context.topic.query, *(text[:_LEAD] for text in context.topic.examples)]
        )
        self._examples = examples
        self._topic = _unit(query + _unit(np.sum([0 * query, *examples], axis=0)))

    def start_models(self) -> list[Model]:
        self._pages, self._anchors = Centroids(DIMENSIONS), Centroids(DIMENSIONS)
        self._by_anchor = Ridge(DIMENSIONS, penalty=1)
        for example in self._examples:
            self._pages.learn(_ALL, example, min(1, 5 / len(self._examples)))
        self._pages.refresh()
        return [*super().start_models(), self._pages, self._anchors, self._by_anchor]

    def page_features(self, visit: Visit, lesson: Lesson) -> Features:
        (meaning,) = self._embed([f"{visit.document.title}. {visit.document.content[:_LEAD]}"])
        lesson.meaning = meaning.astype("<f4").tobytes()
        return super().page_features(visit, lesson) | {
            "means_topic": 2 * meaning @ self._topic,
            "means_wanted": 2 * self._pages.likeness(_ALL, meaning),
        }

    def observe(self, sighting: Sighting, evidence: Evidence) -> np.ndarray:
        renamed = super().observe(sighting, evidence)
        links = [sighting.visit.links[place][0] for place in sighting.places[renamed]]
        meanings = sighting.visit.trust * self._embed([anchor_of(link)[:100] for link in links])
        evidence["meaning"][renamed] = (meanings * _SCALE).round().clip(-127, 127)
        return renamed

    def link_features(self, evidence: Evidence) -> Features:
        meanings = _meanings(evidence)
        return super().link_features(evidence) | {
            "means_topic": 2 * meanings @ self._topic,
            "means_good_anchors": 2 * self._anchors.likeness(_ALL, meanings),
            "learnt_anchors": 2 * self._by_anchor.predict(meanings),
        }

    def learn(self, lessons: Sequence[Lesson], evidence: Evidence, worths: Vector) -> None:
        super().learn(lessons, evidence, worths)
        anchors = _meanings(evidence)
        self._by_anchor.learn(anchors, worths)
        for anchor, worth in zip(anchors, worths.tolist(), strict=True):
            self._anchors.learn(_ALL, anchor, worth**2)
        for lesson in lessons:
            if lesson.meaning:
                meaning = np.frombuffer(lesson.meaning, "<f4")
                self._pages.learn(_ALL, meaning, lesson.wanted)


def _meanings(evidence: Evidence) -> Vector:
    return evidence["meaning"].astype(np.float32) / _SCALE


def _unit(vector: Vector) -> Vector:
    return vector / (float(np.linalg.norm(vector)) or 1)
