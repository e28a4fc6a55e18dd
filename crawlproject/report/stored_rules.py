"""The rules and the robots.txt files of a stored crawl, read with no request and no secret."""

from __future__ import annotations

import json

from scrapy.settings import BaseSettings

from crawlproject.config.sources import OptionSources
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.run.prepare import config_for
from crawlproject.store.crawls import Crawl


def stored_config(crawl: Crawl, sources: OptionSources, settings: BaseSettings) -> CrawlConfig:
    """The last run's, with the given options on top. Its seeds are yet to be loaded."""
    entry = crawl.entry()
    domains = json.loads(entry.rules or "{}").get("allowed_domains", ())
    return config_for(sources.offline_options(entry.options), settings, domains)
