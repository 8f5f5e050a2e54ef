"""Crawls in a chosen order."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from nlcrawl.errors import NlcrawlError, UsageError
from nlcrawl.fetch.download import Download, FetchFailed, cause_of
from nlcrawl.fetch.fetcher import page_request
from nlcrawl.fetch.hosts import HostResting
from nlcrawl.frontier.crawl import Crawl
from nlcrawl.frontier.protocol import Entry
from nlcrawl.frontier.scheduler import FrontierScheduler
from nlcrawl.frontier.scope import Limits
from nlcrawl.frontier.strategies.registry import load_strategy
from nlcrawl.items import Record
from nlcrawl.run.arguments import TraversalArguments
from nlcrawl.run.seeds import SeedSource
from nlcrawl.run.spider import RunSpider
from nlcrawl.run.topic import TopicSource


class TraversalSpider(RunSpider):
    """Crawl from seeds, in the order of a strategy."""

    name = "traversal"
    example = "-a strategy=best -a query='solar power' -a seeds=https://example.org/ -a scope=hosts"
    schema = TraversalArguments
    commits_lazily = True

    arguments: TraversalArguments
    crawl: Crawl | None = None

    def prepare(self) -> None:
        arguments = self.arguments
        self._strategy = load_strategy(arguments.strategy)
        if self._strategy.sequential and self.settings["REDIS_URL"]:
            raise UsageError(
                f"strategy={arguments.strategy} takes one step at a time, so more workers cannot "
                "help it: run it without REDIS_URL."
            )
        self._seeds = SeedSource(self)
        self._topic = TopicSource(self, arguments.query, arguments.examples)
        if self._strategy.uses_topic and not self._topic.is_given:
            self.notes.append("No query is given, so the topic is taken from the seed pages.")
        self.progress.total = arguments.max_pages or None
        self._retry_times: dict[int, int] = {}
        self._relevance = [0.0, 0]

    @property
    def _scheduler(self) -> FrontierScheduler:
        scheduler = self.crawler.engine.scheduler
        if not isinstance(scheduler, FrontierScheduler):
            raise UsageError("traversal needs its own scheduler: leave SCHEDULER as it is.")
        return scheduler

    async def work(self) -> str:
        arguments, run = self.arguments, self.run
        self.fetcher  # noqa: B018 (its parser starts while the first pages download)
        frontier = run.backend.open_frontier()
        seeds = await self._seeds.urls()
        stand_ins = seeds[: arguments.max_pages or None] if self._strategy.uses_topic else []
        topic = await self._topic.topic(stand_ins)
        limits = Limits(
            arguments.max_pages,
            arguments.max_depth,
            arguments.max_frontier,
            arguments.scope,
            arguments.allow,
            arguments.deny,
        )

        def begin() -> Crawl:
            crawl = Crawl(
                run.state,
                frontier,
                self._strategy,
                topic=topic,
                limits=limits,
                seed=arguments.seed,
                breadth=arguments.breadth,
                guards=self.settings.getbool("CRAWL_GUARDS"),
                exact_levels=self.settings.getbool("EXACT_LEVELS"),
            )
            run.backend.clerk.before_commit.append(crawl.flush)
            crawl.seed(seeds)
            self.progress.done = frontier.counts().done
            return crawl

        self.crawl = await run.call(begin)
        return await self._scheduler.drain(run, self.crawl, self._launch)

    def summary(self) -> dict[str, Any]:
        if self.crawl is None:
            return {}
        self.run.backend.wind_up(self.crawl.frontier)
        weights = self.crawl.strategy.weights()
        for entry in self.crawl.frontier.get(weights).values():
            self.run.store.update_record(entry.url, {"weight": weights[entry.id]})
        if self.run.was_killed and not self.run.backend.shared:
            self.run.remove_unrecorded_files()
        return self.crawl.summary()

    def _launch(self, entry: Entry) -> None:
        request = page_request(entry.url, lease=entry)
        request.callback, request.errback = self._on_response, self._on_failure
        if retry_times := self._retry_times.pop(entry.id, 0):
            request.meta["retry_times"] = retry_times
        self.crawler.engine.crawl(request)

    async def intercept(self, request: Request) -> Response | None:
        entry = request.meta.get("lease")
        if entry and self.crawl:
            if "redirect_times" not in request.meta:
                if entry.url in self._topic.fetched:
                    return Response(request.url, request=request)  # its download is at hand
            elif entry.depth and not await self.run.call(
                self.crawl.links.within_scope, request.url
            ):
                raise FetchFailed("it redirects out of the crawl's scope")
        return await super().intercept(request)

    async def _on_response(self, response: Response) -> AsyncIterator[Record | Request]:
        entry: Entry = response.meta["lease"]
        self.cancel_on_stop()
        try:
            outcome = self._topic.fetched.pop(entry.url, None) or await self.fetcher.read(
                entry.url, response
            )
        except FetchFailed as failure:
            outcome = failure
        except asyncio.CancelledError:
            return  # the run is stopping, and the URL keeps its place
        if isinstance(outcome, FetchFailed):
            await self._end_lease(entry, str(outcome))
        elif isinstance(outcome, Download):
            outcome.lease = entry
            filetypes = self.arguments.filetype
            outcome.keep_body = not filetypes or outcome.document.filetype in filetypes
            yield outcome.record()
        else:
            yield outcome

    async def _on_failure(self, failure: Failure) -> None:
        entry: Entry = failure.request.meta["lease"]  # type: ignore[attr-defined]
        error = failure.value
        if isinstance(error, NlcrawlError):
            self.fail(error)
        elif isinstance(error, HostResting):
            self._retry_times[entry.id] = error.retry_times
            await self._end_lease(entry, None)
        elif isinstance(error, Exception) and self.finish_reason is None:
            await self._end_lease(entry, cause_of(error))

    async def _end_lease(self, entry: Entry, cause: str | None) -> None:
        """End a lease as a failure with that cause. Without one, the URL is queued again."""

        def step() -> None:
            assert self.crawl is not None
            self._scheduler.note_rest(self.crawl, entry.host)
            if self._is_forgotten(entry):
                return
            if cause is None:
                self.crawl.release(entry.id)
            elif self.crawl.fail(entry.id):
                self.run.store.put_failure(entry.url, cause)
                self.progress.done = self.crawl.frontier.counts().done

        await self.run.call(step)
        self._scheduler.lease_ended()
        if cause is not None:
            await self.run.commit(lazily=True)

    def _is_forgotten(self, entry: Entry) -> bool:
        """If Redis has lost its latest writes, the entry's id may be gone, or be another URL's."""
        if not (self.crawl and self.run.backend.shared):
            return False
        known = self.crawl.frontier.get([entry.id]).get(entry.id)
        return known is None or known.url != entry.url

    def settle(self, record: Record) -> bool:
        download = record.download
        assert self.crawl and download and download.lease
        self._scheduler.note_rest(self.crawl, download.lease.host)
        if self._is_forgotten(download.lease):
            return False
        finished = self.crawl.finish(
            download.lease.id,
            download.document,
            download.digest.bag,
            final_url=download.final_url,
            duplicate_of=record.duplicate_of,
        )
        if finished is None:
            return False
        record.depth, record.parent = finished.entry.depth, finished.entry.parent
        record.relevance, record.flag = finished.relevance, finished.flag
        record.duplicate_of = finished.duplicate_of
        self.progress.done = finished.number
        return True

    def stored(self, record: Record) -> None:
        self._scheduler.lease_ended()
        if record.relevance is not None:
            self._relevance[0] += record.relevance
            self._relevance[1] += 1
            self.progress.detail = f"mean relevance {self._relevance[0] / self._relevance[1]:.3f}"

    async def dropped(self, record: Record, cause: str) -> None:
        assert record.download and record.download.lease
        await self._end_lease(record.download.lease, cause)
