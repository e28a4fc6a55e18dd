"""The Scrapy add-on that gives any spider the store, the rules and the frontier."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawlproject import garbage
from crawlproject.errors import CrawlError
from crawlproject.frontier import scheduler
from crawlproject.frontier.frontier import Frontier
from crawlproject.render.chromium import require_browser
from crawlproject.run import components
from crawlproject.run.arguments import TYPED, options_among, wishes_from
from crawlproject.run.begin import begin
from crawlproject.run.prepare import prepare
from crawlproject.run.progress import Progress
from crawlproject.run.summary import summarize
from crawlproject.run.workers import is_helper
from crawlproject.spiders.site import SiteSpider
from crawlproject.store.connection import StoreFault, explain_fault
from crawlproject.terminal import say


class CrawlAddon:
    def __init__(self, crawler: Crawler) -> None:
        self.error: CrawlError | None = None  # why the job could not be done
        self._crawler = crawler
        self._finished = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: Settings) -> None:
        spider = self._crawler.spider
        if spider is None or (TYPED not in settings and components.is_one_off_command()):
            components.withdraw(settings)
            return
        with _interruptible():
            self._begin(spider, settings)
        options = self._frontier.job.options
        settings.set("RETRY_TIMES", options.retries, "addon")
        settings.set("USER_AGENT", options.user_agent, "cmdline")
        components.install(settings, plain_site=type(spider) is SiteSpider)
        self._crawler.signals.connect(self._opened, signals.spider_opened)
        self._crawler.signals.connect(self._closing, scheduler.closing)
        self._crawler.signals.connect(self._stopped, signals.engine_stopped)

    def _begin(self, spider: Spider, settings: Settings) -> None:
        typed = settings.getdict(TYPED) or options_among(getattr(spider, "arguments", {}), type(spider))
        own_starts = not isinstance(spider, SiteSpider) or spider.start_urls or type(spider).start is not Spider.start
        domains = [domain.lower().removeprefix("www.") for domain in getattr(spider, "allowed_domains", None) or ()]
        own_spider = spider.name if own_starts else None
        check = require_browser if isinstance(spider, SiteSpider) else None
        crawl, policies = prepare(wishes_from(settings, typed), settings, own_spider, domains, check)
        self._frontier = Frontier(self._crawler, begin(crawl, policies, own_spider, is_helper()))
        self._progress = Progress(self._frontier.job)

    def _opened(self) -> None:
        if self._crawler.settings.getbool("LOG_INSTALL_ROOT_HANDLER") and TYPED in self._crawler.settings:
            logging.getLogger("scrapy").setLevel(self._crawler.settings["LOG_LEVEL"])  # or it builds unwanted records
        garbage.collect_rarely()
        garbage.spare_what_exists()
        if not is_helper():
            self._progress.start()

    def _closing(self, finished: bool) -> None:
        self._finished = finished
        if not finished and self._frontier.error is None and not is_helper():
            say("Stopping, once the responses under way are stored.")

    def _stopped(self) -> None:
        job, failure = self._frontier.job, self._frontier.error
        self._progress.stop()
        job.writer.close()
        if failure is not None:
            self.error = failure if isinstance(failure, CrawlError) else CrawlError(f"The crawl stopped: {failure!r}")
            return
        try:
            if job.policies.rules.territory.has_private_seed:
                job.crawl.note(private_seed=True)
            if not is_helper():
                summarize(job, self._finished)
        except StoreFault as fault:
            self.error = explain_fault(fault)
        except CrawlError as error:
            self.error = error


@contextmanager
def _interruptible() -> Iterator[None]:
    """Scrapy's signal handlers need the event loop, which stands still while a million seeds are injected."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    except KeyboardInterrupt:
        raise CrawlError("Stopped before the first request. Run the same command to carry on.") from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
