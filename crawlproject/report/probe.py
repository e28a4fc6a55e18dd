"""What other options would do to the stored URLs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from crawlproject.batching import batches
from crawlproject.config.seeds import read_seeds
from crawlproject.config.sources import last_options
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.refilter import new_verdicts
from crawlproject.crawldb.rowless import rowless_links
from crawlproject.crawldb.stored_robots import StoredRobots
from crawlproject.model import Link, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.scope import is_from_private
from crawlproject.policy.seed_scope import root_of
from crawlproject.store.crawls import Crawl

Finding = dict[str, str | None]
_SOME_PRIVATE_ADDRESS = "127.0.0.1"


def probe(crawl: Crawl, config: CrawlConfig, among: Iterable[UrlRow] | None = None) -> Iterator[tuple[UrlRow, Finding]]:
    """A URL that one rule lets go and another keeps out is not listed, since it would be requested by neither run."""
    seeds = _load_seeds(crawl, config)
    rules, robots = config.rules, StoredRobots(crawl, config.options.agent)
    for row, verdict in new_verdicts(crawl, rules, _seeded(crawl.urls.scan() if among is None else among, seeds)):
        if verdict is None:
            # The rules see a name, and only the run that connected saw the address behind it.
            private = row.reason == SkipReason.PRIVATE and not rules.may_connect(
                row.url, _SOME_PRIVATE_ADDRESS, is_from_private(row)
            )
            if not private and robots.rule_against(row.url) is None:
                yield _finding(row, "admitted", row.rule)
        elif row.status not in (Status.SKIPPED, Status.BLOCKED):
            yield _finding(row, "rejected", verdict.rule)
    if among is None and crawl.entry().capped:
        yield from _without_rows(crawl, config, robots)
    if config.options.agent != last_options(crawl.entry().options).agent:
        yield from _for_another_agent(crawl, config, robots, seeds)


def _without_rows(crawl: Crawl, config: CrawlConfig, robots: StoredRobots) -> Iterator[tuple[UrlRow, Finding]]:
    """The URLs past the caps on rows that these rules admit."""
    rules, last, listed = config.rules, last_options(crawl.entry().options), set[int]()

    def may_be_admitted(link: Link) -> bool:
        if hash(link.url) in listed or (link.role is Role.ASSET and not rules.assets):
            return False
        return rules.judge_site(link.url, link.role in (Role.SCRIPT, Role.ASSET), True).rejection is None

    for rows in rowless_links(crawl, may_be_admitted):
        for row in rows:
            if hash(row.url) not in listed and rules.judge(row) is None and robots.rule_against(row.url) is None:
                listed.add(hash(row.url))
                is_asset = row.role is Role.ASSET and not last.assets
                yield _finding(row, "admitted", "assets = false" if is_asset else f"scope = {last.scope}")


def _load_seeds(crawl: Crawl, config: CrawlConfig) -> set[int]:
    """Gives the hashes of the seeds that these options add."""
    config.load_seeds(crawl)
    seeds: set[int] = set()
    for batch in batches(config.final_form(seed.url) for seed in read_seeds(config.options.seeds)):
        config.widen(set(map(root_of, batch)))
        seeds.update(map(hash, batch))
    return seeds


def _seeded(rows: Iterable[UrlRow], seeds: set[int]) -> Iterator[UrlRow]:
    return (replace(row, via=Via.SEED, depth=0) if hash(row.url) in seeds else row for row in rows)


def _for_another_agent(
    crawl: Crawl, config: CrawlConfig, robots: StoredRobots, seeds: set[int]
) -> Iterator[tuple[UrlRow, Finding]]:
    before = StoredRobots(crawl, last_options(crawl.entry().options).agent)
    for row in _seeded(crawl.urls.scan(statuses=[status for status in Status if status is not Status.SKIPPED]), seeds):
        if config.rules.judge(row) is None:
            old, new = before.rule_against(row.url), robots.rule_against(row.url)
            if (old is None) != (new is None):
                yield _finding(row, "rejected" if new else "admitted", f"robots.txt: {new or old}")


def _finding(row: UrlRow, change: str, rule: str | None) -> tuple[UrlRow, Finding]:
    return row, {"url": row.url, "change": change, "rule": rule}
