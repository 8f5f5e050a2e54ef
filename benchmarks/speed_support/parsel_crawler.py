"""The peer: Crawlee's ParselCrawler, taking links alone, with its queue in memory."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main():
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(32, 32, desired_concurrency=32),
        storage_client=MemoryStorageClient(),
        max_request_retries=0,
    )

    @crawler.router.default_handler
    async def follow(context):
        await context.enqueue_links(strategy="same-origin")

    await crawler.run(sys.argv[1:])


if __name__ == "__main__":
    asyncio.run(main())
