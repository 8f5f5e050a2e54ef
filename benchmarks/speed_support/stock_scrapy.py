"""The peer: a CrawlSpider that takes links, body text and a MinHash, as the docs of each show."""

import re
import sys
from urllib.parse import urlsplit

from datasketch import MinHash, MinHashLSH
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Stock(CrawlSpider):
    name = "stock"
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)
    index = MinHashLSH(threshold=0.8, num_perm=128)

    def parse_page(self, response):
        if not isinstance(response, HtmlResponse):
            return
        words = re.findall(r"\w+", " ".join(response.xpath("//body//text()").getall()).lower())
        shingles = {" ".join(words[start : start + 5]) for start in range(len(words) - 4)}
        signature = MinHash(num_perm=128)
        signature.update_batch([shingle.encode() for shingle in shingles])
        duplicates = self.index.query(signature)
        self.index.insert(response.url, signature, check_duplication=False)
        yield {"url": response.url, "words": len(words), "duplicates": len(duplicates)}


if __name__ == "__main__":
    process = AsyncCrawlerProcess(
        {
            "CONCURRENT_REQUESTS": 32,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
            "LOG_LEVEL": "INFO",
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        }
    )
    seeds = sys.argv[1:]
    process.crawl(Stock, start_urls=seeds, allowed_domains=[urlsplit(seeds[0]).hostname])
    process.start()
