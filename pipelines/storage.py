"""Stores a record, and lets it go on to the feeds only once it is committed."""

from typing import Any

from scrapy.exceptions import DropItem

from nlcrawl.items import Record

from .base import RunPipeline


class StoragePipeline(RunPipeline):
    async def process_item(self, item: Any) -> Any:
        if not isinstance(item, Record):
            return item
        spider = self.spider
        stored = await spider.run.call(self._store, item)
        spider.stored(item)
        item.download = None  # its bytes need not wait for the commit
        if not stored:
            raise DropItem("another worker has recorded it", log_level="DEBUG")
        await spider.run.commit(lazily=spider.commits_lazily)
        return item

    def _store(self, record: Record) -> bool:
        """One step, so that the record, its links and its "done" mark commit together."""
        if not self.spider.settle(record):
            return False
        store = self.spider.run.store
        if record.download:
            store.put_document(record.url, record.download.digest.packed)
        store.put_record(record)
        return True
