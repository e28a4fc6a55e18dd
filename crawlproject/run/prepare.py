"""From what was asked for to a crawl and its policies. All that is wrong with a command is found here."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence

from scrapy.settings import BaseSettings

from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.policies import Policies
from crawlproject.crawldb.writer import Writer
from crawlproject.errors import UsageError
from crawlproject.http.tls import check_ca_file
from crawlproject.options.resolve import Wishes
from crawlproject.options.seeds import read_seeds
from crawlproject.options.table import Options
from crawlproject.policy.urls import host_of
from crawlproject.run.plugins import load_plugins
from crawlproject.run.workers import is_helper, parents_crawl
from crawlproject.store.connection import Store
from crawlproject.store.crawls import Crawl, crawl_names, create_crawl, open_crawl
from crawlproject.terminal import say

_PROFILE_PRIORITY = 35  # above a spider's `custom_settings`, and below the command line
_PROGRESS_SECONDS = 5.0


def prepare(
    wishes: Wishes,
    settings: BaseSettings,
    own_spider: str | None = None,
    allowed_domains: Sequence[str] = (),
    check: Callable[[Options], None] | None = None,
) -> tuple[Crawl, Policies]:
    """`own_spider` is the name of a spider that brings its own start requests. `check` may refuse the options."""
    options = wishes.options()
    check_ca_file(options.ca_file)
    if check:
        check(options)
    first_host = None if is_helper() else check_seeds(options.seeds)
    policies = policies_for(options, settings, allowed_domains)  # before the store, which may be slow to start
    store = Store()
    if is_helper():
        crawl = open_crawl(store, parents_crawl())
    elif first_host or own_spider:
        crawl = create_crawl(store, options.crawl or own_spider or first_host or "")
    elif wishes.profile and not wishes.typed.get("crawl") and options.crawl not in crawl_names(store):
        raise UsageError(f'The profile "{wishes.profile.name}" has no seeds. Give some, as URLs or files.')
    else:
        crawl = open_crawl(store, options.crawl)
    if wishes.repeats_last_run and not own_spider:
        policies = policies_for(wishes.options(json.loads(crawl.entry().options or "{}")), settings, allowed_domains)
        if check:
            check(policies.options)
        check_ca_file(policies.options.ca_file)
    policies.load_seeds(crawl)
    if first_host and wishes.names_crawl_by_default and crawl.entry().counts:
        _warn_of_another_site(crawl, policies, first_host)
    return crawl, policies


def _warn_of_another_site(crawl: Crawl, policies: Policies, host: str) -> None:
    if not policies.rules.territory.has_seed_host(f"http://{host}/"):
        say(f'{host} joins the other sites in the crawl "{crawl.name}". --crawl NAME keeps sites apart.')


def policies_for(options: Options, settings: BaseSettings, allowed_domains: Sequence[str] = ()) -> Policies:
    """Also puts the profile's `[scrapy]` table into the settings, since that may name plugins."""
    for name, value in options.scrapy.items():
        settings.set(name, value, _PROFILE_PRIORITY)
    return Policies(options, load_plugins(settings, allowed_domains))


def check_seeds(sources: Sequence[str]) -> str | None:
    """Read them all, so that a bad one is found before any is stored. Gives the first one's host."""
    first, told = None, time.monotonic()
    for count, seed in enumerate(read_seeds(sources), 1):
        first = first or seed
        if count % 1000 == 0 and time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            say(f"{count:,} seeds checked")
    if sources and first is None:
        raise UsageError(f"There is no URL in {', '.join(sources)}.")
    return host_of(first.url) if first else None


def inject_seeds(writer: Writer, policies: Policies) -> tuple[int, int]:
    """Gives how many seeds there were, and how many were new."""
    total = new = 0
    told = time.monotonic()
    for size, added in inject(writer, policies, read_seeds(policies.options.seeds)):
        total, new = total + size, new + added
        if time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            say(f"{total:,} seeds injected")
    return total, new
