"""From what was asked for to a crawl and its config. All that is wrong with a command is found here."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from scrapy.settings import BaseSettings

from crawlproject.config.cookie_file import read_cookie_file
from crawlproject.config.environment import is_child_worker, parents_crawl
from crawlproject.config.plugins import load_plugins
from crawlproject.config.seeds import read_seeds
from crawlproject.config.signing_key import read_identity
from crawlproject.config.sources import OptionSources
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.migrate import create_crawl, open_crawl
from crawlproject.errors import UsageError
from crawlproject.http.tls import TlsSettings, check_ca_file
from crawlproject.policy.urls import host_of
from crawlproject.progress import ProgressMeter
from crawlproject.run.refusals import refuse_another_site
from crawlproject.store.connection import Store
from crawlproject.store.crawls import Crawl, crawl_names

_PROFILE_PRIORITY = 35  # above a spider's `custom_settings`, and below the command line


def prepare(
    sources: OptionSources,
    settings: BaseSettings,
    own_spider: str | None = None,
    allowed_domains: Sequence[str] = (),
    check: Callable[[Options], None] | None = None,
    in_passes: bool = False,
) -> tuple[Crawl, CrawlConfig]:
    """`own_spider` is the name of a spider that brings its own start requests. `check` may refuse the options."""
    options = sources.options()
    _check_files(options, is_complete=bool(own_spider) or not sources.repeats_last_run)
    if check:
        check(options)
    first_host = None if is_child_worker() else check_seeds(options.seeds)
    config = config_for(options, settings, allowed_domains)  # before the store, which may be slow to start
    TlsSettings.read(settings)  # refuses wrong ones
    store = Store()
    if is_child_worker():
        crawl = open_crawl(store, parents_crawl())
    elif first_host or own_spider:
        crawl = create_crawl(store, options.crawl or own_spider or first_host or "")
    elif sources.profile and not sources.typed.get("crawl") and options.crawl not in crawl_names(store):
        raise UsageError(f'The profile "{sources.profile.name}" has no seeds. Give some, as URLs or files.')
    else:
        crawl = open_crawl(store, options.crawl)
    if sources.repeats_last_run and not own_spider:
        config = config_for(sources.options(json.loads(crawl.entry().options or "{}")), settings, allowed_domains)
        if check:
            check(config.options)
        _check_files(config.options, is_complete=True)
    if in_passes:  # for a user's spider, `sitemaps = auto` means no
        config = CrawlConfig(replace(options, sitemaps=bool(options.sitemaps)), replace(config.plugins, in_passes=True))
    config.load_seeds(crawl)
    if first_host and not sources.names_crawl:
        refuse_another_site(crawl, config)
    return crawl, config


def _check_files(options: Options, is_complete: bool) -> None:
    """Options are not complete while the last run's are still to be added."""
    check_ca_file(options.ca_file)
    if options.cookies:
        read_cookie_file(options.cookies)
    if is_complete and (options.signing_key or options.signature_agent):
        read_identity(options)


def config_for(options: Options, settings: BaseSettings, allowed_domains: Sequence[str] = ()) -> CrawlConfig:
    """Also puts the profile's `[scrapy]` table into the settings, since that may name plugins."""
    for name, value in options.scrapy.items():
        settings.set(name, value, _PROFILE_PRIORITY)
    return CrawlConfig(options, load_plugins(settings, allowed_domains))


def check_seeds(sources: Sequence[str]) -> str | None:
    """Read them all, so that a bad one is found before any is stored. Gives the first one's host."""
    first = None
    with ProgressMeter("Checking", "seed") as meter:
        for seed in read_seeds(sources):
            first = first or seed
            meter.add()
    if sources and first is None:
        raise UsageError(f"There is no URL in {', '.join(sources)}.")
    return host_of(first.url) if first else None


def inject_seeds(writer: Writer, config: CrawlConfig) -> tuple[int, int]:
    """Gives how many seeds there were, and how many were new."""
    new = 0
    with ProgressMeter("Injecting", "seed") as meter:
        for size, added in inject(writer, config, read_seeds(config.options.seeds)):
            new += added
            meter.add(size)
    return meter.count, new
