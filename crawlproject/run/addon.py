"""The Scrapy add-on that gives any spider the store, the rules and the frontier."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Self

from scrapy import Spider, signals
from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawlproject import memory
from crawlproject import signals as run_signals
from crawlproject.compat import engine
from crawlproject.compat.caller import running_command, spider_arguments
from crawlproject.config.environment import is_child_worker
from crawlproject.config.plugins import page_editors
from crawlproject.errors import CrawlError
from crawlproject.fetch.component import provide, refuse
from crawlproject.fetch.context import RunStatus
from crawlproject.frontier.frontier import Frontier
from crawlproject.memory import keep_large_blocks_off_the_heap
from crawlproject.passes.control import PassControl
from crawlproject.passes.cookies import CookieFiles
from crawlproject.passes.differences import setting_differences
from crawlproject.passes.requests import PassRequests
from crawlproject.passes.scheduler import allowed_domains
from crawlproject.render.chromium import require_browser
from crawlproject.render.renderer import Renderer
from crawlproject.run import components
from crawlproject.run.arguments import TYPED, arguments_digest, options_among, sources_from
from crawlproject.run.begin import begin
from crawlproject.run.prepare import prepare
from crawlproject.run.progress import Progress
from crawlproject.run.refusals import Safeguards
from crawlproject.run.summary import summarize
from crawlproject.run.workers import WorkerProcesses, allow_open_files
from crawlproject.sessions.jars import CookieJars
from crawlproject.spiders.site import SiteSpider
from crawlproject.store.connection import StoreError, explain_store_error
from crawlproject.store.passes import Passes
from crawlproject.terminal import copy_to, inform, say, say_error

#: The setting with which a spider opts out.
ENABLED = "CRAWLPROJECT_ENABLED"
#: The setting with which a command asks for no progress line and no summary.
QUIET = "CRAWLPROJECT_QUIET"

# They fetch a URL whatever its state in any crawl, so they get stock Scrapy.
_ONE_OFF_COMMANDS = {f"scrapy.commands.{name}" for name in ("bench", "check", "fetch", "parse", "shell", "view")}
_TALKATIVE_LIBRARIES = ("pymongo", "filelock", "charset_normalizer")  # Scrapy's log would show their debug records


class CrawlAddon:
    def __init__(self, crawler: Crawler) -> None:
        self.error: CrawlError | None = None  # why the job could not be done
        self.crawl_name: str | None = None
        self._crawler = crawler
        self._command: ScrapyCommand | None = None  # one of Scrapy's own, which does not report `error`
        self._finished = False
        self._workers: WorkerProcesses | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: Settings) -> None:
        spider, command = self._crawler.spider, running_command()
        is_one_off = command is not None and type(command).__module__ in _ONE_OFF_COMMANDS
        if spider is None or is_one_off or not settings.getbool(ENABLED, True):
            if settings.getdict(TYPED):
                say(f"The spider has opted out of crawlproject, so these are ignored: {', '.join(settings[TYPED])}.")
            components.withdraw(settings)
            return
        for library in _TALKATIVE_LIBRARIES:
            if not logging.getLogger(library).level:
                logging.getLogger(library).setLevel(logging.WARNING)
        if TYPED not in settings:
            self._command = command
            copy_to(settings.get("LOG_FILE"))
        try:
            with _interruptible():
                self._begin(spider, settings)
        except StoreError as error:
            refuse(explain_store_error(error))
        except CrawlError as error:
            refuse(error)
        options = self._context.options
        for difference in () if is_child_worker() else setting_differences(settings, options):
            say(difference)
        settings.set("RETRY_TIMES", options.retries, "addon")
        settings.set("USER_AGENT", options.user_agent, "cmdline")
        components.install(settings, spider)
        self._crawler.signals.connect(self._opened, signals.spider_opened)
        self._crawler.signals.connect(self._closing, run_signals.closing)
        self._crawler.signals.connect(self._stopped, signals.engine_stopped)

    def _begin(self, spider: Spider, settings: Settings) -> None:
        components.check(settings)
        in_passes, arguments = not isinstance(spider, SiteSpider), spider_arguments(self._crawler)
        is_typed = TYPED in settings or self._command is not None or not in_passes
        among = options_among(arguments, type(spider)) if is_typed else {}
        sources = sources_from(settings, settings.getdict(TYPED) or among)
        own_starts = in_passes or spider.start_urls or type(spider).start is not Spider.start
        domains = [domain.removeprefix("www.") for domain in allowed_domains(spider)]
        own_spider = spider.name if own_starts else None
        check = None if in_passes else require_browser
        crawl, config = prepare(sources, settings, own_spider, domains, check, in_passes)
        self.crawl_name, digest = crawl.name, arguments_digest(arguments, among, crawl.id)
        if not in_passes:
            config.plugins = replace(config.plugins, page_editors=page_editors(settings, type(spider)))
        safeguards = Safeguards(sources, config.options, settings, in_passes)
        self._context = begin(crawl, config, safeguards, own_spider, is_child_worker(), sources.typed)
        is_closing, stop = partial(engine.is_closing, self._crawler), partial(engine.stop, self._crawler)
        self._status = RunStatus(is_closing, self._context.writer.lease.is_valid, stop)
        self._progress = Progress(self._context)
        self._workers = WorkerProcesses(self._crawler, self._context) if TYPED in settings else None
        if self._workers is None and config.options.workers > 1:
            say('"workers" is ignored: it needs COMMANDS_MODULE = "crawlproject.commands".')
        self._provide_parts(spider, self._open_pass(digest) if in_passes else ())

    def _open_pass(self, arguments: str) -> tuple[object, ...]:
        context, files = self._context, CookieFiles(self._context.crawl.id)
        control = PassControl(context.crawl, context.options, context.run, arguments, files.has)
        try:
            record = control.open(is_joining=len(context.crawl.workers.census()[0]) > 1)
        except BaseException:
            context.writer.close()
            raise
        requests = PassRequests(self._crawler, context.config, Passes(context.crawl).redirect_documents())
        return control, record, files, requests

    def _provide_parts(self, spider: Spider, for_passes: Iterable[object]) -> None:
        crawler, context, status, config = self._crawler, self._context, self._status, self._context.config
        frontier = Frontier(
            context,
            status,
            lambda request: crawler.engine.download_async(request),
            partial(engine.wake, crawler),
            allow_open_files(context.options.concurrency),
            lambda host: crawler.signals.send_catch_log(run_signals.host_released, host=host),
        )
        renderer = Renderer(crawler, config, status, frontier.hosts, frontier.fetcher, frontier.parser)
        provide(crawler, context, status, config, config.options, renderer, CookieJars())
        provide(crawler, *frontier.shared_parts(), *for_passes)
        if isinstance(spider, SiteSpider):
            spider.equip(frontier.parser, renderer)

    @property
    def _reports(self) -> bool:
        return not (is_child_worker() or self._crawler.settings.getbool(QUIET))

    def kill_workers(self) -> None:
        if self._workers is not None:
            self._workers.kill()

    def _opened(self) -> None:
        if TYPED in self._crawler.settings and logging.root.handlers:
            logging.getLogger("scrapy").setLevel(self._crawler.settings["LOG_LEVEL"])  # or it builds unwanted records
        memory.collect_rarely()
        memory.freeze()
        keep_large_blocks_off_the_heap()
        if self._reports:
            self._progress.start()

    def _closing(self, finished: bool) -> None:
        self._finished = finished
        if not finished and self._status.error is None and self._reports:
            inform("Stopping, once the responses under way are stored.")

    def _stopped(self) -> None:
        self._conclude()
        if self.error is not None and TYPED not in self._crawler.settings:
            say_error(str(self.error))
            if self._command is not None:
                self._command.exitcode = self.error.exit_status

    def _conclude(self) -> None:
        context, failure = self._context, self._status.error
        self._progress.stop()
        context.writer.close()
        if failure is not None:
            self.error = failure if isinstance(failure, CrawlError) else CrawlError(f"The crawl stopped: {failure!r}")
            return
        try:
            if self._finished:
                context.crawl.segments.finish_idle(context.run.id, context.now())
            if self._reports:
                summarize(context, self._finished)
            if self._status.has_stale_output:
                self.error = CrawlError("An index or an output could not be brought up to date.")
        except StoreError as error:
            self.error = explain_store_error(error)
        except CrawlError as error:
            # A user's spider may want redirects or error pages, and is judged by its items.
            if not (context.config.plugins.in_passes and context.crawl.items.exist()):
                self.error = error
        if self.error is None and self._finished and not is_child_worker():
            with suppress(StoreError):
                context.crawl.note(succeeded_at=context.now())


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
