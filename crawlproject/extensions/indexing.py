"""The Scrapy extension by which a crawl keeps its embeddings, search servers and own outputs current."""

from __future__ import annotations

import asyncio
import shlex
import threading
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from crawlproject.config.environment import is_child_worker
from crawlproject.config.plugins import build
from crawlproject.config.table import Options
from crawlproject.errors import CrawlError
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.outputs.index.chunked import Chunked
from crawlproject.outputs.index.follow import Reach, Stopped, Subscriber, Tally, follow
from crawlproject.outputs.index.own import SETTING, OwnOutput
from crawlproject.progress import ProgressMeter
from crawlproject.store.connection import StoreError, explain_store_error
from crawlproject.store.crawls import Crawl
from crawlproject.store.deliveries import Deliveries
from crawlproject.terminal import inform, program, say

if TYPE_CHECKING:
    from crawlproject.outputs.index.elastic import Elastic
    from crawlproject.outputs.index.solr import Solr
    from crawlproject.outputs.index.target import Target

_WATCH_SECONDS = 60.0
_PASSES_PER_COMPARISON = 60
_STOP_SECONDS = 3.0  # for a batch that is under way; whatever is cut off is sent again next time


def servers_in(options: Options) -> list[Solr | Elastic]:
    if not (options.solr or options.elasticsearch or options.opensearch):
        return []
    from crawlproject.outputs.index.elastic import Elastic
    from crawlproject.outputs.index.nutch_fields import ExtraFields
    from crawlproject.outputs.index.solr import Solr

    extra = ExtraFields(options.index_meta, options.index_static)
    servers: list[Solr | Elastic] = [Solr(options.solr, options.ca_file, extra)] if options.solr else []
    indexes = {"Elasticsearch": options.elasticsearch, "OpenSearch": options.opensearch}
    return servers + [Elastic(product, url, options.ca_file, extra) for product, url in indexes.items() if url]


def targets_in(crawl: Crawl, options: Options, settings: BaseSettings | None) -> list[Target | Subscriber]:
    """All that is to be kept in step with the crawl. The user's own outputs come from `settings`."""
    servers = servers_in(options)
    outputs = [OwnOutput(build(settings, SETTING, path)) for path in settings.getlist(SETTING)] if settings else []
    embeddings = None
    if options.embed:
        from crawlproject.outputs.embed.embeddings import Embeddings, check_installed

        check_installed(options.embed)
        embeddings = Embeddings(crawl, options.embed, options.ca_file)
    targets: list[Target | Subscriber] = [embeddings] if embeddings else []
    for server in servers:
        takes_chunks = Deliveries(crawl, server.name).takes_chunks()
        targets.append(Chunked(crawl, server, embeddings, options.index_static) if takes_chunks else server)
    targets += [Chunked(crawl, output, embeddings) if output.takes_chunks else output for output in outputs]
    if options.webhook is not None:
        from crawlproject.outputs.webhook import Webhook

        targets.append(Webhook(crawl, options.webhook, options.ca_file))
    return targets


class Indexing(Component):
    """Each target has a thread of its own for the whole run, so that a slow one holds up nothing else."""

    def __init__(self, crawler: Crawler, context: RunContext, status: RunStatus) -> None:
        if is_child_worker():
            raise NotConfigured
        targets = targets_in(context.crawl, context.options, crawler.settings)
        if not targets:
            raise NotConfigured
        self._crawler = crawler
        self._context = context
        self._status = status
        self._ended = threading.Event()
        self._stop = threading.Event()
        self._behind = {target.name for target in targets}
        self._closing_lines: list[str] = []
        self._threads = [
            threading.Thread(target=self._keep_current, args=(target,), name="indexing", daemon=True)
            for target in targets
        ]
        crawler.signals.connect(self._start, signals.engine_started)
        crawler.signals.connect(self._finish, signals.spider_closed)  # by then all the workers have stored theirs
        crawler.signals.connect(self._report, signals.engine_stopped)  # after the closing summary

    def _start(self) -> None:
        for thread in self._threads:
            thread.start()

    def _keep_current(self, target: Target | Subscriber) -> None:
        options = self._context.options
        pause = min(max(options.interval, 1.0), _WATCH_SECONDS) if options.watch else None
        trouble = None
        for number in count():
            if self._ended.wait(pause):
                break
            outcome = self._pass(target, Reach.RECENT if number % _PASSES_PER_COMPARISON else Reach.COMPARE)
            before, trouble = trouble, str(outcome) if isinstance(outcome, CrawlError) else None
            if trouble and trouble != before and not isinstance(outcome, Stopped):
                say(f"{trouble}\nThe crawl goes on, and will keep trying to send its documents.")
            elif outcome and not trouble:
                inform(f"{target.name}: {outcome}.")
        if self._stop.is_set():
            return
        outcome = self._pass(target, Reach.COMPARE)
        if isinstance(outcome, Tally):
            self._behind.discard(target.name)
            self._closing_lines.append(f"{target.name}: {outcome}.")
            self._status.has_stale_output |= outcome.accepts_nothing
        elif not isinstance(outcome, Stopped):
            self._status.has_stale_output = True
            self._closing_lines.append(str(outcome))

    def _pass(self, target: Target | Subscriber, reach: Reach) -> Tally | CrawlError:
        meter = ProgressMeter(target.name, "document", live=False)  # the crawl's own progress has that line
        try:
            return follow(self._context.crawl, target, reach, meter, self._stop)
        except CrawlError as error:
            return error
        except StoreError as error:
            return explain_store_error(error)
        except Exception as error:  # the thread must live to try again
            return CrawlError(f"{target.name} could not be updated: {error!r}")

    async def _finish(self) -> None:
        """Ctrl-C, before or during the last pass, leaves the rest to `index`."""
        if not self._crawler.crawling or self._status.error is not None:
            self._stop.set()
        self._ended.set()
        await self._join(lambda: self._crawler.crawling and not self._stop.is_set())
        self._stop.set()
        deadline = asyncio.get_running_loop().time() + _STOP_SECONDS
        await self._join(lambda: asyncio.get_running_loop().time() < deadline)

    def _report(self) -> None:
        for words in self._closing_lines:
            say(words)
        if self._behind:
            say(
                f"The crawl is stored, but may be ahead of {' and '.join(sorted(self._behind))}. To send the rest:\n"
                f"  {program()} index --crawl {shlex.quote(self._context.crawl.name)}"
            )

    async def _join(self, patient: Callable[[], bool]) -> None:
        while any(thread.is_alive() for thread in self._threads) and patient():
            await asyncio.sleep(0.02)
