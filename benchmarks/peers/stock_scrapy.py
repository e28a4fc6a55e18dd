"""Stock Scrapy's CrawlSpider with 16 connections. It takes each page's title and stores nothing."""

import sys
from urllib.parse import urlsplit

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

SEED = sys.argv[1]


class Stock(CrawlSpider):
    name = "stock"
    start_urls = (SEED,)
    rules = (Rule(LinkExtractor(allow_domains=urlsplit(SEED).netloc), "page", follow=True),)

    def page(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Stock)
process.start()
