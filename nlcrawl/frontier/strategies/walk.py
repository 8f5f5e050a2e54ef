"""Henzinger et al.'s random walk, for a sample of pages without a search engine."""

import random
from collections.abc import Sequence

import msgspec
import numpy as np

from nlcrawl.frontier.protocol import Entry, Status
from nlcrawl.frontier.strategies.base import SEED_SCORE, Context, Strategy, Visit
from nlcrawl.frontier.strategies.graph import (
    DAMPING,
    crawl_pagerank,
    keep_links,
    kept_links,
    targets_of,
)
from nlcrawl.frontier.strategies.notes import Memo


class _Surfer(msgspec.Struct):
    steps: int = 0
    last_id: int = 0


class RandomWalk(Strategy):
    """A surfer follows a random link, or now and then jumps to any URL that it has seen.

    It starts from the last seed. It crosses fetched pages from memory, and the first waiting
    URL that it meets is fetched next.
    """

    sequential = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._surfer = Memo(context.state, _Surfer)

    def seed(self, entries: Sequence[Entry]) -> None:
        super().seed(entries)
        self._count([entry.id for entry in entries])

    def visit(self, visit: Visit) -> None:
        self._count(targets_of(visit))
        keep_links(visit)

    def settle(self, entry: Entry, failed: bool) -> None:
        queue, surfer = self.context.queue, self._surfer.value
        if all(first.score == SEED_SCORE for first in queue.queued(1)):
            return
        done = queue.counts().done
        chance = random.Random(f"{self.context.seed} walk {done}")
        while True:  # a jump can reach every URL, and at least one is waiting
            links = kept_links(entry)
            if len(links) and chance.random() < DAMPING:
                step = int(links[chance.randrange(len(links))])
            else:
                step = 1 + chance.randrange(surfer.last_id)
            surfer.steps += 1
            entry = queue.get([step])[step]
            if entry.status == Status.QUEUED:
                entry.score = float(done)
                queue.save([entry])
                return

    def flush(self) -> None:
        self._surfer.flush()

    def weights(self) -> dict[int, float]:
        """One over each page's chance of being met in this many steps.

        A step lands on a page in proportion to its PageRank, so in a short walk the weight is
        inverse to PageRank. It tends to 1 as the walk comes to meet every page anyway.
        """
        queue, surfer = self.context.queue, self._surfer.value
        ranks, is_done = crawl_pagerank(queue, surfer.last_id)
        ids = np.flatnonzero(is_done)
        if not surfer.steps or not queue.counts().queued:
            return dict.fromkeys(ids.tolist(), 1.0)
        visits = surfer.steps * ranks[ids] / ranks[1:].sum()
        return dict(zip(ids.tolist(), (-1 / np.expm1(-visits)).tolist(), strict=True))

    def _count(self, ids: list[int]) -> None:
        surfer = self._surfer.value
        surfer.last_id = max(surfer.last_id, max(ids, default=0))
