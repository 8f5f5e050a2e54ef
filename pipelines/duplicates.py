"""Marks exact and near duplicates. It drops nothing."""

from typing import Any

from nlcrawl.items import Record

from .base import RunPipeline


class DuplicatesPipeline(RunPipeline):
    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Record) and item.download:
            digest = item.download.digest
            item.duplicate_of = await self.spider.run.call(
                self.spider.duplicates.add, item.url, digest.sha256, digest.signature
            )
        return item
