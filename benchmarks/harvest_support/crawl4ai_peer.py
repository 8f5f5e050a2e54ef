"""Crawl4AI's best-first crawl with its keyword scorer, over plain HTTP. Runs in its own Python.

Reads [[seed, query, budget], ...] as JSON from standard input, and prints each crawl's URLs.
"""

import asyncio
import json
import sys

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.deep_crawling import BestFirstCrawlingStrategy
from crawl4ai.deep_crawling.scorers import KeywordRelevanceScorer
from crawl4ai.markdown_generation_strategy import MarkdownGenerationStrategy
from crawl4ai.models import MarkdownGenerationResult


class NoMarkdown(MarkdownGenerationStrategy):
    """Markdown takes most of the time, and has no part in the order."""

    def generate_markdown(self, *args, **kwargs):
        return MarkdownGenerationResult(
            raw_markdown="", markdown_with_citations="", references_markdown=""
        )


async def crawl(seed: str, query: str, budget: int) -> list[str]:
    scorer = KeywordRelevanceScorer(query.split())
    config = CrawlerRunConfig(
        deep_crawl_strategy=BestFirstCrawlingStrategy(1000, url_scorer=scorer, max_pages=budget),
        markdown_generator=NoMarkdown(),
        cache_mode=CacheMode.DISABLED,
        mean_delay=0,
        max_range=0,
        verbose=False,
    )
    async with AsyncWebCrawler(AsyncHTTPCrawlerStrategy(), BrowserConfig(verbose=False)) as crawler:
        return [result.url for result in await crawler.arun(seed, config)][:budget]


if __name__ == "__main__":
    print(json.dumps([asyncio.run(crawl(*task)) for task in json.load(sys.stdin)]))
