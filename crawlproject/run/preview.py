"""Fetches one URL exactly as a crawl would: in a crawl of its own, which is hidden and then dropped."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawlproject import limits, signals
from crawlproject.batching import batches
from crawlproject.config.seeds import read_seeds
from crawlproject.config.table import SPECS, Options
from crawlproject.crawldb.migrate import create_crawl, open_crawl
from crawlproject.fetch.component import Component
from crawlproject.fetch.context import RunContext, RunStatus
from crawlproject.fetch.errors import Postponed
from crawlproject.fetch.state import state_of
from crawlproject.model import Status, UrlRow, Via
from crawlproject.policy.seed_scope import root_of
from crawlproject.policy.urls import key_of
from crawlproject.run.addon import QUIET
from crawlproject.run.launch import launch
from crawlproject.store.connection import Store
from crawlproject.store.crawls import HIDDEN_PREFIX, Crawl, crawl_names

_ABANDONED_SECONDS = 600.0
_LONGEST_WAIT = 15.0  # for a host that is paused
#: Whatever a profile says, nothing is sent on, and nothing is read but the page.
_FIXED = {
    "solr": None, "elasticsearch": None, "opensearch": None, "sitemaps": False, "workers": 1, "watch": False,
    "rounds": None, "top_n": None, "segment": None, "max_pages": None, "webhook": None, "embed": None,
}  # fmt: skip


@contextmanager
def temporary_crawl(store: Store) -> Iterator[Crawl]:
    """It also drops those that killed commands have left."""
    for left in (open_crawl(store, name) for name in crawl_names(store, hidden=True)):
        if store.now() - left.entry().created > _ABANDONED_SECONDS and not left.workers.running():
            left.drop()
    crawl = create_crawl(store, f"{HIDDEN_PREFIX}{secrets.token_hex(6)}")
    try:
        yield crawl
    finally:
        crawl.drop()


def options_of(model: Crawl) -> dict[str, Any]:
    """Its last run's, as if they were typed. A proxy's password is not stored, and comes from the profile."""
    kept = json.loads(model.entry().options or "{}")
    return {name: kept[name] for name in SPECS if kept.get(name) is not None and "***@" not in str(kept[name])}


def copy_scope(crawl: Crawl, options: Options, model: Crawl | None) -> None:
    """Links are judged by the scope of the real seeds, and not only by the URL that is previewed."""
    for roots in batches(model.roots() if model else (root_of(seed.url) for seed in read_seeds(options.seeds)), 50_000):
        crawl.add_roots(set(roots))


def fetch_one(crawl: Crawl, url: str, settings: Settings, typed: Mapping[str, Any], max_wait: float) -> None:
    settings["DOWNLOADER_MIDDLEWARES"].set(OnlyTheSeed, 1, "cmdline")
    settings["EXTENSIONS"].set("crawlproject.extensions.feeds.DocumentFeeds", None, "cmdline")
    settings.set(QUIET, True, "cmdline")
    own = {"seeds": [url], "crawl": crawl.name, "max_wait": min(max_wait, _LONGEST_WAIT)}
    launch(settings, "site", {}, {**typed, **_FIXED, **own})


def redirect_chain(crawl: Crawl, seed: UrlRow) -> list[UrlRow]:
    rows = [seed]
    while rows[-1].status is Status.REDIRECTED and len(rows) <= 2 * limits.REDIRECT_HOPS:
        if (target := crawl.urls.get(key_of(rows[-1].redirect_to or ""))) is None or target in rows:
            break
        rows.append(target)
    return rows


class OnlyTheSeed(Component):
    """A downloader middleware that ends the run once the seed and its redirects are stored."""

    def __init__(self, crawler: Crawler, context: RunContext, status: RunStatus) -> None:
        self._crawl = context.crawl
        self._status = status
        self._seed: str | None = None  # its key
        crawler.signals.connect(self._stop_if_done, signals.committing)

    def process_request(self, request: Request) -> None:
        if (row := state_of(request).row) is None:
            return
        self._seed = self._seed or row.key
        if row.via not in (Via.SEED, Via.REDIRECT):
            self._status.is_paused = True
            self._status.stop()
            raise Postponed("only one page is previewed")

    def _stop_if_done(self) -> None:
        """Or the run would wait out the host's delay, only to have its next request refused."""
        seed = self._crawl.urls.get(self._seed) if self._seed else None
        if seed and redirect_chain(self._crawl, seed)[-1].status is not Status.UNFETCHED:
            self._status.stop()
