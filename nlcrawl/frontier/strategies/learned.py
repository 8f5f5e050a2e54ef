"""An order that learns, during the crawl, which links lead to wanted pages.

A fetched page is judged from its own words, which gives its worth, from 0 to 1. That worth is a
vote for the page's links, and a lesson about the links that led to it. A waiting URL's score
weighs the evidence of its links and what the models make of it, by the weights in `priors`.
"""

import math
import zlib
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from nlcrawl.content.words import Bag
from nlcrawl.frontier.protocol import Entry, Status
from nlcrawl.frontier.strategies import evidence as records
from nlcrawl.frontier.strategies import models, priors
from nlcrawl.frontier.strategies.base import Context, Strategy, Visit
from nlcrawl.frontier.strategies.evidence import Evidence, Sighting
from nlcrawl.frontier.strategies.features import TRAITS, Features, describe, place_tokens, traits
from nlcrawl.frontier.strategies.models import Centroids, Model, Ridge, Tokens, Vector
from nlcrawl.frontier.strategies.notes import Memo
from nlcrawl.frontier.strategies.vocabulary import WORD_SLOTS, Vocabulary


class Lesson(msgspec.Struct, array_like=True):
    evidence: bytes | None
    """Of the links that led to the page. A seed has none."""
    worth: float = 0.0
    wanted: float = 0.0
    """Its weight in the centroid of wanted pages."""
    slots: bytes = b""
    values: bytes = b""
    vectors: dict[str, bytes] = {}
    """What a subclass learns from."""


class _Progress(msgspec.Struct):
    pages: int = 0
    worth: float = 0.0
    usual: dict[str, float] = {}
    """Moving averages of page features whose scale depends on the topic."""
    lessons: int = 0
    """How many wait to be learnt."""
    checksum: int = 0
    """Of the stored models."""
    sweep: int = 1
    """The id at which the sweep through the whole frontier goes on."""

    @property
    def mean_worth(self) -> float:
        return (self.worth + 0.5) / (self.pages + 1)


class Learned(Strategy):
    """The models change only when the frontier is rescored, so the scores at its head are all on
    one scale, and a worker reloads the models only then. Until then, lessons wait in the state.
    """

    uses_topic = True

    PRIOR = priors.LEARNED
    EVIDENCE = np.dtype(records.FIELDS)
    RELATIVE: tuple[str, ...] = ("like_wanted",)
    TUNNEL = 0.6
    """The share of its lineage that even a worthless page passes on."""
    LINEAGE_BONUS = 1.5
    """For a URL within about three pages of a good one. It orders what is left when the good
    links have run out, which is too seldom the case on the tuning topics to be fitted."""
    YOUTH = 256
    """For this many pages each lesson matters much, and no work is spared."""
    LONGEST_INTERVAL = 128
    RESCORED = 800
    SWEPT = 200

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.vocabulary = Vocabulary(context.topic)
        self._progress = Memo(context.state, _Progress)
        self._checksum: int | None = None

    def start_models(self) -> list[Model]:
        """The models as they are before the first page."""
        self._words = Centroids(WORD_SLOTS)
        self._traits = Ridge(1 + len(TRAITS), penalty=4)
        self._tokens = Tokens()
        examples = self.context.topic.examples
        for text in examples:
            self._words.learn(*self.vocabulary.vector(Bag.of(text)), min(1, 5 / len(examples)))
        self._words.refresh()
        return [self._words, self._traits, self._tokens]

    def visit(self, visit: Visit) -> None:
        progress = self._catch_up()
        outcomes = records.read_outcomes([target for _, target in visit.links])
        places = [
            n for n, (_, to) in enumerate(visit.links) if to.status != Status.DONE and to.depth
        ]
        targets = [visit.links[place][1] for place in places]
        evidence = records.read(targets, self.EVIDENCE)
        own = records.read([visit.entry], self.EVIDENCE)[0]

        lesson = Lesson(visit.entry.notes)
        features = self.page_features(visit, lesson)
        match = _weigh(features, self.PRIOR.match)
        votes = float(outcomes["votes"].sum() + evidence["votes"].sum())
        features["shared_links"] = votes / (progress.worth + 1) / max(len(visit.links), 1)
        for name in self.RELATIVE:
            value = float(features[name])
            usual = progress.usual.get(name, value)
            features[f"{name}_above_usual"] = value - usual
            progress.usual[name] = usual + (value - usual) * max(2 / (progress.pages + 2), 0.05)
        lesson.worth = visit.trust * self.judge(visit, features)
        # A page shapes the topic only as far as it matches the user's own, so that cannot drift.
        lesson.wanted = lesson.worth * _logistic(match)

        inherited = visit.trust * self.TUNNEL * float(own["lineage"])
        evidence["lineage"] = np.maximum(evidence["lineage"], max(lesson.worth, inherited))
        vote = max(lesson.worth, inherited / 2)
        if progress.pages >= self.YOUTH and vote < 0.5 and evidence["links"].all():
            # Reading links is most of the cost, and a poor page has little to add on known URLs.
            records.add_vote(evidence, vote)
        elif targets:
            surprises = outcomes["worth"] - progress.mean_worth
            self.observe(Sighting(visit, np.array(places), vote, surprises), evidence, lesson)
            for target, score in zip(targets, self._scores(evidence).tolist(), strict=True):
                target.score = score
        records.write(targets, evidence)
        self._keep(lesson)
        records.write_outcome(visit.entry, lesson.worth, own["votes"])

    def settle(self, entry: Entry, failed: bool) -> None:
        progress = self._catch_up()
        if failed:
            self._keep(Lesson(entry.notes))
        interval = 1 + progress.pages // (32 if progress.pages <= self.YOUTH else 8)
        if progress.lessons >= min(interval, self.LONGEST_INTERVAL):
            turns = progress.lessons
            self._study()
            self._rescore(turns)

    def flush(self) -> None:
        self._progress.flush()

    def page_features(self, visit: Visit, lesson: Lesson) -> Features:
        """What a page is judged by. This also gives the lesson the page's vector."""
        bag, vocabulary = visit.bag, self.vocabulary
        slots, values = vocabulary.vector(bag)
        lesson.slots, lesson.values = slots.astype("<u2").tobytes(), values.astype("<f4").tobytes()
        counts, length = vocabulary.term_counts(bag), int(bag.counts.sum())
        lead = f"{visit.document.title} {visit.document.content[:650]}"
        return {
            "constant": 1.0,
            "coverage": vocabulary.weights @ (counts / (counts + 0.5 + length / 700)),
            "density": math.log(vocabulary.weights @ counts / (length + 50) + 3e-4) / 3 + 2,
            "lead": vocabulary.share_in(lead),
            "length": math.log(length + 10) / 3 - 2,
            "seed": visit.entry.depth == 0,
            "like_wanted": 4 * self._words.likeness(slots, values),
        }

    def judge(self, visit: Visit, features: Features) -> float:
        return _logistic(_weigh(features, self.PRIOR.page))

    def observe(self, sighting: Sighting, evidence: Evidence, lesson: Lesson) -> np.ndarray:
        """Add a page's links to the evidence. Returns which URLs got a more telling name."""
        return sighting.add_to(evidence, self.vocabulary, self._words)

    def link_features(self, evidence: Evidence) -> Features:
        """What URLs are scored by: an array for each feature."""
        features = describe(evidence, self.vocabulary)
        name = evidence["name"]
        return features | {
            "name_in_centroid": 5 * (self._words.contrast(name % WORD_SLOTS) * (name > 0)).max(1),
            "rare_mentions": features["mentions"] * (features["rarity"] + 1),
            "learnt_traits": self._traits.predict(traits(features)),
            "learnt_words": self._tokens.predict(evidence["word_tokens"]),
            "learnt_urls": self._tokens.predict(evidence["url_tokens"]),
            "learnt_places": self._tokens.predict(place_tokens(evidence)),
        }

    def learn(self, lessons: Sequence[Lesson], evidence: Evidence, worths: Vector) -> None:
        """`evidence` and `worths` are those of the lessons that were reached by a link."""
        for lesson in lessons:
            if lesson.slots:
                slots = np.frombuffer(lesson.slots, "<u2")
                values = np.frombuffer(lesson.values, "<f4")
                self._words.learn(slots, values, lesson.wanted, (1 - lesson.worth) ** 2)
        self._traits.learn(traits(describe(evidence, self.vocabulary)), worths)
        tokens = np.hstack(
            (evidence["word_tokens"], evidence["url_tokens"], place_tokens(evidence))
        )
        self._tokens.learn(tokens, worths - self._progress.value.mean_worth)

    def _scores(self, evidence: Evidence) -> np.ndarray:
        features, weights = self.link_features(evidence), self.PRIOR.link
        scores = np.fromiter(weights.values(), float) @ np.array([features[n] for n in weights])
        scores += self.LINEAGE_BONUS * np.minimum(5 * evidence["lineage"], 1)
        return scores.round(5)  # equal evidence then scores the same in a batch of any size

    def _catch_up(self) -> _Progress:
        progress = self._progress.value
        if self._checksum != progress.checksum:
            self._models = self.start_models()
            if stored := self.context.state.table("strategy").get("models"):
                models.unpack(stored, self._models)
            self._checksum = progress.checksum
        return progress

    def _keep(self, lesson: Lesson) -> None:
        progress = self._progress.value
        self.context.state.table("lessons").put(
            str(progress.lessons), msgspec.msgpack.encode(lesson)
        )
        progress.lessons += 1
        progress.pages += 1
        progress.worth += lesson.worth

    def _study(self) -> None:
        progress, state = self._progress.value, self.context.state
        keys = [str(number) for number in range(progress.lessons)]
        stored = state.table("lessons").get_many(keys)
        lessons = [msgspec.msgpack.decode(stored[key], type=Lesson) for key in keys]
        linked = [lesson for lesson in lessons if lesson.evidence]
        self._checksum = None  # until they are stored, the models match nothing in the state
        self.learn(
            lessons,
            np.frombuffer(b"".join(lesson.evidence or b"" for lesson in linked), self.EVIDENCE),
            np.array([lesson.worth for lesson in linked], np.float32),
        )
        for model in self._models:
            model.refresh()
        packed = models.pack(self._models)
        state.table("strategy").put("models", packed)
        progress.lessons = 0
        progress.checksum = self._checksum = zlib.crc32(packed)

    def _rescore(self, turns: int) -> None:
        """Rescore the head of the frontier and a slice of the rest: a bounded amount of work."""
        queue, progress = self.context.queue, self._progress.value
        entries = {entry.id: entry for entry in queue.queued(self.RESCORED)}
        if len(entries) == self.RESCORED:
            swept = queue.get(range(progress.sweep, progress.sweep + self.SWEPT))
            progress.sweep = progress.sweep + self.SWEPT if len(swept) == self.SWEPT else 1
            entries |= swept
        waiting = [each for each in entries.values() if each.status == Status.QUEUED and each.depth]
        if not waiting:
            return
        scores = self._scores(records.read(waiting, self.EVIDENCE))
        # Writing is the costly part, and only the scores that can soon come first must be right.
        contenders = min(20 + 3 * turns, len(scores))
        bar = np.partition(scores, -contenders)[-contenders]
        changed = []
        for entry, score in zip(waiting, scores.tolist(), strict=True):
            matters = max(score, entry.score) >= bar or abs(score - entry.score) > 1
            if matters and score != entry.score:
                entry.score = score
                changed.append(entry)
        queue.save(changed)


def _weigh(features: Features, weights: Mapping[str, float]) -> float:
    return float(sum(weight * float(features[name]) for name, weight in weights.items()))


def _logistic(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)
