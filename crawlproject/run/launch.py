"""Runs a spider in this process, and turns the way it ended into an error or none."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawlproject.errors import CrawlError, UsageError
from crawlproject.options.table import suggestion
from crawlproject.run.addon import CrawlAddon
from crawlproject.run.arguments import TYPED, options_among
from crawlproject.run.workers import Crew, is_helper

_OPEN_FILES = 10_240


def launch(
    settings: Settings, spider: type[Spider] | str, arguments: Mapping[str, Any], flags: Mapping[str, Any]
) -> None:
    """`arguments` came with `-a`, and `flags` are options given as flags."""
    if is_helper():
        settings.set("LOG_FILE_APPEND", True, "cmdline")
    _allow_more_files()
    process = AsyncCrawlerProcess(settings)
    if isinstance(spider, str):
        if spider not in (names := process.spider_loader.list()):
            raise UsageError(f'There is no spider "{spider}". {suggestion(spider, names, "`scrapy list` names them.")}')
        spider = process.spider_loader.load(spider)
    crawler = process.create_crawler(spider)
    options = options_among(arguments, spider)
    crawler.settings.set(TYPED, {**options, **flags}, "cmdline")
    crawler.settings["ADDONS"].setdefault("crawlproject.run.addon.CrawlAddon", 0)
    crew = Crew(crawler)
    task: asyncio.Task[None] = process.crawl(crawler, **arguments)
    try:
        process.start()
    finally:
        crew.dismiss()
    if not task.done():
        raise CrawlError("Stopped at once. The last few responses were not stored, and will be fetched again.")
    task.result()
    addon = crawler.get_addon(CrawlAddon)
    if addon is not None and addon.error is not None:
        raise addon.error


def _allow_more_files() -> None:
    """Each connection is an open file, and the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
