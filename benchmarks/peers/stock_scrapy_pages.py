"""Stock Scrapy with 16 connections. It writes the links and the text of each seed to a file, and follows nothing.

Given a MongoDB URI too, it does the product's job: it finds the main content with trafilatura, and stores each page.
"""

import sys
import zlib
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor

if sys.argv[2:]:
    from pymongo import MongoClient
    from trafilatura import bare_extraction

    pages = MongoClient(sys.argv[2]).peer.pages


class Stock(Spider):
    name = "stock"
    start_urls = Path(sys.argv[1]).read_text().split()
    links = LinkExtractor()

    def parse(self, response):
        text = response.xpath("//body//text()[not(ancestor::script or ancestor::style)]").getall()
        item = {"links": [link.url for link in self.links.extract_links(response)], "text": " ".join(text)}
        if sys.argv[2:]:
            found = bare_extraction(response.text, with_metadata=True, include_comments=False)
            about = {f"main_{name}": getattr(found, name, None) for name in ("text", "title", "author", "date")}
            pages.insert_one({**item, **about, "body": zlib.compress(response.body, 1)})
        yield item


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "COOKIES_ENABLED": False,
        "FEEDS": {"items.jsonl": {"format": "jsonlines"}},
        "LOG_LEVEL": "ERROR",
        "METAREFRESH_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Stock)
process.start()
